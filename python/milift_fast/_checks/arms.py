"""Findings that the arms were not drawn with the chances that the design gives."""

import re
from collections.abc import Iterator

from .._data import Rows, Table
from .._messages import option
from .assignment import assignment_finding
from .columns import unusable_column
from .context import Context
from .finding import Finding
from .groups import independent_rows
from .imbalance import Imbalance, imbalances
from .leaks import has_extreme_chances, leak_evidence, targets_of
from .randomisation import predictability_of_arm, telling_columns

# Between the highest and the lowest treated share among a column's values.
_MIN_GAP = 0.1
_SERIOUS_GAP = 0.2
_STRATUM_NAME = re.compile("wave|block|strat|batch|cohort|region", re.I)
_IF_BY_DESIGN = (
    "If the chance of treatment differed by design, name the blocks in --strata or strata=, or "
    "give it in --propensity or propensity=; if nobody randomised, use --observational or "
    "propensity='estimate'"
)


def assignment_findings(table: Table, rows: Rows, context: Context) -> list[Finding]:
    """A finding for each column that looks like the true treatment."""
    if has_extreme_chances(rows) or not table.names:
        return []
    table, rows = _independent_part(table, rows)
    names = (name for name in table.names if name not in {*context.keep, *context.features})
    each = (assignment_finding(name, table.column(name), rows, context.names) for name in names)
    return list(filter(None, each))


def randomisation_findings(
    table: Table, rows: Rows, context: Context, what: str = "features"
) -> Iterator[Finding]:
    """At most one finding, if `table`, all of which came before the campaign, predicts the arm."""
    if not table.names:
        return
    table, rows = _independent_part(table, rows)
    if evidence := _predictability(table, rows, context) or _bias(table, rows, context):
        treatment = context.names.treatment
        beyond = ", beyond the chances that were given" if rows.chances_vary else ""
        message = (
            f"the {what} predict who was treated, in {treatment!r}{beyond} ({evidence}), so the "
            f"randomisation looks broken and effects may be biased. {_IF_BY_DESIGN}"
        )
        yield Finding("randomisation", treatment, message, is_serious=True)


def uneven_share_findings(table: Table, rows: Rows, context: Context) -> Iterator[Finding]:
    """At most one finding, for a column by which the arms' shares differ.

    These columns may have been recorded after the campaign, and so differ with good reason.
    """
    if not table.names:
        return
    table, rows = _independent_part(table, rows)
    found = []
    for imbalance in _imbalances(table, rows, context):
        name = imbalance.name
        if imbalance.gap <= _MIN_GAP and not imbalance.moves_the_result:
            continue
        column = table.column(name)
        is_stratum = bool(_STRATUM_NAME.search(name))
        leaks = (leak_evidence(column, target) for target in targets_of(rows, context.names))
        if not is_stratum and any(leaks):
            continue
        # A file that was sorted by arm and then numbered is sound.
        if any(unusable_column(name, column, context.n_rows)):
            continue
        message = (
            f"{_shares_in_words(imbalance)}, so effects may be biased. {_IF_BY_DESIGN}. If the "
            "column was recorded after the campaign, all is well"
        )
        is_excused = name in context.ignored and not is_stratum
        if not is_excused:
            message += f"; name it in {option('keep' if is_stratum else 'ignore')}"
        matters = imbalance.moves_the_result or imbalance.gap > _SERIOUS_GAP
        found.append(Finding("uneven_shares", name, message, matters and not is_excused))
    if found:
        yield max(found, key=lambda finding: finding.is_serious)


def _predictability(table: Table, rows: Rows, context: Context) -> str | None:
    for arm in () if rows.chances_vary else range(1, rows.n_arms):
        in_pair, pair = rows.pair(arm)
        features = table if isinstance(in_pair, slice) else table.take(in_pair)
        if auc := predictability_of_arm(features, pair, quick=context.quick):
            return f"AUC {auc:.2f} from {telling_columns(features, pair)}, where chance gives 0.50"
    return None


def _bias(table: Table, rows: Rows, context: Context) -> str | None:
    found = (each for each in _imbalances(table, rows, context) if each.moves_the_result)
    return next(map(_shares_in_words, found), None)


def _imbalances(table: Table, rows: Rows, context: Context) -> list[Imbalance]:
    return imbalances(table, rows, context.whole if rows.groups is None else None)


def _shares_in_words(imbalance: Imbalance) -> str:
    digits = 0 if imbalance.gap > 0.03 else 1
    return (
        f"the treated share runs from {imbalance.lowest_share:.{digits}%} to "
        f"{imbalance.highest_share:.{digits}%} with {imbalance.name!r}"
    )


def _independent_part(table: Table, rows: Rows) -> tuple[Table, Rows]:
    if rows.groups is None:
        return table, rows
    independent = independent_rows(rows)
    return table.take(independent), rows.take(independent)
