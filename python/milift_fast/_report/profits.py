"""What a list earns: the decision in a sentence, and the section with its figures."""

from collections.abc import Iterator, Mapping

from .._metrics import Limit, Profit, in_currency
from .._results import Estimate, aligned
from .assessment import Assessment
from .earnings import Earnings
from .ranking import subject, verdict
from .sections import Block, Cells, Figure, Paragraph, Picture, Section, Tiles
from .terms import Terms
from .verdicts import Judgement, judged
from .wording import PER, listed, percent, return_with_interval, with_interval

_MOST_BARS = 3


def decision(result: Assessment, name: str) -> str:
    """Whom to contact and what that earns, as one sentence."""
    if result.is_withheld:
        return verdict(result, name)
    earnings = result.earnings[name]
    terms = result.question.terms
    if not earnings.chosen.n_contacts:
        return "The list is empty: no contact is predicted to pay for itself within the limits."
    offer = _best_offer(earnings, terms)
    if (
        terms.limit == Limit()
        and _against_everyone(result, name).verdict == "worse"
        and judged(earnings.everyone, tries=terms.n_treated + len(result.earnings)).verdict
        == "better"
    ):
        return (
            f"{f'Send {offer} to' if terms.labels else 'Contact'} everyone: "
            f"a profit of {per_thousand(earnings.everyone, terms)}, "
            f"against {_amount(earnings.chosen, terms)} for the list of {subject(result, name)}."
        )
    if _is_everyone_past_the_limit(earnings, terms):
        rival = f"{_amount(earnings.random, terms)} for {terms.random_list}"
    else:
        everyone = f"sending {offer} to everyone" if terms.labels else "contacting everyone"
        rival = f"{_amount(earnings.everyone, terms)} for {everyone}"
    answer = judged(earnings.chosen, tries=len(result.earnings))
    advice = f"{'Send' if terms.labels else 'Contact'} {_offers_to(earnings.shares, terms)}"
    opening = advice if answer.verdict == "better" else _discouragement(answer)
    return f"{opening}: a profit of {per_thousand(earnings.chosen, terms)}, against {rival}."


def main_figures(result: Assessment, name: str) -> Iterator[Block]:
    """The list's profit, spend and return, and one chart of it beside its rivals."""
    earnings, terms = result.earnings[name], result.question.terms
    if result.is_withheld or not earnings.chosen.n_contacts:
        return
    tiles = tiles_of_list(earnings, terms, "List's profit")
    yield tiles
    _, (_, spend, _), (_, roi, of_roi) = tiles.tiles
    returned = f", and returns {roi} ({of_roi}) on each 1" if of_roi else ""
    yield Paragraph(f"The list spends {spend} per 1,000 customers{returned}.", text_only=True)
    singles = sorted(single_arms(earnings, terms).items(), key=lambda line: -line[1].value)
    bars = {
        "the list": earnings.chosen,
        **dict(singles[:_MOST_BARS]),
        "a random list": earnings.random,
    }
    yield Picture("profits", bars, "The list's profit, beside other ways to spend")
    if len(result.earnings) == 1:
        yield Paragraph(_profit_verdict(result, name))


def profit_tiles(
    title: str, profit: Estimate, spend: str, roi: Estimate | None, terms: Terms
) -> Tiles:
    """`spend` is per 1,000 customers, and already rounded."""
    amount, interval = with_interval(profit)
    return Tiles(
        [
            (title, in_currency(amount, terms.currency), interval),
            ("Spend", in_currency(spend, terms.currency), "per 1,000 customers"),
            ("Return on 1", *return_with_interval(roi)),
        ]
    )


def tiles_of_list(earnings: Earnings, terms: Terms, title: str) -> Tiles:
    spend = aligned([PER * earnings.spend], PER * earnings.chosen.se)[0]
    return profit_tiles(title, earnings.chosen, spend, earnings.roi, terms)


