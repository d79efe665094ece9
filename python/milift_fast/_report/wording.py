"""Small pieces of sentences. Figures are per 1,000 customers."""

import math

from .._results import Estimate, aligned

PER = 1000  # customers


def with_interval(estimate: Estimate, scale: float = PER) -> tuple[str, str]:
    """The value and its interval, to the digits that its error supports."""
    ends = sorted(scale * end for end in (estimate.low, estimate.value, estimate.high))
    low, value, high = aligned(ends, abs(scale) * estimate.se)
    return value, f"{low} to {high}"


def percent(share: float) -> str:
    """Never rounded to none or all."""
    if 0 < share < 0.005:
        return f"{100 * share:.1g}%"
    return f"{min(share, 0.999):.1%}" if 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"


def listed(items: list[str], conjunction: str) -> str:
    return f"{', '.join(items[:-1])} {conjunction} {items[-1]}" if items[1:] else items[0]


def capitalised(text: str) -> str:
    return text[0].upper() + text[1:]


def return_with_interval(ratio: Estimate | None) -> tuple[str, str]:
    """A ratio and its interval, which may have no ends."""
    if ratio is None or math.isnan(ratio.value):
        return "no cost", ""
    ends = "unbounded" if math.isinf(ratio.high) else f"{ratio.low:z.2f} to {ratio.high:z.2f}"
    return f"{ratio.value:z.2f}", ends


def as_return(ratio: Estimate) -> str:
    value, interval = return_with_interval(ratio)
    return f"{value} ({interval})" if interval else value
