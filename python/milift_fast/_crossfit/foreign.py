"""Fits an uplift model of another library: scikit-uplift's, causalml's, EconML's or a user's."""

import copy
import inspect
from typing import Any

import numpy as np

from .. import _inputs
from .._data import Encoder, Rows
from .._models import Formula, Inputs, UserObject, View, category_columns
from .means import require_means
from .models import holds_a_pipeline, with_unit_weights

_LIBRARIES = "causalml", "econml", "sklift"
# Those whose order of arguments and shape of answer are known.
_KNOWN_MODULES = (
    "causalml.inference.meta",
    "causalml.inference.tree",
    "econml.dml",
    "econml.dr",
    "econml.metalearners",
    "econml.orf",
    "sklift.models",
)
_TREATMENT_NAMES = "treatment", "t", "T"


def foreign_effects(who: str, learner: Any, inputs: Inputs, rows: Rows, seed: int) -> list[Formula]:
    """Each treated arm's effect. One that has no `control` knows two arms, and gets each pair."""
    learner = for_numbered_arms(learner, rows)
    rows = with_unit_weights(rows)
    view = _view(learner, inputs.frame_view)
    if hasattr(learner, "control"):
        experiments = [(inputs.view(view), rows)]
    else:
        pairs = (rows.pair(arm) for arm in range(1, rows.n_arms))
        numbers = np.arange(rows.n_rows)
        experiments = [(inputs.view(view, numbers[in_pair]), pair) for in_pair, pair in pairs]
    effects = []
    for x, its_rows in experiments:
        if library_of(learner):
            _require_sound(learner, x, its_rows)
        fitted = _fitted(learner, x, its_rows, seed)
        effects += effects_of_fitted(who, fitted, inputs.encoder, view, its_rows.n_arms - 1, x)
    return effects


def effects_of_fitted(
    who: str, fitted: Any, encoder: Encoder, frame_view: View, n_treated: int, x: Any = None
) -> list[Formula]:
    """`x` is what it was fitted on, if that is known."""
    gives_outcomes = _is_a(fitted, "UpliftTreeClassifier")  # the control's, then the treated's
    part = UserObject(
        encoder,
        fitted,
        name=who,
        view=_view(fitted, frame_view),
        method="effect" if library_of(fitted) == "econml" else "predict",
        n_outputs=n_treated + gives_outcomes,
        category_columns=category_columns(x),
    )
    if gives_outcomes:
        return [Formula.of(part, 1) - Formula.of(part, 0)]
    return [Formula.of(part, column) for column in range(n_treated)]


def library_of(model: Any) -> str | None:
    packages = (kind.__module__.partition(".")[0] for kind in type(model).__mro__)
    return next((package for package in packages if package in _LIBRARIES), None)


def require_uplift_model(who: str, model: Any) -> None:
    if library := library_of(model):
        is_known = any(kind.__module__.startswith(_KNOWN_MODULES) for kind in type(model).__mro__)
        if not is_known or not hasattr(model, "effect" if library == "econml" else "predict"):
            raise TypeError(
                f"{who} is {library}'s {type(model).__name__}, whose arguments and answers are "
                "not known here; wrap it in a class with fit(X, y, treatment) and a predict(X) "
                "that gives uplift"
            )
    is_model = not isinstance(model, type) and hasattr(model, "fit")
    predicts = library == "econml" or hasattr(model, "predict")
    if not (is_model and predicts and _takes_a_treatment(model)):
        raise TypeError(
            f"{who} is {model!r}; pass an uplift model, with fit(X, y, treatment) and predict. "
            "Wrap a regressor or a classifier in a learner, such as XLearner(model). A pipeline "
            "or a search goes inside the learner too"
        )


def named_control(model: Any) -> Any:
    """The label that a library's model was told is the control's, or `None`."""
    if library_of(model) == "econml":
        categories = getattr(model, "categories", "auto")
        return None if isinstance(categories, str) else categories[0]
    return getattr(model, "control_name", None)


def for_numbered_arms(model: Any, rows: Rows) -> Any:
    """The model, or a copy whose control is arm 0. It may not call a treated arm the control."""
    control = named_control(model)
    if control is None and not hasattr(model, "control_name"):
        return model
    setting = "categories" if library_of(model) == "econml" else "control_name"
    if control != 0 and control in rows.arms:  # 0 is causalml's default, and so says nothing
        raise ValueError(
            f"{type(model).__name__}'s {setting} makes {control!r} the control, but here that is "
            "a treated arm; give both the same control"
        )
    numbered = copy.deepcopy(model)
    if setting == "categories":
        numbered.categories = "auto"
    for holder in (numbered, *vars(numbered).values()):  # a forest keeps a tree to copy
        if hasattr(holder, "control_name"):
            holder.control_name = 0
    return numbered


