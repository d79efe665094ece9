"""Shapley values of the raw columns, against a small background of made-up customers.

Orders of the columns are sampled in opposite pairs. That keeps each row's sum exact, and is exact
for sums of terms in one or two columns. Every row gets the same orders.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._data import ALL_ROWS, Encoder, Table, background_of, joined_column, row_draws
from .._explanation import Explanation
from .._inputs import Array, silenced, whole_number
from .._results import Floats
from .formula import Path, combined, parts_of
from .model import Model

_BACKGROUND_CELLS = 200
_FEWEST_CUSTOMERS, _MOST_CUSTOMERS = 4, 16
_POINTS_AT_ONCE = 2**17


def background_for(model: Model) -> Table:
    """A path takes a step for each column, so a wide model gets fewer customers."""
    n_rows = _BACKGROUND_CELLS // len(model.encoder.names)
    return background_of(model.encoder, min(max(n_rows, _FEWEST_CUSTOMERS), _MOST_CUSTOMERS))


def explained(model: Model, table: Table, n_pairs: int = 1, doses: Any = None) -> Explanation:
    """`n_pairs` is of orders, for each customer of the background."""
    n_pairs = whole_number("n_pairs", n_pairs, 1, 1_000)
    names = model.encoder.names
    arms = tuple(model.arms if doses is None else doses)

    def uplift_of(rows: Table) -> Floats:
        found = model.uplift(rows) if doses is None else model.effects_on(rows, dose=doses)
        return found.reshape(rows.n_rows, len(arms))

    uplift = uplift_of(table)
    columns = dict(zip(names, model.encoder.columns(table, ALL_ROWS), strict=True))
    table = Table.of_columns(columns, has_names=model.encoder.has_names)
    background = background_for(model)
    values = np.zeros((table.n_rows, len(names), len(arms)))
    size = max(_POINTS_AT_ONCE // len(names), 1)
    with silenced():
        base = uplift_of(background).mean(0)
        for start in range(0, table.n_rows, size):
            rows = np.arange(start, min(start + size, table.n_rows))
            for order, along in _paths(model, table.take(rows), background, n_pairs, doses):
                values[start : start + size, order] += np.diff(along, axis=1)
    values /= 2 * n_pairs * background.n_rows
    # The last bits of float32 go where they matter least.
    largest = np.abs(values).argmax(1)[:, None]
    rest = (uplift - base - values.sum(1))[:, None]
    np.put_along_axis(values, largest, np.take_along_axis(values, largest, 1) + rest, 1)
    values[np.abs(values) < 1e-12 * np.abs(uplift).max(initial=0)] = 0
    return Explanation(
        values=values if len(arms) > 1 else values[..., 0],
        base=base if len(arms) > 1 else float(base[0]),
        feature_names=tuple(names),
        data=tuple(column.to_array() for column in columns.values()),
        arms=arms,
        is_binary=model.is_binary and not model.is_mailing,
    )


def _paths(
    model: Model, table: Table, background: Table, n_pairs: int, doses: Any
) -> Iterator[tuple[Array, Floats]]:
    """Each order of the columns, and the predictions along it, shaped (rows, points, arms)."""
    n_columns = len(table.names)
    reads_cells = bool(model.user_objects) or model.is_mailing
    parts = [] if reads_cells else parts_of(model.effects)
    encoders = {id(part.encoder): part.encoder for part in parts}
    encoded = {
        key: (encoder.encode(table), encoder.encode(background), _column_of_inputs(encoder, model))
        for key, encoder in encoders.items()
    }
    for customer, pair in np.ndindex(background.n_rows, n_pairs):
        forward = row_draws(np.arange(n_columns), customer, pair).argsort()
        for order in (forward, forward[::-1]):
            steps = (order.argsort() + 1).astype(np.uint32)
            if reads_cells:
                along = model.uplift(_points(table, background.take(np.array([customer])), steps))
            else:
                outputs = {}
                for part in parts:
                    x, references, columns = encoded[id(part.encoder)]
                    path = Path(references[customer], steps[columns], n_columns + 1)
                    outputs[part] = part.along(x, path)
                n_points = table.n_rows * (n_columns + 1)
                along = model.at_doses(doses, combined(model.effects, outputs, n_points), True)
            yield order, along.reshape(table.n_rows, n_columns + 1, -1)


def _column_of_inputs(encoder: Encoder, model: Model) -> Array:
    places = {name: place for place, name in enumerate(model.encoder.names)}
    columns = [places[name] for name in encoder.names]
    return np.repeat(columns, [coding.width for coding in encoder.codings])


def _points(table: Table, customer: Table, steps: Array) -> Table:
    """Each row's path, as a table."""
    points = np.arange(len(steps) + 1)
    columns = {}
    for name, step in zip(table.names, steps, strict=True):
        rows = np.where(points >= step, np.arange(table.n_rows)[:, None], table.n_rows)
        both = joined_column([table.column(name), customer.column(name)])
        columns[name] = both.take(rows.ravel())
    return Table.of_columns(columns, has_names=table.has_names)
