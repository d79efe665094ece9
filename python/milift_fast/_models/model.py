"""A fitted model: an encoder and weighted parts, with all that it needs to score a raw table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._checks import Findings, drift_findings
from .._data import Doses, Encoder, Table, folded, higher_is_better, per_arm
from .._inputs import Array
from .._results import Floats
from .bands import Band
from .formula import Formula, Part, evaluated, parts_of
from .inputs import Inputs
from .networks import Calibration, Network, Scaling, TorchNetwork
from .predicted import Predicted, expected_misses
from .recipe import History, Recipe
from .user_object import UserObject

_PREDICTION_CELLS = 2**21  # of one batch of encoded rows


class Mailing(NamedTuple):
    """The parts of `amount` read the chance of responding too, as their last input."""

    chance: Formula
    amount: Formula
    can_be_negative: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """It knows only outcomes of which more is better.

    Attributes:
        name: A network's architecture, or the class of the learner that fitted it.
        encoder: Knows the columns and their training distribution. A part may encode them anew.
        outcome: `"binary"` or `"real"`.
        effects: The CATE of each treated arm. Its weights and constant hold the calibration.
        outcomes: The outcome in each treated arm and then in the control, if the learner has them.
        mailing: In place of `effects`, for a mailing with no control group.
        labels: As in `Rows`.
        findings: Of the training rows.
        provenance: What `milift fit` knows of the training file.
        parameters: Of the estimator that fitted it, as JSON can hold them.
        judged: The fit without the held-out rows, if this one was fitted on those too.
        others: Like `effects`, on a cost and on guardrails, by the name of each.
        misses: The coefficients of `learnt_misses`, if it has such outcomes or `doses`.
        bands: For `interval`, one for each treated arm.
        doses: If its arms are bands of an amount.
        shares_of_parts: Of a blend: each kind of part's share of the effects' spread.
    """

    name: str
    encoder: Encoder
    outcome: str
    effects: tuple[Formula, ...] = ()
    outcomes: tuple[Formula, ...] = ()
    mailing: Mailing | None = None
    labels: tuple[Any, ...] | None = None
    findings: Findings = field(default_factory=Findings)
    provenance: dict[str, Any] | None = None
    parameters: dict[str, Any] = field(default_factory=dict)
    shares_of_parts: dict[str, float] = field(default_factory=dict)
    judged: "Model | None" = None
    others: dict[str, tuple[Formula, ...]] = field(default_factory=dict)
    misses: Floats | None = None
    doses: Doses | None = None
    bands: tuple[Band, ...] = ()

    @property
    def as_judged(self) -> "Model":
        """The model that may be scored on its experiment's held-out rows."""
        if not self.judged:
            return self
        return replace(self.judged, provenance=self.provenance, findings=self.findings)

    @property
    def is_binary(self) -> bool:
        return self.outcome == "binary"

    @property
    def is_mailing(self) -> bool:
        return self.mailing is not None

    @property
    def lower_is_better(self) -> bool:
        """Whether `milift fit` reversed the recorded outcome."""
        return bool(self.options.get("lower_is_better"))

    @property
    def options(self) -> dict[str, Any]:
        """Those of the `Experiment` that it was fitted on, if any."""
        return dict((self.provenance or {}).get("options", {}))

    @property
    def arms(self) -> tuple[Any, ...]:
        return self.labels[1:] if self.labels else (1,)

    @cached_property
    def parts(self) -> list[Part]:
        of_mailing = (self.mailing.chance, self.mailing.amount) if self.mailing else ()
        of_others = (formula for effects in self.others.values() for formula in effects)
        return parts_of([*self.effects, *self.outcomes, *of_mailing, *of_others])

    @cached_property
    def encoders(self) -> dict[int, Encoder]:
        """Each encoder once, by its `id`. The model's own is the first."""
        every = [self.encoder, *(part.encoder for part in self.parts)]
        return {id(encoder): encoder for encoder in every}

    @property
    def needs_torch(self) -> bool:
        return any(isinstance(part, TorchNetwork) for part in self.parts)

    @property
    def user_objects(self) -> list[Any]:
        """The fitted objects of other libraries in it, which no file can hold."""
        own = [part.fitted for part in self.parts if isinstance(part, UserObject)]
        return own + (self.judged.user_objects if self.judged else [])

    @property
    def reads_given_frames(self) -> bool:
        """Whether a user's pipeline in it was fitted on a frame with that frame's own types."""
        return any(isinstance(part, UserObject) and part.view == "given" for part in self.parts)

    @property
    def recipe(self) -> Recipe:
        """Of the network that it is built on."""
        return _network_of(self).recipe

    @property
    def history(self) -> History:
        """Of the network that it is built on."""
        return _network_of(self).history

    def uplift(self, table: Table, X: Any = None) -> Floats:
        """Each row's CATE, with a column for each of several arms; or a mailing's revenue.

        `X` is what `table` was read from, if a user's pipeline should get that as it came.
        """
        if self.mailing:
            chance, amount = self.mailing_forecast(table)
            return chance * amount
        return per_arm(self.effects_on(table, X))

    def effects_on(
        self, table: Table, X: Any = None, *, outcome: str | None = None, dose: Any = None
    ) -> Floats:
        """Each row's effects on one of its outcomes, with a column for each arm or dose."""
        formulas = self.effects_of(outcome)
        return self.at_doses(dose, self._values(formulas, table, X), formulas is self.effects)

    def effects_of(self, outcome: str | None) -> tuple[Formula, ...]:
        by_name = {str(self.options.get("outcome", "")): self.effects} | self.others
        for name, effects in by_name.items():
            if outcome is None or folded(name) == folded(outcome):
                return effects
        known = ", ".join(repr(name) for name in by_name if name) or "none by name"
        raise ValueError(f"outcome is {outcome!r}, but the model predicts {known}")

    def predicted(self, table: Table, X: Any = None, dose: Any = None) -> Predicted:
        """The baseline is 0 if the model has none."""
        of_others = [formula for effects in self.others.values() for formula in effects]
        baseline = self.outcomes[-1] if self.outcomes else Formula()
        values = self._values([*self.effects, *of_others, baseline], table, X)
        uplift, *others = np.split(values[:, :-1], 1 + len(self.others), 1)
        of_arms = Predicted(uplift, dict(zip(self.others, others, strict=True)), values[:, -1:])
        misses = errors = None
        if self.misses is not None:
            misses, errors = expected_misses(of_arms, self.misses)
        if misses and errors and self.doses and dose is not None:
            arms = np.maximum(self.doses.arms_of(self.doses.checked(dose)) - 1, 0)
            misses, errors = (
                each.mapped(lambda by_arm: by_arm[:, arms]) for each in (misses, errors)
            )
        return Predicted(
            uplift=self.at_doses(dose, uplift, is_uplift=True),
            others={name: self.at_doses(dose, effects) for name, effects in of_arms.others.items()},
            baseline=values[:, -1:].clip(0, 1) if self.is_binary else values[:, -1:],
            misses=misses,
            errors=errors,
        )

    def interval(self, uplift: Floats) -> tuple[Floats, Floats]:
        """For the mean effect of customers whose uplift is predicted as each of these."""
        if not self.bands:
            raise ValueError(
                "an interval rests on held-out rows, and this model has kept none; fit it with "
                "Experiment.fit or milift fit"
            )
        by_arm = uplift.reshape(len(uplift), len(self.bands)).T
        ends = [band.at(of_arm) for band, of_arm in zip(self.bands, by_arm, strict=True)]
        low, high = (per_arm(np.column_stack(end)) for end in zip(*ends, strict=True))
        return low, high

    def at_doses(self, dose: Any, of_arms: Floats, is_uplift: bool = False) -> Floats:
        """The arms' effects, as a model of doses has them at these, or else at its own."""
        if self.doses:
            doses = self.doses.checked(self.arms if dose is None else dose)
            return self.doses.curves(of_arms, doses, is_uplift=is_uplift)
        if dose is not None:
            raise ValueError("the model's treatment is no amount; fit it with dose=True")
        return of_arms

    def uplift_of_record(self, record: Any) -> float | list[float]:
        if not isinstance(record, Mapping):
            raise TypeError(f"record is a {type(record).__name__}; pass a dict by column name")
        uplifts = None
        if self._record_scorer and isinstance(record, dict):
            uplifts = self._record_scorer.predict(record)
        if uplifts is None:
            uplifts = self.uplift(Table([record]), [record]).ravel().tolist()
        return uplifts if len(uplifts) > 1 else uplifts[0]

    def recorded_outcomes(self, table: Table, X: Any = None) -> tuple[Array, Array]:
        """Each row's expected outcome if treated, and if not, in the direction it was recorded."""
        if not self.outcomes:
            raise TypeError(
                f"a {self.name} has no outcome for each arm; use predict, or fit a network, an "
                "SLearner or a TLearner"
            )
        outcomes = self._values(self.outcomes, table, X)
        if self.is_binary and self.shares_of_parts:
            outcomes = _as_probabilities(outcomes)
        outcomes = higher_is_better(outcomes, self.lower_is_better, self.is_binary)
        return per_arm(outcomes[:, :-1]).copy(), outcomes[:, -1].copy()

    def mailing_forecast(self, table: Table) -> tuple[Floats, Floats]:
        """Each row's chance of responding, and its expected amount if it does."""
        if not self.mailing:
            raise TypeError(
                "this model predicts a treatment's effect, and not a mailing's response; fit one "
                "with milift mail or mf.cost.DirectDecision"
            )
        chance = np.empty(table.n_rows)
        amount = np.empty(table.n_rows)
        for inputs in self._batches(table):
            chance[inputs.rows] = evaluated([self.mailing.chance], inputs)[:, 0]
            with_chance = replace(inputs, last_input=chance[inputs.rows])
            amount[inputs.rows] = evaluated([self.mailing.amount], with_chance)[:, 0]
        return chance, amount if self.mailing.can_be_negative else np.maximum(amount, 0)

    def drift(self, table: Table) -> Findings:
        return Findings(drift_findings(self.encoder, table))

    def _values(self, formulas: Sequence[Formula], table: Table, X: Any) -> Floats:
        values = np.empty((table.n_rows, len(formulas)))
        for inputs in self._batches(table, X):
            values[inputs.rows] = evaluated(formulas, inputs)
        return values

    def _batches(self, table: Table, X: Any = None) -> Iterator[Inputs]:
        """Rows are encoded a few at a time, but a user's object gets them all at once."""
        self.encoder.names_in(table)  # a model that is only a constant would read no column
        if self.user_objects:
            yield Inputs(table, self.encoder, X)
            return
        step = max(_PREDICTION_CELLS // max(self.encoder.width, len(self.parts)), 1)
        for start in range(0, max(table.n_rows, 1), step):
            yield Inputs(table, self.encoder, rows=slice(start, start + step))

    @cached_property
    def _record_scorer(self) -> _core.RecordScorer | None:
        if self.mailing or self.doses or any(part.kernel is None for part in self.parts):
            return None
        starts = accumulate((part.n_outputs for part in self.parts), initial=0)
        start_of = dict(zip(self.parts, starts, strict=False))

        def numbered_terms(formula: Formula) -> list[tuple[float, list[int]]]:
            return [
                (term.weight, [start_of[part] + column for part, column in term.factors])
                for term in formula.terms
            ]

        encoder_ids = list(self.encoders)
        return _core.RecordScorer(
            encoders=[encoder.kernel for encoder in self.encoders.values()],
            parts=[(encoder_ids.index(id(part.encoder)), part.kernel) for part in self.parts],
            formulas=[(effect.constant, numbered_terms(effect)) for effect in self.effects],
        )


def network_model(
    *,
    recipe: Recipe,
    encoder: Encoder,
    scaling: Scaling,
    outcome: str,
    tensors: dict[str, Array],
    history: History,
    calibration: tuple[Calibration, ...] = (),
    labels: tuple[Any, ...] | None = None,
    findings: Findings | None = None,
    device: Any = "cpu",
) -> Model:
    """The model of a trained network, whose `tensors` are named as in its torch `state_dict`."""
    network = Network(encoder, recipe, outcome, scaling, calibration, history)
    model = Model(
        name=recipe.architecture,
        encoder=encoder,
        outcome=outcome,
        labels=labels,
        findings=findings or Findings(),
    )
    network = network.with_weights(tensors, device)
    *treated, control = (Formula.of(network, arm) for arm in range(network.n_outputs))
    effects = tuple(outcome - control for outcome in treated)
    return replace(model, effects=effects, outcomes=(*treated, control))


def with_module(model: Model, device: Any = None) -> tuple[Model, Any]:
    """The same model with a torch module for its network, and that module.

    By default the network keeps its device.
    """
    old = new = _network_of(model)
    if device is not None or not isinstance(new, TorchNetwork):
        new = old.in_torch(device or "cpu")
    effects = tuple(formula.with_part(old, new) for formula in model.effects)
    outcomes = tuple(formula.with_part(old, new) for formula in model.outcomes)
    return replace(model, effects=effects, outcomes=outcomes), new.module


def has_one_network(model: Model) -> bool:
    """Whether `UpliftEstimator` made it: it is a network, or a blend that is built on one."""
    return bool(model.outcomes) and sum(isinstance(part, Network) for part in model.parts) == 1


def _network_of(model: Model) -> Network:
    if not has_one_network(model):
        raise TypeError(f"this model is a {model.name}, and is not built on one network")
    return next(part for part in model.parts if isinstance(part, Network))


def _as_probabilities(outcomes: Floats) -> Floats:
    """Moves each row's outcomes together into 0 to 1, so that their differences stay."""
    excess = (outcomes.max(1) - 1).clip(0) + outcomes.min(1).clip(max=0)
    return np.asarray((outcomes - excess[:, None]).clip(0, 1))
