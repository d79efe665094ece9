"""A fitted model: its predictions, and its file."""

from .calibration import Calibration
from .envelope import FileFormat
from .importance import permutation_importance
from .model import Model, Scaling
from .recipe import NETWORKS, History, Recipe, Settings, complete_options
from .storage import model_from_bytes, model_to_bytes
