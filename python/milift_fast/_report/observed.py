"""What a result from data that nobody randomised must state."""

from typing import TYPE_CHECKING, Any, NamedTuple

from .._checks import OBSERVED

if TYPE_CHECKING:
    from ..effects import Effects, Overlap, Sensitivity


class Observed(NamedTuple):
    overlap: "Overlap"
    sensitivity: "Sensitivity"
    arm: Any = None  # if there are several

    @classmethod
    def of(cls, effects: "Effects") -> "Observed":
        """Of the arm whose effect is easiest to explain away, if there are several."""
        labels = effects.arms if effects.arms[1:] else [None]
        pairs = zip(map(effects.arm, effects.arms), labels, strict=True)
        each = [cls(own.overlap(), own.sensitivity(), label) for own, label in pairs]
        return min(each, key=lambda own: own.sensitivity.robustness_value)

    @property
    def sentences(self) -> list[str]:
        which = (
            []
            if self.arm is None
            else [f"the weakest case is {self.arm!r} against the control alone"]
        )
        texts = OBSERVED.message, *which, *self.overlap.notes, self.sensitivity.sentence
        return [f"{text[0].upper()}{text[1:]}." for text in texts]

    def to_dict(self) -> dict[str, Any]:
        parts = {"overlap": self.overlap.to_dict(), "sensitivity": self.sensitivity.to_dict()}
        return {"assumption": OBSERVED.message, **parts}
