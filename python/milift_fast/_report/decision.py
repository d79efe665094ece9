"""What an assessment says of money, and of who is on the list."""

from typing import Any

from .._metrics import Profit, in_currency
from ..policy import printable
from .assessment import Assessment, Terms
from .audience import Audience, Segments
from .earnings import Earnings
from .words import listed, verdict, who_of, with_interval


def headline(result: Assessment, name: str) -> str:
    """The decision, or with no money to count, the verdict on the ranking."""
    if name not in result.earnings or result.verdict == "withheld":
        return verdict(result, name)
    earnings, terms = result.earnings[name], result._terms
    if not earnings.chosen.n_contacts:
        return "The list is empty: no contact is predicted to pay for itself within the limits."
    arm = _best_arm(earnings, terms)
    whole = f"sending {arm} to everyone" if terms.labels else "contacting everyone"
    rival = earnings.everyone
    if _is_past_the_limit(earnings, terms):
        rival, whole = earnings.random, "a random list of equal cost"
    is_unlimited = terms.limit and terms.limit.total is None
    everyone_wins = result._verdict_on(earnings.over_everyone) == "worse"
    if everyone_wins and is_unlimited and result._verdict_on(earnings.everyone) == "better":
        return (
            f"{f'Send {arm} to' if terms.labels else 'Contact'} everyone: "
            f"{per_thousand(earnings.everyone, terms)}, against {_amount(earnings.chosen, terms)} "
            f"for the list of {who_of(result, name)}."
        )
    answer, whom = result._verdict_on(earnings.chosen), offers_to(earnings.shares, terms)
    opening = {
        "better": f"{'Send' if terms.labels else 'Contact'} {whom}",
        "worse": "Do not use this list, which loses money",
        "unclear": "This list is not shown to pay",
    }[answer]
    return (
        f"{opening}: {per_thousand(earnings.chosen, terms)}, against "
        f"{_amount(rival, terms)} for {whole}."
    )


def offers_to(shares: list[float], terms: Terms) -> str:
    if not terms.labels:
        return _these(shares[0])
    given = sorted(zip(shares, terms.spoken_names[1:], strict=True), reverse=True)
    each = [f"{printable(arm)} to {_these(share)}" for share, arm in given if share]
    return listed(each, "and") if len(each) <= 3 else f"{len(each)} offers to {_these(sum(shares))}"


def per_thousand(profit: Profit, terms: Terms) -> str:
    value, interval = with_interval(profit)
    low, high = (in_currency(end, terms.currency) for end in interval.split(" to "))
    return (
        f"{in_currency(value, terms.currency)} per 1,000 customers (95% interval {low} to {high})"
    )


def terms_of(outcome: str, lower_is_better: bool, terms: Terms) -> str:
    def price(amount: float | None) -> str:
        if amount is None:
            return "an amount that differs between customers"
        text = f"{amount:,.10g}"
        return in_currency(text + "0" * (text[-2:-1] == "."), terms.currency)

    names = map(printable, terms.spoken_names[1:]) if terms.labels else ["a contact"]
    costs = [f"{name} costs {price(cost)}" for name, cost in zip(names, terms.costs, strict=True)]
    control = f" ({printable(str(terms.labels[0]))})" if terms.labels else ""
    worth = f"one unit of {outcome!r}{' avoided' * lower_is_better} is worth {price(terms.value)}"
    text = f"Profit is over contacting no one{control}, if {listed([worth, *costs], 'and')}."
    budget, most = terms.limit or (None, None)
    if budget is not None:
        return f"{text} The budget for these rows is {price(round(budget, 2))}."
    return text if most is None else f"{text} At most {most:,} of these rows may be contacted."


def profit_verdict(result: Assessment, name: str) -> str:
    earnings = result.earnings[name]
    if not earnings.chosen.n_contacts:
        return "The list is empty."
    if result.verdict == "withheld":
        return "These profits rest on the same rows, so they may be wrong too."
    leads = {
        "contacting no one": earnings.chosen,
        "the best single offer" if result.by_arm else "contacting everyone": earnings.over_everyone,
        "a random list of equal cost": earnings.over_random,
    }
    answers = {rival: result._verdict_on(lead) for rival, lead in leads.items()}
    if _is_past_the_limit(earnings, result._terms):
        del answers[list(leads)[1]]
    parts = []
    if earnings.chosen.high < 0:
        parts.append("The list loses money.")
        del answers["contacting no one"]
    for answer, verb, word in (
        ("better", "beats", "and"),
        ("worse", "earns less than", "and"),
        ("unclear", "is not shown to beat", "or"),
    ):
        if rivals := [rival for rival, own in answers.items() if own == answer]:
            parts.append(f"Targeting {verb} {listed(rivals, word)}.")
    return " ".join(parts)