def ignored_design(model: Any, rows: Rows) -> list[str]:
    """The arguments that these rows call for, and that the model's `fit` does not take."""
    given = {"sample_weight": rows.weight is not None, "propensity": rows.chances_vary}
    taken = [*_arguments(model), *(["propensity"] if _takes_p(model) else [])]
    return [name for name, is_given in given.items() if is_given and name not in taken]


def fit_in_its_order(model: Any, x: Any, y: Any, treatment: Any, design: dict[str, Any]) -> None:
    """Calls `fit`, with those arguments of the design that it has."""
    taken = list(_arguments(model))
    design = {name: value for name, value in design.items() if value is not None and name in taken}
    name = next((name for name in _TREATMENT_NAMES if name in taken), None)
    if library_of(model) == "econml":
        model.fit(y, treatment, X=x, **design)
    elif name and "y" in taken:  # by name, since causalml takes the treatment first
        model.fit(x, y=y, **{name: treatment}, **design)
    elif name and taken.index(name) == 1:
        model.fit(x, treatment, y, **design)
    else:
        model.fit(x, y, treatment, **design)


def _takes_a_treatment(model: Any) -> bool:
    """By name, or as a third argument that must be given, which sample weights never are."""
    arguments = _arguments(model)
    if any(name in arguments for name in _TREATMENT_NAMES):
        return True
    given = [one for one in arguments.values() if one.default is one.empty]
    kinds = [one.kind for one in given if one.kind not in (one.VAR_KEYWORD, one.KEYWORD_ONLY)]
    return len(kinds) == 3 or inspect.Parameter.VAR_POSITIONAL in kinds


def _is_a(model: Any, *class_names: str) -> bool:
    """Of one of causalml's classes, without importing it."""
    is_named = any(kind.__name__ in class_names for kind in type(model).__mro__)
    return is_named and library_of(model) == "causalml"


def _takes_p(model: Any) -> bool:
    """causalml's S- and T-learners ignore `p`, and its X-learner would need it to predict too."""
    return _is_a(model, "BaseRLearner", "BaseDRLearner")


def _arguments(model: Any) -> Any:
    return inspect.signature(model.fit).parameters


def _view(model: Any, frame_view: View) -> View:
    library = library_of(model)
    if library == "econml" or (library and not holds_a_pipeline(model)):
        return "numbers"
    return frame_view


def _require_sound(model: Any, x: Any, rows: Rows) -> None:
    """Its models of outcomes and of arms must predict means, as our own learners' must."""
    from sklearn.base import BaseEstimator, is_classifier

    if _is_a(model, "UpliftTreeClassifier", "UpliftRandomForestClassifier") and not rows.is_binary:
        raise ValueError("it takes any amount above 0 for 1; use CausalRandomForestRegressor")
    tried = set()
    for name, setting in vars(model).items():
        if "effect" in name or "final" in name or "cate" in name or name.startswith("model_tau"):
            continue
        is_of_arms = "propensity" in name or (name == "model_t" and library_of(model) == "econml")
        target = rows.arm if is_of_arms else rows.outcome
        for inner in setting if isinstance(setting, list | tuple) else [setting]:
            is_model = isinstance(inner, BaseEstimator) and hasattr(inner, "predict")
            if not is_model or library_of(inner) or (repr(inner), is_of_arms) in tried:
                continue
            tried.add((repr(inner), is_of_arms))
            is_chance = is_classifier(inner)
            if not is_chance or (hasattr(inner, "predict_proba") and _inputs.is_binary(target)):
                y = target.astype(int if is_chance else float)
                require_means(inner, x, y, np.ones(rows.n_rows), is_chance=is_chance)


def _fitted(model: Any, x: Any, rows: Rows, seed: int) -> Any:
    from sklearn.base import clone

    # `clone` loses the settings that some of causalml's constructors take as **kwargs.
    fitted = copy.deepcopy(model) if library_of(model) else clone(model, safe=False)
    if hasattr(fitted, "control"):
        fitted.control = 0
    if getattr(fitted, "random_state", 0) is None:
        fitted.random_state = seed
    design = {"sample_weight": rows.weight, "propensity": rows.propensity, "groups": rows.groups}
    if _takes_p(model):
        p = None if rows.propensity is None else np.full(rows.n_rows, rows.propensity, float)
        design |= {"p": p, "seed": seed, "verbose": False}
    y = rows.outcome.astype(int if rows.is_binary and library_of(model) else float)
    fit_in_its_order(fitted, x, y, rows.arm.astype(int), design)
    return fitted
