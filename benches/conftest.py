"""Times contenders side by side, and prints the tables when the run ends."""

import os
import platform
import statistics
import time

import pytest

from benches.tables import markdown

SPEED = "Speed against peers (median of interleaved rounds)"
_tables = {}


@pytest.fixture
def report():
    """`report(title, **cells)` adds a row to the table of that title."""
    return lambda title, **cells: _tables.setdefault(title, []).append(cells)


@pytest.fixture
def race(report):
    """Reports how much faster `ours` is than `peer`, and returns what each returned.

    `floor` is a name and a function that does only what no version of the work can avoid.
    """

    def run(work, ours, peer_name, peer, *, goal=None, floor=None, rounds=5, calls=1, warm_up=True):
        our_times, peer_times, floor_times = [], [], []
        if warm_up:
            ours()
        # Taking turns spreads a noisy neighbour over both.
        for _ in range(rounds):
            peer_answer = _timed(peer, calls, peer_times)
            our_answer = _timed(ours, calls, our_times)
            if floor:
                _timed(floor[1], calls, floor_times)
        our_time, peer_time = statistics.median(our_times), statistics.median(peer_times)
        ratio = peer_time / our_time
        report(
            SPEED,
            work=work,
            ours=_duration(our_time),
            peer=peer_name,
            peer_time=_duration(peer_time),
            ratio=f"{ratio:.2f}x",
            goal="" if goal is None else f"{goal}x {'met' if ratio >= goal else 'MISSED'}",
            limit=f"{_duration(statistics.median(floor_times))}, {floor[0]}" if floor else "",
        )
        return our_answer, peer_answer

    return run


@pytest.fixture(params=["torch operators", "fused"])
def cuda_path(request, monkeypatch):
    """Runs a benchmark on a GPU, with and without `MILIFT_FUSED_CUDA`."""
    if not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    monkeypatch.setenv("MILIFT_FUSED_CUDA", str(int(request.param == "fused")))
    return request.param


def _timed(function, calls, times):
    start = time.perf_counter()
    for _ in range(calls):
        answer = function()
    times.append((time.perf_counter() - start) / calls)
    return answer


def _duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.0f} us"


def pytest_terminal_summary(terminalreporter):
    speeds = _tables.pop(SPEED, [])
    speeds.sort(key=lambda row: not row["work"].startswith("the whole job"))
    for title, rows in (_tables | ({SPEED: speeds} if speeds else {})).items():
        terminalreporter.section(title)
        terminalreporter.line(markdown(rows))
    if _tables or speeds:
        terminalreporter.line(f"\n{os.cpu_count()} cores, {platform.machine()}")
    for skipped in terminalreporter.stats.get("skipped", []):
        terminalreporter.line(f"{skipped.nodeid}: {skipped.longrepr[2]}")