def profit_table(earnings: Earnings, terms: Terms) -> list[list[str]]:
    rival = f"{_best_arm(earnings, terms)} for all" if terms.n_treated > 1 else "everyone"
    return table_of_profits(
        {
            f"the list ({sum(earnings.shares):.1%} contacted)": earnings.chosen,
            **single_arms(earnings, terms),
            "a random list of equal cost": earnings.random,
            f"the list less {rival}": earnings.over_everyone,
            "the list less the random list": earnings.over_random,
        }
    )


def single_arms(earnings: Earnings, terms: Terms) -> dict[str, Profit]:
    if terms.n_treated == 1:
        return {"everyone": earnings.everyone}
    names = (f"{printable(name)} for all" for name in terms.spoken_names[1:])
    return dict(zip(names, earnings.single_arms, strict=True))


def table_of_profits(profits: dict[str, Profit]) -> list[list[str]]:
    body = [[label, *with_interval(profit)] for label, profit in profits.items()]
    return [["per 1,000 customers", "profit", "95% interval"], *body]


def likeness(audience: Audience) -> str:
    lead = "The list is close to" if audience.agreement >= 0.8 else "The list is only loosely like"
    share = _percent(audience.agreement)
    return f"{lead} this rule, which gives {share} of customers the same action."


def directions(result: Assessment, segments: Segments) -> str:
    sentences, column = [], printable(segments.column)
    for arm, contrast in zip(result._terms.spoken_names[1:], segments.contrasts, strict=True):
        what = printable(arm) if result._terms.labels else "Contact"
        answer = result._verdict_on(contrast.difference) if contrast else "unclear"
        if contrast and answer in ("better", "worse"):
            more, less = map(_label, contrast[:2] if answer == "better" else contrast[1::-1])
            sentences.append(f"{what} does more where {column} is {more} than where it is {less}.")
        elif answer == "unclear":
            sentences.append(f"{what} is not shown to work differently by {column}.")
    return " ".join(sentences)


def segment_table(result: Assessment, segments: Segments) -> list[list[str]]:
    arms = result._terms.spoken_names[1:] if result.by_arm else ["effect"]
    cells = [[printable(segments.column), "share", *["on list"] * bool(segments.listed), *arms]]
    for label, size in segments.sizes.items():
        on_list = [_percent(segments.listed[label])] if segments.listed else []
        effects = (
            "{} ({})".format(*with_interval(table[label])) if label in table.label else "too few"
            for table in segments.effects
        )
        cells.append([_label(label), _percent(size), *on_list, *effects])
    return cells


def _is_past_the_limit(earnings: Earnings, terms: Terms) -> bool:
    """Whether its best arm for everyone would be."""
    (budget, most), n_customers = terms.limit or (None, None), earnings.chosen.n_customers
    if budget is None:
        return most is not None and most < n_customers
    cost = terms.costs[earnings.single_arms.index(earnings.everyone)]
    return cost is None or budget < cost * n_customers


def _label(label: Any) -> str:
    return "missing" if label is None else printable(str(label))


def _best_arm(earnings: Earnings, terms: Terms) -> str:
    values = [own.value for own in earnings.single_arms]
    return printable(terms.spoken_names[1 + values.index(max(values))])


def _amount(profit: Profit, terms: Terms) -> str:
    return in_currency(with_interval(profit)[0], terms.currency)


def _these(share: float) -> str:
    return "everyone" if share > 1 - 1e-9 else f"these {_percent(share)}"


def _percent(share: float) -> str:
    """Never rounded to none or all."""
    if 0 < share < 0.005:
        return f"{100 * share:.1g}%"
    return f"{min(share, 0.999):.1%}" if 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"
