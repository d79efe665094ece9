"""The metrics straight from their definitions, in exact fractions."""

import itertools
from fractions import Fraction
from typing import NamedTuple


class Row(NamedTuple):
    y: Fraction
    score: float
    treated: bool
    weight: Fraction  # w * v
    factor: Fraction  # v


def rows_of(y_true, uplift, treatment, sample_weight=None, propensity=None):
    rows = []
    for i, (y, score, treated) in enumerate(zip(y_true, uplift, treatment, strict=True)):
        factor = Fraction(1)
        if propensity is not None:
            factor /= Fraction(propensity[i]) if treated else 1 - Fraction(propensity[i])
        weight = factor * Fraction(1 if sample_weight is None else sample_weight[i])
        if weight:
            rows.append(Row(Fraction(y), score, bool(treated), weight, factor))
    return rows


def arms(rows):
    return [row for row in rows if row.treated], [row for row in rows if not row.treated]


def count(rows):
    return sum(row.weight for row in rows)


def total(rows):
    return sum(row.weight * row.y for row in rows)


def ate(rows):
    treated, control = arms(rows)
    return total(treated) / count(treated) - total(control) / count(control)


def tops(rows):
    for threshold in sorted({row.score for row in rows}, reverse=True):
        yield [row for row in rows if row.score >= threshold]


def arm_curve(arm):
    return [(0, 0)] + [(count(top) / count(arm), total(top) / count(arm)) for top in tops(arm)]


def joint_curve(rows, qini=False):
    points = [(0, 0)]
    for top in tops(rows):
        if all(arms(top)):
            x = count(top) / count(rows)
            share = count(arms(top)[0]) / count(arms(rows)[0]) if qini else x
            points.append((x, ate(top) * share))
    return points


def area(points):
    return sum((x1 - x0) * (y0 + y1) / 2 for (x0, y0), (x1, y1) in itertools.pairwise(points))


def auuc(rows, ranking="separate"):
    if ranking == "joint":
        return area(joint_curve(rows))
    treated, control = arms(rows)
    return area(arm_curve(treated)) - area(arm_curve(control))


def qini(rows):
    return area(joint_curve(rows, qini=True)) - ate(rows) / 2


def height(points, x):
    for (x0, y0), (x1, y1) in itertools.pairwise(points):
        if x <= x1:
            return y0 + (y1 - y0) * (x - x0) / (x1 - x0)
    raise ValueError(x)


def separate_height(rows, x):
    treated, control = arms(rows)
    return height(arm_curve(treated), x) - height(arm_curve(control), x)


def auuc_influence(row, arm):
    def beats(a, b):
        return Fraction(int(a.score > b.score) + int(a.score >= b.score), 2)

    pairs = (o.weight * (row.y * beats(row, o) + o.y * beats(o, row)) for o in arm)
    return sum(pairs) / count(arm)


def standard_error(rows, influence, weight_kind="sampling"):
    """`influence(row, arm)` is the row's phi."""
    variance = 0
    for arm in arms(rows):
        phis = [(row, influence(row, arm)) for row in arm]
        mean = sum(row.weight * phi for row, phi in phis) / count(arm)
        for row, phi in phis:
            q = row.weight * (row.weight if weight_kind == "sampling" else row.factor)
            variance += q * (phi - mean) ** 2 / count(arm) ** 2
    return float(variance) ** 0.5
