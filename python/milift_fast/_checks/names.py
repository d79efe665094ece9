"""What messages call an experiment's columns."""

from typing import Any, NamedTuple


class Names(NamedTuple):
    outcome: str = "y"
    treatment: str = "treatment"
    weighting: str = "its weight or propensity"

    @classmethod
    def of(cls, y: Any, treatment: Any) -> "Names":
        """The names of two series, or the defaults where they have none."""
        default = cls()
        return cls(_name_of(y, default.outcome), _name_of(treatment, default.treatment))


def _name_of(column: Any, default: str) -> str:
    name = getattr(column, "name", None)
    return name if isinstance(name, str) and name else default
