"""From a model and customers to their scores, or to the list of those worth contacting."""

from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from .._checks import accepted_kinds, require_accepted
from .._data import uplift_names
from .._inputs import warn
from .._io import (
    Extended,
    NewCells,
    NewColumn,
    Source,
    TextOptions,
    path_of,
    require_safe_outputs,
    require_table_extension,
)
from .._messages import UsageError, option
from .._metrics import Limit
from .._models import Model, model_of
from .._report import Paragraph, Report, Section
from ..policy import printable
from .design import listed_option
from .exploring import Exploring
from .forecasts import by_model, by_scores, outlook_of, scored_arms
from .lists import BATCH_SCALE, contact_list, require_new, summary_of_list, write
from .memory import Memory
from .notes import Notes
from .prices import Cost, GivenPrices, MaxEffect, Outlook, Value
from .provenance import Recogniser, currency_of, note_other_prices
from .reading import open_source
from .reasons import Reasons
from .repeated import repeated_customers
from .scoring import Scorer


def decide(
    model: Any = None,
    customers: Any = None,
    *,
    value: Value | None = None,
    cost: Cost | None = None,
    budget: float | None = None,
    max_contacts: int | None = None,
    min_roi: float | None = None,
    max_effect: MaxEffect | None = None,
    cost_per_dose: float | None = None,
    paid_on: str | None = None,
    doses: Sequence[float] | None = None,
    explore: float | None = None,
    id: str | None = None,
    salt: str | None = None,
    reasons: int = 0,
    currency: str = "",
    score: str | Mapping[Any, str] | Sequence[str] = (),
    accept: str | Sequence[str] = (),
    out: str | PathLike[str] | None = None,
    prefix: str = "",
    memory_limit: str | int = "1GB",
    **text_options: Any,
) -> Any:
    """The customers who are worth contacting, best first.

    Args:
        model: A `Predictor`, a fitted estimator or learner, or the path of a saved model. With
            `score` there is none, and the customers may come first.
        customers: A pandas, polars or Arrow table; or the path of a file, a folder or a glob.
        value: What one unit of the outcome is worth: a number, a column's name, or a dict by arm.
            If that has the control too, an arm's lower value is a discount to all its buyers. A
            mailing's model predicts money already, and needs none.
        cost: Of one contact: a number, a column's name, or a dict of those by arm. The model's
            cost outcome, if it has one, is added.
        budget: The most that the list may be expected to cost.
        max_contacts: The most rows on it.
        min_roi: The least extra revenue for each 1 of extra cost.
        max_effect: By guardrail, the most that the list may add to it per row of `customers`.
        cost_per_dose: With `paid_on`, which is `"contact"` or `"outcome"`: a dose's unit price.
        doses: Those to choose from; by default, the model's `arms`.
        explore: Give this share a random arm, no contact included, by a hash of the column `id`
            and of `salt`. Every customer is then returned, with the `recommended` arm, the `arm`
            to send and each `propensity_LABEL`. Limits count the explored contacts too.
        reasons: Add this many columns, `reason_1` and so on, with each listed customer's largest
            contributions to the uplift. They describe the model, and are not causes.
        currency: A sign or a code to write beside money; by default, that of the model's fit.
        score: The column of any tool's predicted effects, as in `Experiment.evaluate`.
        accept: Kinds of finding, such as `"drift"`, in spite of which to make the list.
        out: Stream the list to this CSV, TSV or Parquet file.
        prefix: Put before the names of the new columns.
        memory_limit: As in `Experiment`, as are the `text_options` such as `separator`.

    Returns:
        The chosen rows with their `uplift` and `expected_profit`, and their `action` or `dose`.
        A frame gives a frame of its own kind, with its index, and a file gives pandas',
        indexed by row number. With `out`, a `Report` of the list's totals instead.
    """
    scores = listed_option(score)
    if scores and customers is None:
        model, customers = None, model
    if customers is None or (model is None) != bool(scores):
        raise UsageError(f"give a model and customers, or customers and {option('score')}")
    accepted = accepted_kinds(accept)
    out_path = checked_output(out, model, customers)
    with Notes().collecting() as notes:
        fitted = None if model is None else model_of(model)
        of_model = [finding for finding in fitted.findings if finding.is_serious] if fitted else []
        require_accepted(of_model, accepted, "list")
        source = open_customers(customers, memory_limit, text_options, notes)
        scorer = Scorer(fitted, source) if fitted else None
        outlook = outlook_of(fitted, doses) if fitted else Outlook(scored_arms(source, scores))
        if not listed_option(value) and fitted and fitted.is_mailing:
            value = 1.0
        given = GivenPrices(
            value=value,
            cost=cost,
            budget=budget,
            max_contacts=max_contacts,
            currency=currency or currency_of(fitted),
            min_roi=min_roi,
            max_effect=max_effect,
            cost_per_dose=cost_per_dose,
            paid_on=paid_on,
        )
        prices = given.read(source, outlook)
        if not prices:
            raise UsageError(f"a list needs {option('value')} and {option('cost')}")
        if prices.on_outcome and not (fitted and fitted.outcomes):
            raise UsageError(
                "a cost that is paid on the outcome needs each arm's expected outcome, which these "
                "predictions lack; use the default model"
            )
        if prices.limit != Limit() and (prices.has_ledger or not prices.limit.is_simple):
            n_bytes = source.n_rows * len(outlook.arms) * 32 * (4 + len(outlook.guardrails))
            Memory.of(memory_limit).require(n_bytes, "a choice under these limits")
        forecast = by_model(scorer, prices) if scorer else by_scores(source, scores, prices, notes)
        is_negative = prices.is_value_negative(source.batches(prices.fields))
        if is_negative and fitted and fitted.lower_is_better:
            raise ValueError(
                f"the model was fitted with {option('lower_is_better', True)}, so its uplift is "
                f"the outcome avoided; give a positive {option('value')}"
            )
        repeated = repeated_customers(source, notes)
        require_accepted(repeated.findings, accepted, "list")
        exploring = Exploring.of(source, explore, id, salt, [outlook.control, *outlook.arms])
        why = Reasons.of(fitted, reasons, outlook)
        rows, totals = contact_list(
            source, forecast, prices, prefix, repeated.is_copy, exploring, why
        )
        drift = scorer.model.drift(scorer.sample) if scorer else ()
        require_accepted(drift, accepted, "list")
        notes.found([*repeated.findings, *drift, *of_model])
        if out_path:
            write(rows, out_path, notes)
        if scorer:
            note_other_prices(scorer.model, path_of(model), prices, source.n_rows, notes)
    if not out_path:  # there is no report in which to read the notes
        for note in notes.lines:
            warn(note.text)
        return rows.to_frame()
    notes.warn_in_python()
    data = {
        "rows": source.n_rows,
        "contacts": dict(zip(map(str, outlook.arms), totals.sizes[1:].tolist(), strict=True)),
        "spend": float(totals.spend),
        "forecast_profit": float(totals.profit),
        "forecast_effects": totals.guardrails,
        "binding": list(totals.binding),
    }
    lines = summary_of_list(totals, prices)
    if fitted and fitted.is_mailing:
        lines += _assumed_response_rate(fitted)
    scope = f"Wrote {totals.sizes[1:].sum():,} of {source.n_rows:,} rows to {out_path}, best first."
    if exploring:
        scope = (
            f"Wrote every customer to {out_path}. Contact the {totals.sizes[1:].sum():,} whose "
            f"'{prefix}arm' is not {printable(str(outlook.control))!r}, and keep the whole file."
        )
    return Report(
        title="Contact list",
        background=notes.background("", scope),
        sections=[Section("", list(map(Paragraph, lines)), data)],
    )


