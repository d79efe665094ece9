import shlex

import pytest
from click.testing import CliRunner
from hypothesis import settings

from milift_fast._cli import main

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def milift():
    """Runs a command line. `fails=True` expects a message and a non-zero exit code."""

    def run(line, fails=False):
        result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
        assert bool(result.exit_code) == fails, result.output
        return result

    return run
