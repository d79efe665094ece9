"""What a result from data that nobody randomised must state."""

from typing import TYPE_CHECKING, Any, NamedTuple

from .._checks import OBSERVED

if TYPE_CHECKING:
    from ..effects import Effects, Overlap, Sensitivity


class Observed(NamedTuple):
    overlap: "Overlap"
    sensitivity: "Sensitivity"

    @classmethod
    def of(cls, effects: "Effects") -> "Observed":
        """Of the arm whose effect is easiest to explain away, if there are several."""
        each = [cls(own.overlap(), own.sensitivity()) for own in map(effects.arm, effects.arms)]
        return min(each, key=lambda own: own.sensitivity.robustness_value)

    @property
    def sentences(self) -> list[str]:
        texts = OBSERVED.message, *self.overlap.notes, self.sensitivity._sentence
        return [f"{text[0].upper()}{text[1:]}." for text in texts]

    def to_dict(self) -> dict[str, Any]:
        parts = {"overlap": self.overlap.to_dict(), "sensitivity": self.sensitivity.to_dict()}
        return {"assumption": OBSERVED.message, **parts}
