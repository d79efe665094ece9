import os
import shutil
import sys

import numpy as np
import pandas as pd
import pytest

import milift_fast as mf
from milift_fast._io import Source

pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")

DATA = mf.datasets.simulate_campaign(20_000)
SCORE = "my.`score`"
TABLE = pd.DataFrame(
    {"y": DATA.y, SCORE: DATA.effect, "t": DATA.treatment == 1, "w": 1 + DATA.X[:, 0] ** 2}
).assign(group=np.where(DATA.X[:, 1] > 0, "a", None), row=np.arange(20_000))


@pytest.fixture(scope="module")
def frame():
    sql = pytest.importorskip("pyspark.sql", reason="the extra 'spark' is absent")
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        pytest.skip("Spark needs Java 17 or later")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        settings = {"spark.ui.enabled": False, "spark.sql.execution.arrow.pyspark.enabled": True}
        with (
            sql.SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as spark
        ):
            yield spark.createDataFrame(TABLE).cache()


@pytest.mark.parametrize("n_partitions", [1, 7, 64])
def test_any_partitioning_gives_the_one_process_auuc(frame, n_partitions):
    # Six groups, each of one arm, leave some partitions one-armed and others empty.
    parts = frame.repartition(n_partitions, "t", frame["row"] % 3)
    alone = mf.StreamingAUUC()
    alone.update(DATA.y, DATA.effect, DATA.treatment)
    found = mf.spark.stream(parts, "y", SCORE, "t")
    assert found.compute() == alone.compute()
    assert (
        abs(found.compute() - mf.auuc(DATA.y, DATA.effect, DATA.treatment)) <= found.error_bound()
    )


def test_weighted_intervals(frame):
    found = mf.spark.evaluate(frame, "y", SCORE, "t", sample_weight="w", level=0.9)
    wanted = mf.evaluate(DATA.y, DATA.effect, DATA.treatment, sample_weight=TABLE["w"], level=0.9)
    assert found.over_random.low == pytest.approx(wanted.over_random.low, 1e-4)


def test_a_model_adds_its_column(frame):
    features = TABLE[["group", SCORE]]
    model = mf.UpliftEstimator("tm", 0, max_steps=5).fit(features, DATA.y, DATA.treatment)
    scored = mf.spark.with_uplift(frame.coalesce(1), model)
    assert scored.columns == [*TABLE, "uplift"]
    found = scored.toArrow().sort_by("row")["uplift"]
    np.testing.assert_allclose(found, model.predict(features), atol=1e-6)
    with pytest.raises(ValueError, match="already has a column"):
        mf.spark.with_uplift(scored, model)


def test_a_learner_adds_its_column(frame):
    features = TABLE[["group", SCORE]]
    model = mf.learners.TLearner().fit(features, DATA.y, DATA.treatment)
    scored = mf.spark.with_uplift(frame.coalesce(1), model).toArrow().sort_by("row")
    np.testing.assert_array_equal(scored["uplift"], model.predict(features))


def test_mistakes_get_plain_errors(frame):
    with pytest.raises(ValueError, match="no column 'scor'"):
        mf.spark.stream(frame, "y", "scor", "t")
    with pytest.raises(ValueError, match=r"^in a partition of frame, uplift .*missing"):
        mf.spark.stream(frame.selectExpr("*", "nullif(row, 9) AS s"), "y", "s", "t")
    with pytest.raises(ValueError, match="no rows"):
        mf.spark.evaluate(frame.limit(0), "y", SCORE, "t")
    with pytest.raises(TypeError, match="pass a Spark DataFrame"):
        mf.spark.stream(TABLE, "y", SCORE, "t")


def test_times_are_read_as_the_session_shows_them(frame):
    times = pd.DataFrame({"at": pd.Timestamp("2024") + pd.to_timedelta(np.arange(600) % 24, "h")})
    model = mf.UpliftEstimator("tm", 0, max_steps=5).fit(times, DATA.y[:600], DATA.treatment[:600])
    session, before = frame.sparkSession, frame.sparkSession.conf.get("spark.sql.session.timeZone")
    session.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    try:
        with pytest.warns(mf.DataWarning, match="local time in Asia/Tokyo"):
            scored = mf.spark.with_uplift(session.createDataFrame(times), model).toPandas()
    finally:
        session.conf.set("spark.sql.session.timeZone", before)
    assert list(scored) == ["at", "uplift"]
    np.testing.assert_allclose(scored["uplift"], model.predict(scored), atol=1e-6)


def test_intervals_are_durations_or_are_refused(frame, tmp_path):
    hours = np.arange(600) % 50
    waits = pd.DataFrame({"wait": pd.to_timedelta(hours, "h")})
    model = mf.UpliftEstimator(max_steps=10, random_state=0, progress=False)
    model.fit(waits, DATA.y[:600], DATA.treatment[:600])
    rows = frame.sparkSession.range(50, numPartitions=1)
    timed = rows.selectExpr("make_dt_interval(0, int(id)) AS wait")
    wanted = model.predict(waits[:50])
    scored = mf.spark.with_uplift(timed, model).collect()
    np.testing.assert_allclose([row.uplift for row in scored], wanted, atol=1e-6)
    timed.write.parquet(str(tmp_path / "parts"))
    source = Source(tmp_path / "parts")
    stored = source.read(source.fields(source.kinds(["wait"]))).column("wait")
    np.testing.assert_array_equal(stored.to_array(), waits["wait"][:50])
    for months in ("make_ym_interval(0, int(id))", "make_interval(0, int(id))"):
        with pytest.raises(TypeError, match="'wait' is an interval of months"):
            mf.spark.with_uplift(rows.selectExpr(f"{months} AS wait"), model)
