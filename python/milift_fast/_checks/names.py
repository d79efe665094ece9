"""What messages call an experiment's columns."""

from typing import Any, NamedTuple


class Names(NamedTuple):
    outcome: str = "y"
    treatment: str = "treatment"
    weighting: str = "its weight or propensity"

    @classmethod
    def of(cls, y: Any, treatment: Any) -> "Names":
        """The names of series, where they have one."""
        found = (getattr(column, "name", None) for column in (y, treatment))
        pairs = zip(found, cls(), strict=False)
        return cls(*(name if name and isinstance(name, str) else plain for name, plain in pairs))
