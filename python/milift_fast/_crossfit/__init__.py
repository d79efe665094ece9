"""Fits scikit-learn models on some folds, and predicts the others."""

from .models import (
    Seed,
    chances,
    drawn_seed,
    fitted,
    folds,
    out_of_fold_chances,
    require_probability_model,
)
from .nuisances import Nuisances, Predictions
from .out_of_fold import OutOfFold
from .overlap import overlap_findings, share_without_overlap
