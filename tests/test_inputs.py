"""Every metric takes the same containers and refuses the same mistakes."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch

import milift_fast as mf
from milift_fast import _inputs
from tests.examples import B


def streamed(**options):
    def metric(**data):
        stream = mf.StreamingAUUC(**options)
        stream.update(**data)
        return stream.compute()

    return metric


METRICS = {
    "auuc": mf.auuc,
    "joint auuc": lambda **data: mf.auuc(**data, ranking="joint"),
    "stream": streamed(),
    "exact stream": streamed(exact=True),
    "qini": mf.qini,
    "uplift_at_k": mf.uplift_at_k,
    "evaluate": mf.evaluate,
    "compare": lambda uplift, **data: mf.compare(uplift_a=uplift, uplift_b=uplift, **data),
    "uplift_curve": lambda **data: mf.uplift_curve(**data).to_dict(),
    "qini_curve": lambda **data: mf.qini_curve(**data).to_dict(),
    "uplift_by_quantile": lambda **data: mf.uplift_by_quantile(**data).to_dict(),
}
UNWEIGHTED_METRICS = {
    "compat area": mf.compat.qini_auc_score,
    "compat curve": lambda **data: np.array(mf.compat.uplift_curve(**data)).tolist(),
    "compat bins": lambda **data: mf.compat.weighted_average_uplift(**data, bins=2),
}
METRICS |= UNWEIGHTED_METRICS
every_metric = pytest.mark.parametrize("metric", METRICS.values(), ids=METRICS)


def unaligned(values):
    array = np.array(values)
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1)


CONTAINERS = {
    "tuple": tuple,
    "big-endian": lambda v: np.array(v, np.array(v).dtype.newbyteorder(">")),
    "strided": lambda v: np.repeat(v, 2)[::2],
    "reversed": lambda v: np.array(v[::-1])[::-1],
    "unaligned": unaligned,
    "read-only": lambda v: np.broadcast_to(v, len(v)),
    "column vector": lambda v: np.array(v)[:, None],
    "objects": lambda v: np.array(v, object),
    "decimals": lambda v: [Decimal(str(x)) for x in v],
    "nothing masked": np.ma.array,
    "float16": lambda v: np.array(v, np.float16),
    "pandas": pd.Series,
    "pandas nullable": lambda v: pd.Series(v).convert_dtypes(),
    "pandas on Arrow": lambda v: pd.Series(v).convert_dtypes(dtype_backend="pyarrow"),
    "pandas frame": pd.DataFrame,
    "polars": pl.Series,
    "Arrow": pa.array,
    "chunked Arrow": lambda v: pa.chunked_array([v[:3], v[3:]]),
    "tensor with gradient": lambda v: torch.tensor(v, dtype=torch.float64, requires_grad=True),
    "bfloat16": lambda v: torch.tensor(v, dtype=torch.bfloat16),
}


@every_metric
def test_containers(metric):
    for name, container in CONTAINERS.items():
        assert metric(**{key: container(v) for key, v in B.items()}) == metric(**B), name


@every_metric
def test_flag_dtypes(metric):
    for dtype in ["?", "u1", "i1", "i2", "u2", "i4", "u4", "u8", "f4", "g"]:
        flags = {name: np.array(B[name], dtype) for name in ("y_true", "treatment")}
        assert metric(**B | flags) == metric(**B), dtype


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "i4", "i8", "f4", "f8"])
def test_common_dtypes_are_not_copied(dtype):
    values = np.ones(8, dtype)
    values.flags.writeable = False
    assert np.shares_memory(_inputs.column("y_true", values), values)


def at_row_2(name, value, container=list):
    values = list(B.get(name, [0.5] * 8))
    values[2] = value
    return {name: container(values)}


def masked(values):
    return np.ma.array(values, mask=np.arange(8) == 2)


def nullable(values):
    return pd.Series(values).convert_dtypes()


MISTAKES = [
    ({"uplift": np.zeros((8, 2))}, r"uplift has shape \(8, 2\); pass"),
    ({"uplift": 0.5}, "uplift is a single float"),
    ({"uplift": [[1], [1, 2]]}, "uplift is not a column"),
    ({"uplift": B["uplift"][:7]}, "uplift has 7 rows but y_true has 8"),
    ({"treatment": [0, 1]}, "treatment has 2 rows but y_true has 8"),
    ({"sample_weight": [1]}, "sample_weight has 1 rows"),
    ({"propensity": [0.5]}, "propensity has 1 rows"),
    ({name: [] for name in B}, "no rows"),
    ({"uplift": list("12345678")}, "uplift must hold real numbers, but row 0 is '1'"),
    ({"uplift": np.ones(8, complex)}, "uplift must hold real numbers"),
    ({"uplift": np.arange(8) + 2**60}, "uplift is .* at row 0, beyond the precision"),
    *[
        (at_row_2(name, value, container), f"{name} is missing .* at row 2; ")
        for name in (*B, "sample_weight", "propensity")
        for value, container in [
            (np.nan, list),
            (None, list),
            (None, nullable),
            (None, pl.Series),
            (None, pa.array),
            (1, masked),
        ]
    ],
    (at_row_2("uplift", 10**400), "uplift has a whole number past 64 bits at row 2"),
    ({"propensity": 1e-320, "sample_weight": [0] + [1] * 7}, "too extreme"),
    (
        {"y_true": pd.Series(B["y_true"], [B["uplift"]] * 2), "uplift": pd.Series(B["uplift"])},
        "index of uplift differs",
    ),
    (at_row_2("y_true", np.inf), "y_true is inf at row 2; "),
    (at_row_2("y_true", 1e200), "y_true is 1e200, too extreme"),
    (at_row_2("sample_weight", -1), "sample_weight is -1 at row 2; "),
    (at_row_2("sample_weight", 1e200), "sample_weight .* too extreme"),
    ({"sample_weight": [1e-200] * 8}, "sample_weight .* too extreme"),
    ({"treatment": [1, 2] * 4}, r"holds \{1, 2\}, first at row 1; "),
    ({"treatment": [1, -1] * 4}, r"holds \{-1, 1\}"),
    ({"treatment": [0, 1, 2, 1] * 2}, r"holds \{0, 1, 2\}"),
    ({"treatment": B["uplift"]}, r"holds \{0.3, .*, \.\.\.\}"),
    ({"treatment": ["yes", "no"] * 4}, r"holds \{'no', 'yes'\}"),
    ({"treatment": [1] * 8}, "no control rows"),
    ({"treatment": [0] * 8}, "no treated rows"),
    ({"sample_weight": B["treatment"]}, "no control rows"),
    (
        {"y_true": pd.Series(B["y_true"]), "uplift": pd.Series(B["uplift"])[::-1]},
        "index of uplift differs from that of y_true, first at row 0",
    ),
    *[({"propensity": value}, "propensity is .* strictly between") for value in (0, 1, np.nan)],
    ({"propensity": B["treatment"]}, "propensity is 1 at row 0; .* not the treatment column"),
]


@every_metric
def test_mistakes(metric):
    for mistake, message in MISTAKES:
        if metric in UNWEIGHTED_METRICS.values() and mistake.keys() - B.keys():
            continue
        with pytest.raises((ValueError, TypeError), match=message.replace("uplift", "uplift(_a)?")):
            metric(**B | mistake)


def test_the_first_bad_row_is_named_in_a_large_input():
    y, flags = np.zeros(400_000), np.arange(400_000) % 2
    y[[250_001, 390_000]] = np.nan
    with pytest.raises(ValueError, match="at row 250001;"):
        mf.auuc(y, flags, flags)
    with pytest.raises(ValueError, match="at row 250001;"):
        mf.auuc(flags, y, flags)


@every_metric
def test_swapped_outcome_and_treatment_warn(metric):
    rows = np.arange(1000)
    with pytest.warns(UserWarning, match="argument order") as caught:
        metric(y_true=rows % 2, uplift=rows, treatment=rows % 101 == 0)
    assert caught[0].filename == __file__
