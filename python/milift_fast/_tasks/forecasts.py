"""What a list is chosen from: a model's predictions, or any tool's scores."""

from collections.abc import Sequence

import numpy as np

from .._data import MOST_ARMS, Batch
from .._inputs import Array
from .._io import (
    Source,
    checked_numbers,
)
from .._messages import UsageError, option
from .._metrics import Offers
from .._models import Model
from .arms import is_labelled, score_columns
from .lists import Forecast
from .notes import Notes
from .prices import Outlook, Prices
from .provenance import treated_labels
from .scoring import Scorer

MOST_DOSES = 100


def outlook_of(model: Model, doses: Sequence[float] | None) -> Outlook:
    arms = treated_labels(model)
    labels = model.labels or (model.provenance or {}).get("judged", {}).get("labels")
    control = labels[0] if labels else 0
    if model.doses:
        control = _plain(model.doses.control)
        if doses is not None and len(np.atleast_1d(doses)):
            amounts = np.unique(model.doses.checked(doses)).tolist()
            arms = [_plain(dose) for dose in amounts if dose != control]
        if not 0 < len(arms) <= MOST_DOSES:
            raise ValueError(f"give {option('doses')} from 1 to {MOST_DOSES} besides the control")
    elif doses:
        raise UsageError(f"{option('doses')} needs a model fitted with {option('dose', True)}")
    others = list(model.others)
    return Outlook(
        arms=arms,
        control=control,
        are_doses=bool(model.doses),
        cost_outcome=others.pop(0) if model.options.get("cost_outcome") else None,
        guardrails=others,
        lower_is_better=model.lower_is_better,
    )


def _plain(dose: float) -> float:
    return int(dose) if float(dose).is_integer() else dose


def by_model(scorer: Scorer, prices: Prices) -> Forecast:
    outlook = prices.outlook

    def of_mailing(batch: Batch) -> tuple[Offers, list[Array]]:
        with scorer.watching(batch) as features:
            chance, amount = scorer.model.mailing_forecast(features)
        return Offers.of(chance * amount, prices.money(batch)), [chance, amount]

    def of_experiment(batch: Batch) -> tuple[Offers, list[Array]]:
        uplift = scorer.uplift(batch)
        return Offers.of(uplift, prices.money(batch)), [uplift]

    def with_ledger(batch: Batch) -> tuple[Offers, list[Array]]:
        predicted = scorer.predicted(batch, outlook.arms if outlook.are_doses else None)
        offers = prices.offers(predicted, prices.money(batch))
        return offers, [predicted.uplift, offers.costs, *offers.guardrails.values()]

    if scorer.model.is_mailing:
        return Forecast(scorer.fields, ["chance", "expected_amount"], of_mailing)
    if prices.has_ledger or outlook.are_doses:
        of_guardrails = (f"effect_on_{name}" for name in outlook.guardrails)
        return Forecast(scorer.fields, ["uplift", "expected_cost", *of_guardrails], with_ledger)
    return Forecast(scorer.fields, ["uplift"], of_experiment)


def by_scores(source: Source, scores: Sequence[str], prices: Prices, notes: Notes) -> Forecast:
    """The scores are any tool's predicted effects."""
    arms = prices.outlook.arms
    names, *others = score_columns(source, scores, arms).values()
    if others:
        raise UsageError(
            f"give one {option('score')}, or {option('score', {'LABEL': 'COL'})} for each of "
            "several offers"
        )
    fields = [source.field(name, "numbers") for name in names]
    notes.note(
        "the scores are read as predicted effects, in the outcome's unit. Ranks or chances of "
        "responding give a wrong list; evaluating them on a test measures what this one earns"
    )

    def of_batch(batch: Batch) -> tuple[Offers, list[Array]]:
        each = [checked_numbers(batch, field, source.title) for field in fields]
        return Offers.of(np.column_stack(each).astype(np.float64), prices.money(batch)), []

    return Forecast(fields, [], of_batch)


def scored_arms(source: Source, scores: Sequence[str]) -> list[str]:
    if labelled := [text.rpartition("=")[0] for text in scores if is_labelled(text, source)]:
        arms = sorted(set(labelled))
    elif scores[0] in source:
        arms = ["1"]
    else:
        start = f"{scores[0]}_"
        arms = sorted(name.removeprefix(start) for name in source.names if name.startswith(start))
    if len(arms) > MOST_ARMS:
        raise ValueError(f"{option('score')} names {len(arms)} offers; give at most {MOST_ARMS}")
    return arms or ["1"]
