"""The default model of several outcomes, or of doses. All share the encoded rows and the folds."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from .._blend import Blend, blended
from .._data import Doses, Rows, Table
from .._inputs import Array
from .._models import Model, Predicted, learnt_misses
from .._results import Floats
from .fitting import held_out_rows_of, trained_with_choices
from .parameters import held_out_rows, outcome_kind, recipe_of, seed_of, stored_parameters
from .preparation import Prepared, prepare, scaling_of
from .trainer import Run


def model_of_outcomes(
    parameters: Any, table: Table, rows: Rows, others: Mapping[str, Array], doses: Doses | None
) -> Model:
    """`rows` are checked already, and `others` holds each other outcome of theirs by name."""
    seed = seed_of(parameters.random_state, None)
    recipe = recipe_of(
        parameters, seed, n_rows=rows.n_rows, n_columns=len(table.names), n_treated=rows.n_arms - 1
    )
    shared = prepare(
        table, rows, held_out_rows(parameters, recipe), seed, style={"has_lookups": True}
    )

    def blend_of(outcome: Array, *, is_other: bool) -> Blend:
        own = replace(rows, outcome=outcome)
        data = _for_outcome(shared, own)
        network = trained_with_choices(parameters, data, recipe, Run(parameters.progress))
        plain = replace(network.to_model(data, "cpu"), doses=doses)
        held_out = held_out_rows_of(network, data, table, own)
        return blended(plain, held_out, seed, is_unbiased=is_other)

    main = blend_of(rows.outcome, is_other=False)
    blends = {name: blend_of(outcome, is_other=True) for name, outcome in others.items()}

    def gathered(of_main: Floats, of_others: list[Floats]) -> Predicted:
        effects = {name: each[:, :-1] for name, each in zip(blends, of_others, strict=True)}
        return Predicted(of_main[:, :-1], effects, of_main[:, -1:])

    misses = learnt_misses(
        held_out=gathered(main.held_out, [blend.held_out for blend in blends.values()]),
        scores=gathered(main.scores, [blend.scores for blend in blends.values()]),
        weight=rows.weights()[rows.counted()],
    )
    return replace(
        main.model,
        others={name: blend.model.effects for name, blend in blends.items()},
        misses=misses,
        parameters=stored_parameters(parameters, main.model) | {"progress": None},
    )


def _for_outcome(shared: Prepared, rows: Rows) -> Prepared:
    kind = outcome_kind("auto", rows.is_binary)
    outcome = rows.outcome[rows.counted()].astype(np.float64)
    scaling = scaling_of(outcome, kind)
    training = shared.training._replace(
        y=((outcome - scaling.centre) / scaling.spread).astype("f4")
    )
    return replace(
        shared,
        outcome=kind,
        scaling=scaling,
        training=training,
        validation=training,
        parts=[training],
    )
