"""What an analyst should know of a file before a model is fitted on it."""

from .columns import unusable_reason
from .leaks import leak_evidence
from .randomisation import predictability_of_arm

__all__ = ["leak_evidence", "predictability_of_arm", "unusable_reason"]
