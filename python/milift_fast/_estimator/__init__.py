"""A scikit-learn face on training and serving."""

from .estimator import UpliftEstimator
