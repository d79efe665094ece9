"""The Triton loss with no card: run in Triton's interpreter, and compiled but not run."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("triton"), reason="needs Triton")


def check(*names, **environment):
    command = [sys.executable, "-m", "tests.nn.triton_checks", *names]
    subprocess.run(command, env=os.environ | environment, cwd=Path(__file__).parents[2], check=True)


def test_in_the_interpreter():
    check(
        "equals_the_core",
        "follows_a_given_order",
        "has_second_derivatives",
        "one_arm_gives_zero_and_bad_values_give_nan",
        TRITON_INTERPRET="1",
    )


def test_compiles_for_cards(tmp_path):
    check("compiles_for_cards", TRITON_INTERPRET="0", TRITON_CACHE_DIR=str(tmp_path))
