"""Memory and time on simulated files larger than the limit. Each file is deleted after use."""

import pickle
import shutil
import time
import timeit

import duckdb
import numpy as np
import pandas as pd
import pytest

import milift_fast as mf
from benches.peak_memory import peak_growth
from benches.workloads import STREAM_CHUNK, campaign
from milift_fast._cli import main

pytestmark = pytest.mark.long

PART_ROWS = 1_000_000
FEATURES = [f"x{column}" for column in range(12)]
EXPERIMENT = "--outcome y --treatment t"


def part(seed, n_rows=PART_ROWS):
    data = mf.datasets.simulate_campaign(n_rows, n_features=12, random_state=seed)
    scores = {"score": data.effect + data.X[:, 11] / 50, "rival": data.X[:, 0]}
    table = pd.DataFrame(data.X, columns=FEATURES).assign(**scores).astype(np.float32)
    return table.assign(y=data.y.astype(np.int8), t=data.treatment.astype(np.int8))


@pytest.fixture(scope="module", params=[14, 140], ids="{}M".format)
def files(request, tmp_path_factory):
    """Past 14 million rows the parts repeat, which costs the commands no less."""
    folder = tmp_path_factory.mktemp("scale")
    (folder / "parts").mkdir()
    for number in range(request.param):
        path = folder / "parts" / f"{number:03}.parquet"
        if number < 14:
            part(number).to_parquet(path, use_dictionary=["y", "t"])
        else:
            path.hardlink_to(path.with_stem(f"{number % 14:03}"))
    rows = part(14, 30_000)
    rows[[*FEATURES, "y", "t"]].to_parquet(folder / "test.parquet")
    line = f"fit {folder / 'test.parquet'} {EXPERIMENT} --out {folder / 'model'}"
    main(line.split(), standalone_mode=False)  # whose model also looks for its training rows
    yield folder, request.param * PART_ROWS
    shutil.rmtree(folder)


def run(report, folder, n_rows, work, line, limit=None):
    setup = f"import os; os.chdir({str(folder)!r})\nfrom milift_fast._cli import main"
    start = time.perf_counter()
    _, peak = peak_growth(setup, f"main({line.split()}, standalone_mode=False)")
    seconds = time.perf_counter() - start
    report(
        "Whole commands on Parquet parts",
        work=work,
        rows=f"{n_rows:,}",
        time=f"{seconds:.1f} s",
        per_row=f"{1e9 * seconds / n_rows:.0f} ns",
        peak=f"{peak / 1e9:.2f} GB",
        goal=f"{limit} GB" if limit else "",
    )
    assert not limit or peak < limit * 1e9
    return seconds


@pytest.mark.parametrize(
    ("work", "options"),
    [("one score", ""), ("two scores and a report", "--score rival --report report.html")],
)
def test_evaluate(report, files, work, options):
    line = f"evaluate parts {EXPERIMENT} --score score {options}"
    run(report, *files, f"evaluate, {work}", line, 1)


def n_written(folder):
    ((n_rows,),) = duckdb.read_parquet(str(folder / "out.parquet")).count("*").fetchall()
    (folder / "out.parquet").unlink()
    return n_rows


def test_predict(report, files):
    folder, n_rows = files
    seconds = run(report, *files, "predict", "predict model parts --out out.parquet", 0.5)
    assert n_written(folder) == n_rows
    start = time.perf_counter()
    duckdb.read_parquet(str(folder / "parts/*")).write_parquet(str(folder / "out.parquet"))
    copying, rows = time.perf_counter() - start, part(0)
    assert n_written(folder) == n_rows
    predictor = mf.load(folder / "model")
    scoring = min(timeit.repeat(lambda: predictor.predict(rows), number=1)) * n_rows / PART_ROWS
    times = {"ours": seconds, "DuckDB_copy": copying, "the_model_alone": scoring}
    times["goal"] = 2 * copying + scoring
    cells = {name: f"{own:.1f} s" for name, own in times.items()}
    report("milift predict against its parts", rows=f"{n_rows:,}", **cells)


def test_decide(report, files):
    line = "decide model parts --value 10 --cost 0.5 --budget 1e6 --out out.parquet"
    run(report, *files, "decide, with a budget", line)
    assert n_written(files[0]) == 2_000_000


def test_fit(report, files):
    if files[1] > 14 * PART_ROWS:
        pytest.skip("the goal is for 14 million rows")
    line = f"fit parts {EXPERIMENT} --ignore score,rival --mil-weight 0 --max-steps 9600 --out m"
    run(report, *files, "fit, one epoch", line, 2)
    new = part(15, 100_000)
    effect = mf.datasets.simulate_campaign(100_000, n_features=12, random_state=15).effect
    assert np.corrcoef(mf.UpliftEstimator.load(files[0] / "m").predict(new), effect)[0, 1] > 0.95


def test_a_billion_rows(report):
    stream, seconds, random = mf.StreamingAUUC(), 0.0, np.random.default_rng(0)
    y, scores, treatment = campaign(STREAM_CHUNK)
    for _ in range(n_chunks := 954):
        jittered = scores * (1 + random.random(STREAM_CHUNK) / 100)
        start = time.perf_counter()
        stream.update(y, jittered, treatment)
        seconds += time.perf_counter() - start
    start, state = time.perf_counter(), pickle.dumps(stream)
    pickle.loads(state).merge(stream)
    merging = time.perf_counter() - start
    report(
        "A billion simulated rows through StreamingAUUC",
        per_row=f"{1e9 * seconds / (n_chunks * STREAM_CHUNK):.1f} ns",
        state=f"{len(state) / 1e6:.1f} MB (goal: 32)",
        bound=f"{stream.error_bound():.1e} (goal: 1e-5)",
        pickle_unpickle_and_merge=f"{merging:.2f} s",
    )
    assert len(state) < 32e6
    assert stream.error_bound() < 1e-5
