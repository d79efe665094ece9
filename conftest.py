"""Fixtures that tests and benchmarks share."""

import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("MILIFT_TEST_DATA", Path(__file__).parent / "../shared/data"))


@pytest.fixture(scope="session")
def data_file():
    """`data_file(name)` is the path of a real data file; the test skips if it is absent."""

    def find(name):
        if not (DATA / name).exists():
            pytest.skip(f"{name} is absent; point MILIFT_TEST_DATA at the folder of real data")
        return DATA / name

    return find
