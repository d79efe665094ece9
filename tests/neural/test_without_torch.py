"""The default network trains in a process that never loads torch."""

import subprocess
import sys

HEAVY = "[name for name in ('torch', 'sklearn', 'scipy.stats') if name in sys.modules]"


def printed_by(code, *arguments):
    return subprocess.check_output([sys.executable, "-c", code, *arguments], text=True).strip()


def test_the_trainer_s_import_and_its_lone_rank_load_no_heavy_library():
    code = f"""
import sys
from milift_fast._network import Ranks, checked_device
with Ranks.joined(False) as ranks:
    ranks.first(lambda: checked_device("cpu"))
print({HEAVY})
"""
    assert printed_by(code) == "[]"