def profit_section(result: Assessment) -> Section:
    blocks: list[Block] = []
    if result.earnings:
        explanation = (
            "The list holds those whose predicted effect pays for the contact, within any limit. "
            "Its profit is measured on what happened to them in the experiment."
        )
        blocks.append(Paragraph(explanation, page_only=True))
    for name, earnings in result.earnings.items():
        blocks += [
            Paragraph(f"Profit of the list that {subject(result, name)} makes", "heading"),
            Cells(_profit_table(earnings, result.question.terms)),
        ]
        if len(result.earnings) > 1 or result.is_withheld or not earnings.chosen.n_contacts:
            blocks.append(Paragraph(_profit_verdict(result, name)))
    blocks += _curves(result)
    data = {
        "profit_per_customer": {name: each.to_dict() for name, each in result.earnings.items()},
        "offers": {name: each.offers_to_dict() for name, each in result.earnings.items()},
    }
    return Section("How sure we are", blocks, data, list(profit_figures(result.earnings)))


def profit_figures(earnings: Mapping[str, Earnings]) -> Iterator[Figure]:
    for name, each in earnings.items():
        for which, profit in each.figures.items():
            yield Figure(name, f"profit_{which}", profit)


def profit_cautions(result: Assessment, said: list[str]) -> Iterator[str]:
    """The notes on the main profits, other than those that were `said` of the ranking."""
    rival = "the best single offer" if result.by_arm else "everyone"
    for name, earnings in result.earnings.items():
        whose = f"the list of {name!r}" if result.differences else "the list"
        figures = {
            f"the profit of {whose}": earnings.chosen,
            f"{whose} less {rival}": earnings.over_everyone,
        }
        for title, profit in figures.items():
            yield from (f"for {title}, {note}" for note in profit.notes if note not in said)


def per_thousand(profit: Estimate, terms: Terms) -> str:
    value, interval = with_interval(profit)
    low, high = (in_currency(end, terms.currency) for end in interval.split(" to "))
    return (
        f"{in_currency(value, terms.currency)} per 1,000 customers (95% interval {low} to {high})"
    )


def single_arms(earnings: Earnings, terms: Terms) -> dict[str, Profit]:
    """The profit of giving everyone each arm, by its line in a table."""
    if terms.n_treated == 1:
        return {"everyone": earnings.everyone}
    lines = (f"{offer} for all" for offer in terms.offers)
    return dict(zip(lines, earnings.single_arms, strict=True))


def table_of_profits(profits: dict[str, Profit]) -> list[list[str]]:
    body = [[line, *with_interval(profit)] for line, profit in profits.items()]
    return [["per 1,000 customers", "profit", "95% interval"], *body]


def _discouragement(answer: Judgement) -> str:
    """Of a list that is not shown to pay."""
    if answer.verdict == "worse":
        return "Do not use this list, which loses money"
    if answer.doubt:
        earns = "pay" if answer.leaning == "better" else "lose money"
        return f"This list seems to {earns}, {answer.doubt}"
    return "This list is not shown to pay"


def _against_everyone(result: Assessment, name: str) -> Judgement:
    """The best single offer is picked on these rows, which can only favour it."""
    lead = result.earnings[name].over_everyone
    return judged(lead, tries=result.n_tries if lead.value < 0 else len(result.earnings))


def _profit_table(earnings: Earnings, terms: Terms) -> list[list[str]]:
    rival = f"{_best_offer(earnings, terms)} for all" if terms.n_treated > 1 else "everyone"
    return table_of_profits(
        {
            f"the list ({sum(earnings.shares):.1%} contacted)": earnings.chosen,
            **single_arms(earnings, terms),
            terms.random_list: earnings.random,
            f"the list less {rival}": earnings.over_everyone,
            "the list less the random list": earnings.over_random,
        }
        | (
            {"the list less the old model's": earnings.over_previous}
            if earnings.over_previous
            else {}
        )
    )


