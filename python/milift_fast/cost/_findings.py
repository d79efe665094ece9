"""The checks of a past mailing: columns from after it, and gifts that outweigh all others."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import spearmanr

from .._checks import Context, Finding, Target, checked_rows, feature_findings, sampled_rows
from .._data import Numbers, Table
from .._inputs import Array
from .._results import Floats
from ._responses import Responses

_MIN_RESPONDERS = 30
# Among responders. A donor's last gift is seldom closer to the next than 0.9, or equal in half.
_LEAKY_CORRELATION = 0.98
_LEAKY_SHARE_EQUAL = 0.9
_MOST_DOMINANT_ROWS = 5
_ERRORS = 4.0  # fewer would often blame the largest of a few hundred log-normal gifts
_SERIOUS_SHIFT = 0.1


def column_findings(table: Table, responses: Responses, context: Context) -> list[Finding]:
    """The findings of unusable columns, and of leaks of who responded or of how much."""
    counted = np.flatnonzero(responses.weight)
    sample = counted[sampled_rows(len(counted), checked_rows(len(table.names)))]
    target = Target(responses.responded[sample] == 1, "did not respond", "responded")
    found = feature_findings(table.take(sample), [target], context)
    leaks = (finding.column for finding in found if finding.kind == "leak")
    exempt = {*context.keep, *context.features, *leaks}
    responders = counted[responses.responded[counted] == 1]
    for name in table.names:
        column = table.column(name, responders)
        if name in exempt or not isinstance(column, Numbers):
            continue
        if evidence := _amount_evidence(column.values, responses.amount[responders]):
            message = (
                f"{name!r} looks as if it was recorded after the mailing: {evidence}. Leave it "
                "out, unless it was known beforehand"
            )
            found.append(Finding("leak", name, message, is_serious=True))
    return found


def _amount_evidence(values: Array, amounts: Floats) -> str | None:
    is_filled = np.isfinite(values)
    values = values[is_filled]
    amounts = amounts[is_filled]
    if len(values) < _MIN_RESPONDERS or not np.ptp(values):
        return None
    # Where nearly all give one amount, any column that holds the price would match.
    if np.unique(amounts, return_counts=True)[1].max() >= _LEAKY_SHARE_EQUAL * len(amounts):
        return None
    if (share := np.isclose(values, amounts, rtol=1e-4).mean()) >= _LEAKY_SHARE_EQUAL:
        return f"it equals the amount for {share:.0%} of responders"
    if abs(correlation := spearmanr(values, amounts).statistic) >= _LEAKY_CORRELATION:
        return f"its rank correlation with the responders' amounts is {correlation:.3f}"
    return None


def dominant_gift_findings(responses: Responses) -> Iterator[Finding]:
    """A finding if up to five rows each move the revenue per contact by over four errors."""
    _, amount, weight = responses
    if np.count_nonzero(amount) < _MIN_RESPONDERS / 3 + _MOST_DOMINANT_ROWS:
        return
    revenue = np.average(amount, weights=weight)
    order = np.argsort(-weight * np.abs(amount - revenue), kind="stable")
    for count in range(1, _MOST_DOMINANT_ROWS + 1):
        rest = order[count:]
        without = np.average(amount[rest], weights=weight[rest])
        error = np.linalg.norm(weight[rest] * (amount[rest] - without)) / weight[rest].sum()
        least = order[count - 1]
        if weight[least] * abs(amount[least] - without) <= _ERRORS * error * weight.sum():
            continue
        shift = abs(revenue - without)
        largest = order[0]
        cause = f"the amount is {amount[largest]:,.10g}; correct it, or clip the amounts"
        if weight[largest] > 10 * np.median(weight):
            cause = f"the weight is {weight[largest]:,.10g}; correct it, or clip the weights"
        rows = "one row decides" if count == 1 else f"{count} rows decide"
        message = (
            f"{rows} the revenue per contact, which is {revenue:,.4g} with "
            f"{'it' if count == 1 else 'them'} and {without:,.4g} without. In the "
            f"{'row' if count == 1 else 'largest'}, {cause}"
        )
        is_serious = bool(shift > _SERIOUS_SHIFT * abs(without))
        yield Finding("dominant_rows", "amount", message, is_serious)
        return