def predict(
    model: Any,
    customers: Any,
    *,
    out: Path,
    prefix: str,
    interval: bool,
    memory_limit: str,
    **text_options: Any,
) -> Report:
    """Copies a table to `out`, with each row's uplift, or a mailing's expected revenue."""
    checked_output(out, model, customers)
    with Notes().collecting() as notes:
        fitted = model_of(model)
        source = open_customers(customers, memory_limit, text_options, notes)
        name = "expected_revenue" if fitted.is_mailing else "uplift"
        names = [name, *([f"{name}_low", f"{name}_high"] if interval else [])]
        headings = [each for name in names for each in uplift_names(prefix + name, fitted.arms)]
        if interval:
            notes.note(
                "an interval is for the mean effect of customers who score like that row, and not "
                "for one person's"
            )
        require_new(source, headings)
        scorer = Scorer(fitted, source)
        recogniser = Recogniser(fitted.provenance) if fitted.provenance else None

        def scored() -> Iterator[NewCells]:
            for batch in source.batches(scorer.fields, scale=BATCH_SCALE):
                with scorer.watching(batch) as features:
                    uplift = fitted.uplift(features)
                if recogniser:
                    recogniser.add(features)
                columns = np.column_stack([uplift, *(fitted.interval(uplift) if interval else ())])
                yield NewCells(list(columns.T))

        rows = Extended(source, list(map(NewColumn, headings)), scored())
        notes.found(fitted.drift(scorer.sample))
        if recogniser and recogniser.share_found == 1:
            notes.note(
                "the model was trained on these rows, so their scores would flatter it; judge it "
                f"with {option('model')}, and not {option('score')}"
            )
        write(rows, out, notes)
    background = notes.background("", f"Wrote {source.n_rows:,} rows to {out}.")
    return Report(title="Scores", background=background, sections=[Section("", [])])


def checked_output(out: str | PathLike[str] | None, *inputs: Any) -> Path | None:
    if out is None:
        return None
    path = Path(out).expanduser()
    require_table_extension(path)
    require_safe_outputs([path], map(path_of, inputs))
    return path


def open_customers(
    data: Any, memory_limit: str | int, text_options: dict[str, Any], notes: Notes
) -> Source:
    if unknown := text_options.keys() - set(TextOptions._fields):
        raise TypeError(f"there is no option {unknown.pop()!r}; check its spelling")
    return open_source(data, TextOptions(**text_options).checked(), Memory.of(memory_limit), notes)


def _assumed_response_rate(mailing: Model) -> list[str]:
    """A sentence that states it, if the model recorded it."""
    from ..cost import assumption

    if (rate := mailing.parameters.get("response_rate_")) is None:
        return []
    return [assumption(rate, is_given=mailing.parameters["response_rate"] is not None)]
