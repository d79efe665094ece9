"""What a check returns."""

import dataclasses
import html
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

# The kinds of column that the commands leave out, and what each is.
UNUSABLE = {
    "constant": "constant",
    "identifier": "an identifier",
    "free_text": "text that hardly ever repeats",
}
# The kinds that can be serious, and so can be accepted by name.
SERIOUS_KINDS = (
    "assignment",
    "baseline",
    "dominant_rows",
    "drift",
    "groups",
    "leak",
    "missing_outcomes",
    "overlap",
    "randomisation",
    "repeated_rows",
    "sample_ratio",
    "training_rows",
    "uneven_shares",
)


@dataclass(frozen=True)
class Finding:
    """One thing that a check noticed.

    Attributes:
        kind: A fixed word for programs to test, such as `"leak"`. The manual lists them.
        column: The column that it is about, if there is one.
        message: What was seen, and what to do. Its wording may change between releases.
        is_serious: Whether it can make a result wrong, and so withholds a report's verdict.
    """

    __module__ = "milift_fast"

    kind: str
    column: str | None
    message: str
    is_serious: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "is_serious", bool(self.is_serious))  # JSON refuses NumPy's

    def to_dict(self) -> dict[str, Any]:
        """The four fields."""
        return dataclasses.asdict(self)

    @property
    def is_warning(self) -> bool:
        """Whether it may bear on a result. Other findings are notes."""
        return self.kind not in (*UNUSABLE, "grouped", "observational")

    def __str__(self) -> str:
        return f"{'Warning' if self.is_warning else 'Note'}: {self.message}."


class Findings(tuple[Finding, ...]):
    """A sequence of `Finding`, which prints a line for each. It is empty if all is well."""

    __module__ = "milift_fast"

    def to_dict(self) -> dict[str, Any]:
        """A list for each field of `Finding`."""
        names = (field.name for field in dataclasses.fields(Finding))
        return {name: [getattr(finding, name) for finding in self] for name in names}

    def to_frame(self) -> "pd.DataFrame":
        """A pandas data frame, with a row for each finding."""
        import pandas as pd

        return pd.DataFrame(self.to_dict())

    def __repr__(self) -> str:
        return "\n".join(map(str, self)) or "No findings."

    def _repr_html_(self) -> str:
        return "".join(f"<p>{html.escape(line)}</p>" for line in repr(self).splitlines())


OBSERVED = Finding(
    "observational",
    None,
    "nobody randomised, so this holds only if the features include all that affected both who was "
    "treated and the outcome",
)
