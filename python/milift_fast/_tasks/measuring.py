"""What a campaign that was sent really earned, from its log and its outcomes."""

from typing import NamedTuple

import numpy as np

from .._data import Batch, Field, Rows
from .._inputs import Array
from .._io import checked_numbers
from .._messages import UsageError, option
from .._metrics import Measured, Measurer, Money
from .._report import Campaign, Report, campaign_report
from .._results import Floats
from .checking import check_design
from .job import Job
from .logs import prefix_of, recommendations
from .prices import GivenPrices, Prices

_IMPOSSIBLE = 1e-9


class _Log(NamedTuple):
    """Of the rows that count. `chances` has a column for each arm, from the control on."""

    rows: Rows
    chances: Floats
    money: Money
    paid: Floats
    guardrails: dict[str, Floats]
    recommended: Array | None
    uplift: Floats | None


def measure(job: Job, given: GivenPrices) -> Report:
    trial, notes = job.trial.with_baseline(), job.notes
    if job.design.observational:
        raise UsageError(
            f"a campaign is measured on known chances; drop {option('observational', True)}"
        )
    if not (prices := job.prices(given)):
        raise UsageError(f"a campaign's profit needs {option('value')} and {option('cost')}")
    job.memory.require(trial.n_rows * (200 + 80 * len(trial.counts)), "measuring a campaign")
    if not trial.has_certain_rows:
        check_design(job.source, trial, job.design, [], notes)
    log = _read(job, prices)
    rows, chances = log.rows, log.chances
    arms = np.eye(rows.n_arms)
    measurer = Measurer(rows, is_normalised=rows.propensity is None)
    # Rows with the same likeliest arm are alike, and their mean takes noise out.
    cell = chances.argmax(1)
    sizes = np.bincount(cell, rows.weights()).clip(1e-300)

    def lead(first: Floats, second: Floats, outcome: Array) -> Measured:
        means = np.bincount(cell, rows.weights() * outcome) / sizes
        return measurer.sum_of_arms(
            np.broadcast_to(first - second, chances.shape), outcome - means[cell]
        )

    def revenue(first: Floats, second: Floats) -> Measured:
        worth = (first - second)[..., 1:] * log.money.gains(np.ones((rows.n_rows, 1)))
        return lead(np.c_[-worth.sum(1), worth], np.zeros(1), rows.net().outcome)

    def cost(first: Floats, second: Floats) -> Measured:
        sent = arms[rows.arm] if first is chances else first  # whose known cost has no noise
        known = ((sent - second)[..., 1:] * log.money.cost_by_arm).sum(1)
        return measurer.mean(known) + lead(first, second, log.paid)

    def is_supported(other: Floats) -> bool:
        """Whether every arm in which it differs from the campaign had a chance in that row."""
        return not ((np.abs(other - chances) > _IMPOSSIBLE) & (chances < _IMPOSSIBLE)).any()

    if not is_supported(arms[0]):
        raise ValueError(
            f"{np.count_nonzero(chances[:, 0] < _IMPOSSIBLE):,} customers had no chance of being "
            "left alone, so nothing shows what they would have done; measure the others alone, and "
            "keep a holdout next time"
        )
    gained, spent = revenue(chances, arms[0]), cost(chances, arms[0])
    over_everyone = {
        label: measurer.estimate(revenue(chances, arm) - cost(chances, arm))
        if is_supported(arm)
        else None
        for label, arm in zip(trial.arms, arms[1:], strict=True)
    }
    forecast = of_list = None
    if log.recommended is not None and log.uplift is not None:
        listed = arms[log.recommended]
        if is_supported(listed):
            known = measurer.mean(log.uplift * (log.recommended > 0))
            forecast = known.value
            of_list = measurer.estimate(lead(listed, arms[0], rows.net().outcome))
    campaign = Campaign(
        profit=measurer.estimate(gained - spent),
        revenue=measurer.estimate(gained),
        cost=measurer.estimate(spent),
        roi=measurer.ratio(gained, spent),
        share_contacted=measurer.mean(rows.arm > 0).value,
        n_customers=float(rows.weights().sum()),
        over_everyone=over_everyone,
        guardrails={
            name: measurer.estimate(lead(chances, arms[0], values))
            for name, values in log.guardrails.items()
        },
        forecast=forecast,
        of_list=of_list,
    )
    for note in campaign.profit.notes:
        notes.warn(note)
    scope = f"From {trial.n_rows:,} rows of {job.source.name}."
    background = notes.background(trial.names.outcome, scope)
    return campaign_report(campaign, prices.terms(trial.labels), trial.lower_is_better, background)


def _read(job: Job, prices: Prices) -> _Log:
    source, trial = job.source, job.trial.with_baseline()
    logged = recommendations(source, trial) if job.design.log else None
    fields: list[Field] = [*prices.fields, *trial.others, *([logged[0]] if logged else [])]
    heading = f"{prefix_of(source, trial.names.treatment) or ''}uplift"
    uplift = source.field(heading, "numbers") if job.design.log and heading in source else None
    sample = trial.sample([*fields, *([uplift] if uplift else [])])
    counted = sample.rows.counted()
    recorded = sample.rows.take(counted)
    whole = Batch(range(len(counted)), lambda field, _: sample.columns[field].take(counted))

    if recorded.propensity is None:
        shares = np.bincount(recorded.arm, recorded.weights()) / recorded.weights().sum()
        chances = np.tile(shares, (recorded.n_rows, 1))
    else:
        treated = np.reshape(recorded.propensity, (recorded.n_rows, -1)).astype(np.float64)
        chances = np.c_[1 - treated.sum(1), treated]
    if (is_impossible := chances[np.arange(len(chances)), recorded.arm] < _IMPOSSIBLE).any():
        raise ValueError(
            f"data row {sample.numbers[counted][is_impossible.argmax()] + 1:,} is in an arm of "
            "which it had no chance; keep each customer in the arm that was drawn"
        )
    happened = {field.name: checked_numbers(whole, field, source.title) for field in trial.others}
    paid = prices.paid(recorded, happened)
    recommended = logged[1](whole) if logged else None
    if uplift and not logged and recorded.n_arms == 2:  # a list, of which a part was held out
        recommended = np.ones(recorded.n_rows, np.int8)
    is_forecast = uplift and recommended is not None and (recommended >= 0).all()
    return _Log(
        rows=recorded.oriented(trial.lower_is_better, trial.is_binary),
        chances=chances,
        money=prices.money(whole),
        paid=paid,
        guardrails={name: happened[name] for name in prices.outlook.guardrails},
        recommended=recommended,
        uplift=np.nan_to_num(whole.array(uplift)) if uplift and is_forecast else None,
    )
