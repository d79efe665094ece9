"""Stops a fit, a list or a rule that a serious finding would make harmful."""

from collections.abc import Collection, Iterable

from .._inputs import require_choice
from .._messages import option
from .finding import SERIOUS_KINDS, Finding


def accepted_kinds(accept: str | Iterable[str]) -> frozenset[str]:
    """The kinds of finding that a user names in `accept`, once they are known to exist."""
    kinds = frozenset([accept] if isinstance(accept, str) else accept)
    for kind in kinds:
        require_choice(option("accept").removesuffix("="), kind, SERIOUS_KINDS)
    return kinds


def require_accepted(findings: Iterable[Finding], accepted: Collection[str], what: str) -> None:
    """Raises if a serious finding's kind is not accepted. `what` is the output, as "list"."""
    standing = [found for found in findings if found.is_serious and found.kind not in accepted]
    if not standing:
        return
    evidence = "".join(f"\n  {finding.message}." for finding in standing)
    kinds = sorted({*accepted, *(finding.kind for finding in standing)})
    raise ValueError(
        f"no {what} is made, since it could do harm:{evidence}\n"
        f"Mend that first; or, if you know that all is well, go on with {option('accept', kinds)}"
    )


def refuse_leaks(findings: Iterable[Finding], *, can_ignore: bool = False) -> None:
    """Raises if a feature would give the result away, or looks like the true treatment.

    `can_ignore` says that the caller has the options `ignore` and `features`.
    """
    findings = list(findings)
    for finding in findings:
        if finding.kind == "assignment":
            raise ValueError(finding.message)
    if not (leaks := [finding for finding in findings if finding.kind == "leak"]):
        return
    evidence = "".join(f"\n  {leak.message}." for leak in leaks)
    columns = [leak.column for leak in leaks]
    remedy = f"Leave them out with {option('ignore', columns)}" if can_ignore else "Drop them."
    keep = f"{option('keep')} or {option('features')}" if can_ignore else option("keep")
    raise ValueError(
        f"these columns would give the result away:{evidence}\n{remedy}\n"
        f"If one was known beforehand, name it in {keep}."
    )
