"""Fits scikit-learn models on some folds, and predicts the others."""

from .encoding import learnt_encoder
from .judging import judged_rows, with_estimated_propensity
from .models import (
    Seed,
    chances,
    drawn_seed,
    fitted,
    folds,
    holds_a_pipeline,
    out_of_fold_chances,
    require_probability_model,
)
from .nuisances import Nuisances, Predictions, known_chances
from .out_of_fold import OutOfFold
from .overlap import overlap_findings, share_without_overlap
from .role import FittedRole, Role
