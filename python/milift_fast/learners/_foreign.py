"""The learners' way to the adapter of other libraries' uplift models."""

from .._crossfit import foreign_effects, ignored_design, require_uplift_model

__all__ = ["foreign_effects", "ignored_design", "require_uplift_model"]
