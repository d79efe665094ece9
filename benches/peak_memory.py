"""Measures memory in a fresh process."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = """
import re
def status(field):
    return 1024 * int(re.search(field + r":\\s+(\\d+)", open("/proc/self/status").read())[1])
{setup}
open("/proc/self/clear_refs", "w").write("5")  # forgets the setup's peak
before = status("VmRSS")
{work}
print(status("VmHWM") - before, status("VmHWM"))
"""


def peak_growth(setup, work):
    """Bytes: how far `work` raises the resident memory at most, and that peak itself."""
    if sys.platform != "linux":
        pytest.skip("reads /proc")
    command = [sys.executable, "-c", SCRIPT.format(setup=setup, work=work)]
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[1])
    return tuple(map(int, printed.split()[-2:]))
