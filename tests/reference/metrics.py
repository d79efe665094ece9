"""The metrics straight from their definitions, in exact fractions."""

import itertools
from fractions import Fraction
from typing import NamedTuple


class Row(NamedTuple):
    y: Fraction
    score: float
    treated: bool
    weight: Fraction


def rows_of(y_true, uplift, treatment, sample_weight=None, propensity=None):
    rows = []
    for i, (y, score, treated) in enumerate(zip(y_true, uplift, treatment, strict=True)):
        weight = Fraction(1 if sample_weight is None else sample_weight[i])
        if propensity is not None:
            weight /= Fraction(propensity[i]) if treated else 1 - Fraction(propensity[i])
        if weight:
            rows.append(Row(Fraction(y), score, bool(treated), weight))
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
