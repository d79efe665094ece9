"""The default model as a model of outcomes, for cross-fitting."""

from collections.abc import Callable

import numpy as np

from .. import _inputs
from .._blend import improved_outcomes
from .._data import Rows, Table
from .._inputs import Array
from .._models import Inputs, evaluated
from .._results import Floats
from .fitting import held_out_rows_of, trained_with_choices
from .parameters import Parameters, outcome_kind, recipe_of
from .preparation import Folds, prepare
from .trainer import Run


def expected_outcomes(
    table: Table, rows: Rows, fold: Array, seed: int
) -> tuple[Floats, Callable[[Table], Floats]]:
    """The default model as a nuisance model, with a member for each fold.

    Returns:
        Each row's held-out outcome in every arm from the control on, and what gives new rows'.
    """
    folds = Folds(int(fold.max()) + 1, fold)
    parameters = Parameters("blend", network_options={"n_members": folds.n_folds}, progress=False)
    recipe = recipe_of(
        parameters, seed, n_rows=rows.n_rows, n_columns=len(table.names), n_treated=rows.n_arms - 1
    )
    with _inputs.silenced():  # of rare labels, which the checks name
        outcome = outcome_kind("auto", rows.is_binary)
        data = prepare(table, rows, folds, seed, outcome=outcome, style={"has_lookups": True})
    network = trained_with_choices(parameters, data, recipe, Run(progress=False))
    held_out = held_out_rows_of(network, data, table, rows, is_for_effects=False)
    of_counted, formulas = improved_outcomes(network.to_model(data, "cpu"), held_out, seed)

    def predict(new: Table) -> Floats:
        with _inputs.silenced():
            return evaluated(formulas, Inputs(new, data.encoder))

    outcomes = np.empty((rows.n_rows, rows.n_arms))
    outcomes[held_out.numbers] = of_counted
    if len(weightless := np.flatnonzero(rows.weights() == 0)):
        outcomes[weightless] = predict(table.take(weightless))
    return outcomes, predict
