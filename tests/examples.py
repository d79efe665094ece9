"""Inputs that several test files share."""

import json
from fractions import Fraction
from pathlib import Path

import numpy as np
from hypothesis import strategies as st

B = {
    "y_true": [1, 0, 1, 0, 1, 1, 0, 0],
    "uplift": [0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1],
    "treatment": [1, 0, 1, 0, 1, 0, 1, 0],
}

WORKED_BATCH = (
    [0.5, 0.75, 0.25, 0.5, 0.625],
    [0.25, 0.25, 0.25, 0.25, 0.75],
    [1, 0, 0, 1, 1],
    [1, 0, 1, 0, 1],
)
WORKED_LOSS = 4475 / 576
WORKED_GRADIENTS = [-175 / 36, 0, 275 / 36, 0, -25 / 12], [0, 175 / 24, 0, -275 / 24, 0]


def exact_cases():
    """Each hard case's arguments and exact answers, in its own row order and in shuffled ones."""
    random = np.random.default_rng(0)
    for case in json.loads((Path(__file__).parent / "cases" / "metrics.json").read_text()):
        del case["name"]
        expected = {name: float(Fraction(value)) for name, value in case.pop("expected").items()}
        order = np.arange(len(case["y_true"]))
        for _ in range(6):
            yield {name: np.array(column)[order] for name, column in case.items()}, expected
            order = random.permutation(order)


def column_of(elements, n_rows):
    return st.lists(elements, min_size=n_rows, max_size=n_rows)


@st.composite
def experiments(draw, scores=None):
    """Keyword arguments of a metric. Both arms have a row with weight."""
    n = draw(st.integers(2, 24))
    tied = st.sampled_from([-np.inf, -1.0, -0.0, 0.0, 0.5, 0.5 + 1e-15, np.inf])
    outcomes = draw(
        st.sampled_from([st.integers(0, 1), st.integers(-40, 400).map(lambda y: y / 4)])
    )
    data = {
        "y_true": draw(column_of(outcomes, n)),
        "uplift": draw(
            column_of(tied | st.floats(allow_nan=False) if scores is None else scores, n)
        ),
        "treatment": [1, 0, *draw(column_of(st.integers(0, 1), n - 2))],
    }
    if draw(st.booleans()):
        data["sample_weight"] = [1, 2, *draw(column_of(st.sampled_from([0, 0.3, 1, 7]), n - 2))]
    if draw(st.booleans()):
        data["propensity"] = draw(column_of(st.sampled_from([0.1, 0.5, 0.85]), n))
    return data


def large_experiment(n_rows=300_000, response_rate=0.1, seed=0):
    random = np.random.default_rng(seed)
    scores = random.normal(size=n_rows)
    treatment = (random.random(n_rows) < 0.7).astype(np.int8)
    y = random.random(n_rows) < response_rate * (1 + 0.5 * treatment * np.tanh(scores))
    return y.astype(np.int8), scores, treatment


SCORE_SHAPES = {
    "both signs": lambda s: s,
    "float32": lambda s: s.astype(np.float32),
    "heavy tails": lambda s: s / np.roll(s, 1),
    "skewed": lambda s: np.exp(3 * s),
    "sorted": np.sort,
    "narrow": lambda s: 0.5 + 1e-10 * s,
    "two narrow clusters": lambda s: np.sign(np.roll(s, 1)) + 1e-12 * s,
    "clipped": lambda s: np.clip(s, -0.5, 0.5),
    "few values": lambda s: np.round(s, 2),
    "constant": np.zeros_like,
    "infinite tails": lambda s: np.where(np.abs(s) > 2, np.sign(s) * np.inf, s),
}
