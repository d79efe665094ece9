"""Simulated inputs, and the peers that run on them."""

import functools

import numpy as np
import pytest

CRITEO_ROWS = 13_979_592
STREAM_CHUNK = 2**20


def peer(module, package=None):
    return pytest.importorskip(module, reason=f"peer absent: pip install {package or module}")


@functools.lru_cache(maxsize=2)
def campaign(n_rows=CRITEO_ROWS, response_rate=0.047):
    """Outcomes, skewed float32 scores of both signs, and treatment flags; 85% are treated."""
    random = np.random.default_rng(0)
    scores = (0.004 * random.lognormal(0, 1.4, n_rows) - 0.002).astype(np.float32)
    treatment = (random.random(n_rows) < 0.85).astype(np.int8)
    relative_rate = 1 + treatment * np.tanh(50 * scores)
    y = random.random(n_rows) < response_rate * relative_rate / relative_rate.mean()
    return y.astype(np.int8), scores, treatment


def copying(*columns):
    """The floor of any work that reads these columns and writes as much."""
    copies = [column.copy() for column in columns]
    return "one copy of the input", lambda: list(map(np.copyto, copies, columns))


SCORES = {
    "float64": lambda scores: scores + np.linspace(0, 1e-9, len(scores)),
    "sorted": np.sort,
    "sorted, highest first": lambda scores: np.sort(scores)[::-1].copy(),
    "200 distinct": lambda scores: np.round(np.tanh(50 * scores), 2),
}


def numpy_auuc(y, scores, treatment):
    """The fastest NumPy that we know for 0/1 outcomes: it ranks only the responders."""

    def area(in_arm):
        arm_scores = scores[in_arm]
        responders = np.sort(arm_scores[y[in_arm] == 1])
        arm_scores.sort()
        below = np.searchsorted(arm_scores, responders, "left").sum()
        not_above = np.searchsorted(arm_scores, responders, "right").sum()
        return (below + not_above) / 2 / len(arm_scores) ** 2

    return area(treatment == 1) - area(treatment == 0)


def numpy_general_auuc(y, scores, treatment, weight):
    """Weights and real outcomes need every row's rank."""

    def area(in_arm):
        order = np.argsort(scores[in_arm])
        ranked, w = scores[in_arm][order], weight[in_arm][order]
        starts = np.flatnonzero(np.r_[True, ranked[1:] != ranked[:-1]])
        group_w = np.add.reduceat(w, starts)
        group_wy = np.add.reduceat(w * y[in_arm][order], starts)
        return group_wy @ (np.cumsum(group_w) - group_w / 2) / group_w.sum() ** 2

    return area(treatment == 1) - area(treatment == 0)
