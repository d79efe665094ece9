"""What the two deciders share: a raw table in, and a model of the amount."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .. import _inputs, _values
from .._checks import (
    Context,
    Findings,
    Names,
    accepted_kinds,
    left_out,
    people_in,
    refuse_leaks,
    refuse_restated,
    require_accepted,
)
from .._crossfit import Seed, drawn_seed, fitted, fitted_to_means, unit_weights
from .._data import Encoder, Table
from .._inputs import Array
from .._results import Floats
from ..policy import mailing_profit
from ._defaults import default_amount_model, round_tree_cuts
from ._findings import column_findings, dominant_gift_findings
from ._heckman import HeckmanRegressor
from ._responses import Responses, assumption, positions


class Training(NamedTuple):
    """The rows that have a weight, encoded for each of the two models."""

    rows: Array
    x: Floats
    amount_x: Floats
    responses: Responses
    seed: int
    ranked_encoder: Encoder  # of `x`
    linear_encoder: Encoder  # of `amount_x`
    chosen_inputs: list[int]  # those of `amount_features`
    amount_inputs: list[int]  # those in `amount_x`
    findings: Findings


class Decider(BaseEstimator):  # type: ignore[misc]
    cost: float | None
    amount_model: Any
    amount_features: Sequence[str | int] | None
    random_state: Seed
    # A pickle of an earlier release has none of these.
    response_rate: float | None = None
    keep: Sequence[str | int] = ()
    accept: str | Sequence[str] = ()

    __metadata_request__fit: ClassVar = {"amount": True, "sample_weight": True}
    __metadata_request__score: ClassVar = __metadata_request__fit | {"cost": True}

    def _training(
        self, X: Any, responded: ArrayLike, amount: ArrayLike, sample_weight: ArrayLike | None
    ) -> Training:
        if self.cost is not None:
            self._costs(X, 1, None)
        table = Table(X)
        responses = Responses.of(X, table.n_rows, responded, amount, sample_weight)
        rows = responses.rows_to_learn_from()
        responses = responses._replace(weight=unit_weights(responses.weight))
        responses = responses.at_rate(self.response_rate)
        is_heckman = isinstance(self.amount_model, HeckmanRegressor)
        features = self.amount_model.amount_features if is_heckman else None
        features = self.amount_features if features is None else features
        named = _named("amount_features", features, table)
        table, findings = self._screened(table, responses)
        columns = [table.names.index(name) for name in named if name in table.names]
        ranked = Encoder.learn(table, rows)
        # Ranks would flatten the large past gifts that foretell large amounts.
        linear = Encoder.learn(table, rows, linear=True)
        chosen = linear.inputs_of(columns)
        # Heckman's model of who responds needs the other columns too.
        shown = list(range(linear.width)) if is_heckman else chosen
        return Training(
            rows=rows,
            x=ranked.encode(table, rows).astype(np.float64),
            amount_x=linear.encode(table, rows).astype(np.float64)[:, shown],
            responses=responses.take(rows),
            seed=drawn_seed(self.random_state),
            ranked_encoder=ranked,
            linear_encoder=linear,
            chosen_inputs=chosen,
            amount_inputs=shown,
            findings=findings,
        )

    def _screened(self, table: Table, responses: Responses) -> tuple[Table, Findings]:
        """Without the columns that identify people. Raises at a leak, and warns of the rest."""
        accepted_kinds(self.accept)
        keep = [self.keep] if isinstance(self.keep, str) else list(self.keep)
        kept = _named("keep", keep, table) if keep else []
        if people := people_in(table, kept):
            if len(people) == len(table.names):
                raise ValueError(f"X holds only {people[0]!r}, an identifier; add some features")
            table = table.only([name for name in table.names if name not in people])
        if others := [name for name in table.names if name not in kept]:
            targets = {"response": responses.responded, "amount": responses.amount}
            refuse_restated(table.only(others), targets)
        context = Context(Names(), keep=kept, n_rows=table.n_rows, quick=True)
        refuse_leaks(column_findings(table, responses, context))
        findings = Findings([*map(left_out, people), *dominant_gift_findings(responses)])
        for finding in findings:
            _inputs.warn(finding.message)
        return table, findings

    def _require_accepted(self) -> None:
        require_accepted(getattr(self, "findings_", ()), accepted_kinds(self.accept), "list")

    def _fitted_amount_model(self, inputs: Floats, training: Training) -> Any:
        responded, amount, weight = training.responses
        model = self.amount_model
        gave = responded == 1
        if isinstance(model, HeckmanRegressor):
            seed = training.seed if model.random_state is None else model.random_state
            model = clone(model).set_params(
                random_state=seed, amount_features=training.chosen_inputs
            )
            return model.fit(inputs, responded, amount, weight)
        x = inputs[gave]
        if model is not None:
            return fitted_to_means(
                model, x, amount[gave], weight[gave], training.seed, is_chance=False
            )
        weight = weight[gave] / weight[gave].mean()
        model = default_amount_model(x, amount[gave], weight, training.seed)
        model = fitted(model, x, amount[gave], weight, training.seed)
        round_tree_cuts(model)
        return model

    def _remember(self, training: Training) -> None:
        self.findings_ = training.findings
        self.response_rate_ = training.responses.rate
        encoder = training.ranked_encoder
        # Plain data, so that a pickle names no private class.
        self._encoder = encoder.to_data()
        self.n_features_in_ = len(encoder.names)
        self.__dict__.pop("feature_names_in_", None)
        if encoder.has_names:
            self.feature_names_in_: Array = np.array(encoder.names, object)

    def _encoded(self, X: Any) -> Floats:
        check_is_fitted(self)
        return Encoder.from_data(self._encoder).encode(Table(X)).astype(np.float64)

    def _costs(self, X: Any, n_rows: int, cost: ArrayLike | None) -> Floats:
        if cost is None and self.cost is not None and np.ndim(self.cost):
            raise TypeError(
                "the constructor's cost is one number; pass per-row costs to the method"
            )
        _inputs.require_same_index({"X": X, "cost": cost})
        return _values.costs(self.cost if cost is None else cost, n_rows)

    def _profit(
        self,
        contact: NDArray[np.bool_],
        X: Any,
        responded: ArrayLike,
        amount: ArrayLike,
        sample_weight: ArrayLike | None,
        cost: ArrayLike | None,
    ) -> float:
        responses = Responses.of(X, len(contact), responded, amount, sample_weight)
        _, amounts, weight = responses.at_rate(self.response_rate)
        costs = self._costs(X, len(contact), cost)
        return mailing_profit(contact, amounts, cost=costs, sample_weight=weight).value

    def __repr__(self, *args: Any, **options: Any) -> str:
        call: str = super().__repr__(*args, **options)
        if not hasattr(self, "response_rate_"):
            return call
        is_given = self.response_rate is not None
        return f"{call}\n{assumption(self.response_rate_, is_given=is_given)}"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _named(name: str, features: Sequence[str | int] | None, table: Table) -> list[str]:
    return [table.names[place] for place in positions(name, features, table.names)]
