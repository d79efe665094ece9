"""The report on a campaign that was sent."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .._metrics import in_currency
from .._results import Estimate, aligned
from .profits import per_thousand, profit_tiles
from .report import Background, Report
from .sections import Block, Cells, Figure, Paragraph, Picture, Section
from .terms import Terms
from .verdicts import judged, withheld
from .wording import PER, as_return, listed, percent, with_interval

_METHOD = (
    "Each customer is weighted by one over the logged chance of the arm that they were in, with no "
    "clipping. An interval holds the true value in about 19 of 20 such campaigns."
)


@dataclass(frozen=True, kw_only=True)
class Campaign:
    """Per customer of the log, contacted or not, and against no campaign.

    Attributes:
        over_everyone: By arm, the profit less that of giving it to all; `None` if some customers
            had no chance of it.
        forecast: The effect on the outcome that the model predicted for its list, if it was logged.
        of_list: That effect, as measured.
    """

    profit: Estimate
    revenue: Estimate
    cost: Estimate
    roi: Estimate
    share_contacted: float
    n_customers: float
    over_everyone: dict[Any, Estimate | None]
    guardrails: dict[str, Estimate]
    forecast: float | None
    of_list: Estimate | None

    @property
    def is_stale(self) -> bool | None:
        """Whether the list clearly did less than was forecast; `None` if nothing was."""
        if self.of_list is None or self.forecast is None:
            return None
        return self.of_list.high < self.forecast

    def figures(self) -> dict[str, Estimate]:
        every = {name: each for name, each in vars(self).items() if isinstance(each, Estimate)}
        every |= {f"over_{arm}_for_all": each for arm, each in self.over_everyone.items() if each}
        return every | {f"effect_on_{name}": each for name, each in self.guardrails.items()}


def campaign_report(
    campaign: Campaign, terms: Terms, lower_is_better: bool, background: Background
) -> Report:
    answer = judged(campaign.profit, background.findings)
    opening = {
        "better": "The campaign made a profit",
        "worse": "The campaign lost money",
        "unclear": "The campaign is not shown to have made a profit",
    }
    if campaign.profit.low > 0 or campaign.profit.high < 0:
        seems = "made a profit" if campaign.profit.low > 0 else "lost money"
        opening["unclear"] = f"The campaign seems to have {seems}, but that could be luck"
    if answer.verdict == "withheld":
        headline = withheld("the campaign", background.findings)
    else:
        headline = f"{opening[answer.verdict]}: {per_thousand(campaign.profit, terms)}."
    total, interval = with_interval(campaign.profit, campaign.n_customers)
    bars = {"against no campaign": campaign.profit} | _over_everyone(campaign, terms)
    spend, _ = with_interval(campaign.cost)
    blocks = [
        Paragraph(headline, "headline"),
        profit_tiles("Profit", campaign.profit, spend, campaign.roi, terms),
        Paragraph(
            f"It contacted {percent(campaign.share_contacted)} of the customers. Its profit in "
            f"total is {in_currency(total, terms.currency)} ({interval}), and its return on each 1 "
            f"spent {as_return(campaign.roi)}."
        ),
        *_findings(campaign, terms, background.outcome),
        Picture("profits", bars, "The campaign's profit against each alternative"),
    ]
    lines = {"extra revenue": campaign.revenue, "extra cost": campaign.cost}
    lines |= {f"profit {rival}": each for rival, each in bars.items()}
    lines |= {f"extra {name}": each for name, each in campaign.guardrails.items()}
    table = [[line, *with_interval(each)] for line, each in lines.items()]
    details = [
        Cells([["per 1,000 customers", "measured", "95% interval"], *table]),
        Paragraph(terms.described(background.outcome, lower_is_better)),
    ]
    figures = campaign.figures()
    data: dict[str, Any] = {name: each.to_dict() for name, each in figures.items()}
    data |= {"forecast": campaign.forecast, "is_stale": campaign.is_stale}
    rows = [Figure("campaign", name, each) for name, each in figures.items()]
    return Report(
        title="Campaign result",
        background=background,
        sections=[
            Section("", blocks, {"campaign": data, "verdict": answer.verdict}, rows),
            Section("The figures", details, is_open=False),
        ],
        method=_METHOD,
        verdict=answer.verdict,
        campaign=campaign,
    )


def _over_everyone(campaign: Campaign, terms: Terms) -> dict[str, Estimate]:
    pairs = zip(_rivals(terms), campaign.over_everyone.values(), strict=True)
    return {f"against {rival}": lead for rival, lead in pairs if lead}


def _rivals(terms: Terms) -> list[str]:
    return [f"{offer} for all" for offer in terms.offers] if terms.labels else ["contacting all"]


def _findings(campaign: Campaign, terms: Terms, outcome: str) -> Iterator[Block]:
    if campaign.of_list and campaign.forecast is not None:
        value, interval = with_interval(campaign.of_list)
        (forecast,) = aligned([PER * campaign.forecast], PER * campaign.of_list.se)
        state = "The model has gone stale, so fit it again"
        yield Paragraph(
            f"{state if campaign.is_stale else 'The model is not shown to be stale'}: it forecast "
            f"an effect of {forecast} on its outcome per 1,000 customers, and its list's effect on "
            f"{outcome!r} was {value} ({interval})."
        )
    pairs = zip(_rivals(terms), campaign.over_everyone.values(), strict=True)
    if unsupported := [rival for rival, lead in pairs if not lead]:
        yield Paragraph(
            f"It cannot be compared with {listed(unsupported, 'or')}, which some customers had no "
            "chance of. To learn that, explore."
        )
