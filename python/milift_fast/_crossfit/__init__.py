"""Fits scikit-learn models on some folds, and predicts the others."""

from .inputs import Inputs, holds_a_pipeline
from .judging import estimated_chances, judged_rows, unrouted
from .models import (
    Seed,
    blamed,
    chances,
    drawn_seed,
    fitted,
    folds,
    out_of_fold_chances,
    require_finite,
    require_probability_model,
)
from .nuisances import Nuisances, Predictions, known_chances
from .out_of_fold import OutOfFold
from .overlap import overlap_findings, share_without_overlap
from .roles import FittedRole, Role
