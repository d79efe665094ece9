"""From a model and customers to their scores, or to the list of those worth contacting."""

from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from .._checks import accepted_kinds, require_accepted
from .._data import MOST_ARMS, Batch, per_arm, uplift_names
from .._inputs import Array, warn
from .._io import (
    Extended,
    NewCells,
    NewColumn,
    Source,
    TextOptions,
    checked_numbers,
    path_of,
    require_safe_outputs,
    require_table_extension,
)
from .._messages import UsageError, option
from .._models import Model, model_of
from .._report import Paragraph, Report, Section
from .arms import is_labelled, score_columns
from .design import listed_option
from .lists import BATCH_SCALE, Forecast, contact_list, require_new, summary_of_list, write
from .memory import Memory
from .notes import Notes
from .prices import Cost, GivenPrices
from .provenance import Recogniser, currency_of, note_other_prices, treated_labels
from .reading import open_source
from .repeated import repeated_customers
from .scoring import Scorer


def decide(
    model: Any = None,
    customers: Any = None,
    *,
    value: float | str | None = None,
    cost: Cost,
    budget: float | None = None,
    max_contacts: int | None = None,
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
        value: What one unit of the outcome is worth: a number, or a column's name. A mailing's
            model predicts money already, and needs none.
        cost: Of one contact: a number, a column's name, or a dict of those by arm.
        budget: With `max_contacts`, one of two limits on the whole list.
        currency: A sign or a code to write beside money; by default, that of the model's fit.
        score: The column of any tool's predicted effects, as in `Experiment.evaluate`.
        accept: Kinds of finding, such as `"drift"`, in spite of which to make the list.
        out: Stream the list to this CSV, TSV or Parquet file.
        prefix: Put before the names of the new columns.
        memory_limit: As in `Experiment`, as are the `text_options` such as `separator`.

    Returns:
        The chosen rows with their `uplift` and `expected_profit`, and among several arms their
        `action`. A frame gives a frame of its own kind, with its index, and a file gives pandas',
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
        forecast = _by_model(scorer) if scorer else _by_scores(source, scores, notes)
        if value is None and fitted and fitted.is_mailing:
            value = 1.0
        currency = currency or currency_of(fitted)
        prices = GivenPrices(value, cost, budget, max_contacts, currency).read(
            source, forecast.arms
        )
        if not prices:
            raise UsageError(f"a list needs {option('value')} and {option('cost')}")
        is_negative = prices.is_value_negative(source.batches(prices.fields))
        if is_negative and fitted and fitted.lower_is_better:
            raise ValueError(
                f"the model was fitted with {option('lower_is_better', True)}, so its uplift is "
                f"the outcome avoided; give a positive {option('value')}"
            )
        repeated = repeated_customers(source, notes)
        require_accepted(repeated.findings, accepted, "list")
        rows, totals = contact_list(source, forecast, prices, prefix, repeated.is_copy)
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
        "contacts": dict(zip(map(str, forecast.arms), totals.sizes[1:].tolist(), strict=True)),
        "spend": float(totals.spend),
        "forecast_profit": float(totals.profit),
    }
    lines = summary_of_list(totals, forecast.arms, currency)
    if fitted and fitted.is_mailing:
        lines += _assumed_response_rate(fitted)
    scope = f"Wrote {totals.sizes[1:].sum():,} of {source.n_rows:,} rows to {out_path}, best first."
    return Report(
        title="Contact list",
        background=notes.background("", scope),
        sections=[Section("", list(map(Paragraph, lines)), data)],
    )


def predict(
    model: Any, customers: Any, *, out: Path, prefix: str, memory_limit: str, **text_options: Any
) -> Report:
    """Copies a table to `out`, with each row's uplift, or a mailing's expected revenue."""
    checked_output(out, model, customers)
    with Notes().collecting() as notes:
        fitted = model_of(model)
        source = open_customers(customers, memory_limit, text_options, notes)
        name = "expected_revenue" if fitted.is_mailing else "uplift"
        headings = uplift_names(prefix + name, fitted.arms)
        require_new(source, headings)
        scorer = Scorer(fitted, source)
        recogniser = Recogniser(fitted.provenance) if fitted.provenance else None

        def scored() -> Iterator[NewCells]:
            for batch in source.batches(scorer.fields, scale=BATCH_SCALE):
                with scorer.watching(batch) as features:
                    uplift = fitted.uplift(features)
                if recogniser:
                    recogniser.add(features)
                yield NewCells(list(uplift.reshape(batch.n_rows, -1).T))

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


def _by_model(scorer: Scorer) -> Forecast:
    def of_mailing(batch: Batch) -> tuple[Array, list[Array]]:
        with scorer.watching(batch) as features:
            chance, amount = scorer.model.mailing_forecast(features)
        return chance * amount, [chance, amount]

    def of_experiment(batch: Batch) -> tuple[Array, list[Array]]:
        uplift = scorer.uplift(batch)
        return uplift, [uplift]

    if scorer.model.is_mailing:
        return Forecast(scorer.fields, (1,), ["chance", "expected_amount"], of_mailing)
    return Forecast(scorer.fields, treated_labels(scorer.model), ["uplift"], of_experiment)


def _by_scores(source: Source, scores: Sequence[str], notes: Notes) -> Forecast:
    """The scores are any tool's predicted effects."""
    arms = _scored_arms(source, scores)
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

    def of_batch(batch: Batch) -> tuple[Array, list[Array]]:
        each = [checked_numbers(batch, field, source.title) for field in fields]
        return per_arm(np.column_stack(each).astype(np.float64)), []

    return Forecast(fields, arms, [], of_batch)


def _scored_arms(source: Source, scores: Sequence[str]) -> list[str]:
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
