"""What a result from data that nobody randomised must state."""

from typing import TYPE_CHECKING, Any, NamedTuple

from .._checks import OBSERVED
from .._results import Estimate
from .sections import Paragraph, Picture, Section
from .wording import capitalised

if TYPE_CHECKING:
    from ..effects import Effects, Overlap, Sensitivity

_TITLE = "Can the arms be compared?"


class Observed(NamedTuple):
    overlap: "Overlap"
    sensitivity: "Sensitivity"
    arm: Any  # if there are several
    ate: dict[Any, Estimate]  # of every arm, by its label

    @classmethod
    def of(cls, effects: "Effects") -> "Observed":
        """Of the arm whose effect is easiest to explain away, if there are several."""
        arms = {label: effects.arm(label) for label in effects.arms}
        ate = {label: arm.plain_ate() for label, arm in arms.items()}
        each = (
            cls(arm.overlap(), arm.sensitivity(), label if len(arms) > 1 else None, ate)
            for label, arm in arms.items()
        )
        return min(each, key=lambda observed: observed.sensitivity.robustness_value)


def observed_section(observed: Observed | None) -> Section:
    """The assumption, the overlap and the robustness value. A randomised test has no blocks."""
    if not observed:
        return Section(_TITLE, [], {"observational": None})
    overlap, sensitivity, arm, _ = observed
    texts = [*overlap.notes, sensitivity.sentence]
    if arm is not None:
        texts.insert(0, f"the weakest case is {arm!r} against the control alone")
    blocks = [
        Paragraph(f"{capitalised(OBSERVED.message)}.", "caution"),
        Paragraph(" ".join(f"{capitalised(text)}." for text in texts)),
        Picture("overlap", overlap, "The chance of treatment in each arm"),
        Paragraph(
            "Weighting should bring each feature's difference between the arms into the grey band.",
            page_only=True,
        ),
        Picture("balance", overlap, "Each feature's difference between the arms"),
    ]
    data = {
        "assumption": OBSERVED.message,
        "overlap": overlap.to_dict(),
        "sensitivity": sensitivity.to_dict(),
    }
    return Section(_TITLE, blocks, {"observational": data})