def _profit_verdict(result: Assessment, name: str) -> str:
    earnings = result.earnings[name]
    if not earnings.chosen.n_contacts:
        return "The list is empty."
    if result.is_withheld:
        return "These profits rest on the same rows, so they may be wrong too."
    sentences = []
    answers = {}
    n_lists = len(result.earnings)
    against_no_one = judged(earnings.chosen, tries=n_lists)
    if against_no_one.verdict == "worse":
        sentences.append("The list loses money.")
    else:
        answers["contacting no one"] = against_no_one
    if not _is_everyone_past_the_limit(earnings, result.question.terms):
        everyone = "the best single offer" if result.by_arm else "contacting everyone"
        answers[everyone] = _against_everyone(result, name)
    answers[result.question.terms.random_list] = judged(earnings.over_random, tries=n_lists)
    if earnings.over_previous:
        answers["the old model's list"] = judged(earnings.over_previous, tries=n_lists)
    for answer in sorted(set(answers.values()), key=_clearest_first):
        rivals = [rival for rival, of_rival in answers.items() if of_rival == answer]
        sentences.append(_targeting_against(rivals, answer))
    return " ".join(sentences)


def _clearest_first(answer: Judgement) -> tuple[bool, bool, str, str]:
    return answer.leaning == "unclear", answer.verdict == "unclear", answer.leaning, answer.doubt


def _targeting_against(rivals: list[str], answer: Judgement) -> str:
    if answer.leaning == "unclear":
        return f"Targeting is not shown to beat {listed(rivals, 'or')}."
    is_ahead = answer.leaning == "better"
    if answer.doubt:
        verb = "beat" if is_ahead else "earn less than"
        return f"Targeting seems to {verb} {listed(rivals, 'and')}, {answer.doubt}."
    return f"Targeting {'beats' if is_ahead else 'earns less than'} {listed(rivals, 'and')}."


def _curves(result: Assessment) -> Iterator[Block]:
    if result.accounts and result.accounts.frontier:
        yield Paragraph("Extra revenue against extra cost, as the budget grows.", page_only=True)
        yield Picture("frontier", result.accounts.frontier, "Extra revenue against extra cost")
    elif result.by_arm and result.leader in result.curves:
        yield Paragraph(
            "Profit as the budget grows, beside each offer alone. A curve's peak is partly luck. "
            "Of a large file, the curves are drawn from a sample.",
            page_only=True,
        )
        yield Picture("gain_curve", result.curves[result.leader], "Profit by the budget")
    elif result.curves:
        yield Paragraph(
            "Profit as the list grows. A curve's peak is partly luck, so the dot shows what "
            "picking the best size earns on other rows.",
            page_only=True,
        )
        yield Picture("profit_curves", result.curves, "Profit by the share contacted")


def _offers_to(shares: list[float], terms: Terms) -> str:
    if not terms.labels:
        return _these(shares[0])
    given = sorted(zip(shares, terms.offers, strict=True), reverse=True)
    each = [f"{offer} to {_these(share)}" for share, offer in given if share]
    return listed(each, "and") if len(each) <= 3 else f"{len(each)} offers to {_these(sum(shares))}"


def _these(share: float) -> str:
    return "everyone" if share > 1 - 1e-9 else f"these {percent(share)}"


def _best_arm(earnings: Earnings) -> int:
    """Of the treated arms, from 0, the one that earns most if everyone gets it."""
    values = [profit.value for profit in earnings.single_arms]
    return values.index(max(values))


def _best_offer(earnings: Earnings, terms: Terms) -> str:
    return terms.offers[_best_arm(earnings)]


def _is_everyone_past_the_limit(earnings: Earnings, terms: Terms) -> bool:
    limit = terms.limit or Limit()
    if not limit.is_simple:
        return True
    budget, max_contacts = limit[:2]
    n_customers = earnings.chosen.n_customers
    if budget is None:
        return max_contacts is not None and max_contacts < n_customers
    cost = terms.costs[_best_arm(earnings)]
    return cost is None or bool(terms.paid) or budget < cost * n_customers


def _amount(profit: Profit, terms: Terms) -> str:
    return in_currency(with_interval(profit)[0], terms.currency)
