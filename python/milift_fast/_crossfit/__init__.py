"""Fits scikit-learn models on some folds, and predicts the others."""

from .encoding import learnt_encoder
from .foreign import (
    effects_of_fitted,
    fit_in_its_order,
    for_numbered_arms,
    foreign_effects,
    ignored_design,
    library_of,
    named_control,
    require_uplift_model,
)
from .judging import judged_rows, with_estimated_propensity
from .means import fitted_to_means
from .models import (
    Seed,
    chances,
    drawn_seed,
    fitted,
    folds,
    holds_a_pipeline,
    out_of_fold_chances,
    require_probability_model,
    unit_weights,
    with_unit_weights,
)
from .nuisances import ROWS_FOR_THE_DEFAULT_MODEL, Nuisances, Predictions, known_chances
from .out_of_fold import OutOfFold
from .overlap import overlap_findings, share_without_overlap
from .role import FittedRole, Role
