"""Evaluates and scores Spark DataFrames where they are. No row comes to the driver.

Needs the extra `spark`, and this package on every executor.
"""

import functools
import importlib.util
import math
import pickle
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from . import _inputs
from ._data import uplift_names
from ._inputs import WeightKind
from ._metrics import StreamingAUUC
from ._models import model_of, predictor_of
from ._results import Evaluation

if TYPE_CHECKING:
    import pyarrow as pa
    from pyspark.sql import DataFrame

__all__ = ["evaluate", "stream", "with_uplift"]

_STATES_PER_MERGE = 8  # each is up to 32 MB
_ROWS_PER_UPDATE = 2**19

# A partition's result. Its error travels as a value, or Spark would bury it in a Java trace.
_Partial = StreamingAUUC | ValueError | TypeError


def stream(
    frame: "DataFrame",
    y_true: str,
    uplift: str,
    treatment: str,
    *,
    sample_weight: str | None = None,
    propensity: str | None = None,
    weight_kind: WeightKind = "sampling",
) -> StreamingAUUC:
    """A stream of all the frame's rows, for its AUUC, error bound, curve and quantiles.

    The arguments name columns, and mean what they do in `milift_fast.auuc`. Each partition fills a
    state, and the executors merge those in a tree.
    """
    named = {"y_true": y_true, "uplift": uplift, "treatment": treatment}
    weighting = {"sample_weight": sample_weight, "propensity": propensity}
    named |= {role: name for role, name in weighting.items() if name is not None}
    _require_columns(frame, named.values())
    empty = StreamingAUUC(weight_kind=weight_kind)
    columns = frame.select(*(frame[_quoted(name)].alias(role) for role, name in named.items()))
    states = columns.mapInArrow(functools.partial(_filled, weight_kind), "state binary").rdd
    if not (n_states := states.getNumPartitions()):
        return empty
    depth = max(math.ceil(math.log(n_states, _STATES_PER_MERGE)), 2)
    total = states.map(lambda row: pickle.loads(row.state)).treeReduce(_merged, depth)
    if isinstance(total, Exception):
        raise total
    return empty.merge(total)


def evaluate(
    frame: "DataFrame",
    y_true: str,
    uplift: str,
    treatment: str,
    *,
    level: float = 0.95,
    sample_weight: str | None = None,
    propensity: str | None = None,
    weight_kind: WeightKind = "sampling",
    groups: None = None,
) -> Evaluation:
    """What `milift_fast.evaluate` gives for independent rows, within the bound of `stream`."""
    if groups is not None:
        raise ValueError(
            "groups cannot be honoured on Spark; write the rows to Parquet, and use milift "
            "evaluate --group"
        )
    _inputs.require_share("level", level)
    rows = stream(
        frame,
        y_true,
        uplift,
        treatment,
        sample_weight=sample_weight,
        propensity=propensity,
        weight_kind=weight_kind,
    )
    return rows.evaluate(level=level)


