"""Any scikit-learn model as an uplift model, and a stack that weighs uplift models."""

# What `__all__` leaves out is for the package's own tasks.
from .._crossfit import require_uplift_model as require_uplift_model
from ._dr_learner import DRLearner
from ._estimator import UpliftEstimator as UpliftEstimator
from ._fitting import fit_model as fit_model
from ._named import named_learner as named_learner
from ._r_learner import RLearner
from ._s_learner import SLearner
from ._stack import Stack
from ._t_learner import TLearner
from ._weights import StackTable
from ._x_learner import XLearner

__all__ = ["DRLearner", "RLearner", "SLearner", "Stack", "StackTable", "TLearner", "XLearner"]
