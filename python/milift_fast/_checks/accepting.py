"""Stops a list or a rule that a serious finding may have made harmful."""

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