def with_uplift(
    frame: "DataFrame",
    model: Any,
    *,
    column: str = "uplift",
    time_zone: str | None = None,
) -> "DataFrame":
    """The frame with one more column, of the model's predictions. Spark computes it lazily.

    `model` is a fitted estimator or learner, or what `load` returns. Executors need torch only for
    the paper's networks. Several treated arms get a column each, named as `uplift_<label>`.

    Timestamps are read as clocks show them in `time_zone`; by default the session's, as in
    `toPandas`. Give `"UTC"` for a model that was fitted on zoned times, or on Spark's Parquet.
    """
    predictor = predictor_of(model_of(model))
    names = list(predictor.feature_names)
    _require_columns(frame, names)
    added = uplift_names(column, predictor.arms)
    for name in added:
        if name.casefold() in map(str.casefold, frame.columns):
            raise ValueError(f"frame already has a column {name!r}; pass column= with another name")

    _refuse_calendar_intervals(frame)

    from pyspark.sql import functions
    from pyspark.sql.types import DoubleType, StructField, StructType, TimestampType

    # Spark would read a dot in a name as a path into a struct.
    numbered = frame.toDF(*(f"c{place}" for place in range(len(frame.columns))))
    places = [frame.columns.index(name) for name in names]
    timed = [
        place for place in places if isinstance(numbered.schema[place].dataType, TimestampType)
    ]
    zone = time_zone or str(frame.sparkSession.conf.get("spark.sql.session.timeZone"))
    if timed and not time_zone and zone not in ("UTC", "Etc/UTC", "GMT"):
        _inputs.warn(
            f"{frame.columns[timed[0]]!r} is read as local time in {zone}, the session's zone; say "
            "in time_zone= which zone the model's training times were in"
        )
    for new_place, place in enumerate(timed, len(frame.columns)):
        # A copy whose UTC reading is the local time.
        clock = functions.from_utc_timestamp(numbered[f"c{place}"], zone)
        numbered = numbered.withColumn(f"c{new_place}", clock)
        places[places.index(place)] = new_place

    def scored(batches: Iterable["pa.RecordBatch"]) -> Iterator["pa.RecordBatch"]:
        import pyarrow as pa

        for batch in batches:
            uplift = predictor.predict(pa.table([batch.column(place) for place in places], names))
            for arm, of_arm in enumerate(uplift.reshape(len(batch), len(added)).T):
                batch = batch.append_column(f"u{arm}", pa.array(of_arm))
            yield batch

    new_fields = (StructField(f"u{arm}", DoubleType()) for arm in range(len(added)))
    schema = StructType([*numbered.schema, *new_fields])
    return (
        numbered.mapInArrow(scored, schema)
        .drop(*numbered.columns[len(frame.columns) :])
        .toDF(*frame.columns, *added)
    )


def _filled(weight_kind: WeightKind, batches: Iterable["pa.RecordBatch"]) -> Iterator[Any]:
    import pyarrow as pa

    state = StreamingAUUC(weight_kind=weight_kind)
    result: _Partial = state
    try:
        with _inputs.located("in a partition of frame"):
            for table in _in_large_tables(batches):
                state.update(**dict(zip(table.column_names, table.columns, strict=True)))
    except (TypeError, ValueError) as error:
        result = error
    yield pa.record_batch({"state": [pickle.dumps(result)]})


def _in_large_tables(batches: Iterable["pa.RecordBatch"]) -> Iterator["pa.Table"]:
    """Spark's 10,000 rows at a time would make a new stream rebuild its bins again and again."""
    import pyarrow as pa

    waiting = []
    for batch in batches:
        waiting.append(batch)
        if len(waiting) * len(batch) >= _ROWS_PER_UPDATE:
            yield pa.Table.from_batches(waiting)
            waiting = []
    if waiting:
        yield pa.Table.from_batches(waiting)


def _merged(left: _Partial, right: _Partial) -> _Partial:
    if isinstance(left, Exception):
        return left
    return right if isinstance(right, Exception) else left.merge(right)


def _require_columns(frame: Any, names: Iterable[str]) -> None:
    if not importlib.util.find_spec("pyspark"):
        raise ImportError("milift_fast.spark needs the extra 'spark'; run pip install pyspark")
    from pyspark.sql import DataFrame

    if not isinstance(frame, DataFrame):
        raise TypeError(f"frame is a {type(frame).__name__}; pass a Spark DataFrame")
    for name in names:
        if name not in frame.columns:
            raise ValueError(f"frame has no column {name!r}; it has {frame.columns[:30]}")


def _refuse_calendar_intervals(frame: "DataFrame") -> None:
    """Months have no length in seconds, and Spark would fail on them with a Java trace."""
    from pyspark.sql.types import DayTimeIntervalType

    for column in frame.schema:
        is_interval = column.dataType.simpleString().startswith("interval")
        if is_interval and not isinstance(column.dataType, DayTimeIntervalType):
            raise TypeError(
                f"column {column.name!r} is an interval of months, which have no fixed length; "
                "cast it to a number, or drop it"
            )


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"
