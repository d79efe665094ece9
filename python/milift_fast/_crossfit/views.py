"""Which form of the table a user's model reads."""

from typing import Any

from .._data import LabelCoding
from .._models import Inputs, View
from .models import holds_a_pipeline

_CATEGORY_SETTINGS = "categorical_features", "categorical_feature", "cat_features"
_SETTINGS_BY_COLUMN = *_CATEGORY_SETTINGS, "monotonic_cst", "monotone_constraints"


def view_for(model: Any, inputs: Inputs) -> View:
    if holds_a_pipeline(model):
        return inputs.frame_view
    while hasattr(model, "cv") and hasattr(model, "estimator"):  # a search or a calibration
        model = model.estimator
    settings = model.get_params() if hasattr(model, "get_params") else {}
    if any(_names_columns(settings.get(name)) for name in _SETTINGS_BY_COLUMN):
        return "categories"
    codings = inputs.encoder.codings
    counts = [len(coding.categories) for coding in codings if isinstance(coding, LabelCoding)]
    if counts and _reads_categories(model, settings, max(counts)):
        return "categories"
    return "numbers"


def _names_columns(setting: Any) -> bool:
    if isinstance(setting, str) or not hasattr(setting, "__iter__"):
        return False
    return any(isinstance(item, str) for item in setting)


def _reads_categories(model: Any, settings: dict[str, Any], n_categories: int) -> bool:
    if any(kind.__module__.startswith("lightgbm") for kind in type(model).__mro__):
        return True
    if n_categories > (settings.get("max_bins") or n_categories):
        return False
    is_set = any(settings.get(name) is not None for name in _CATEGORY_SETTINGS)
    return is_set or bool(settings.get("enable_categorical"))
