"""A fitted model: its predictions and its file. The default network needs no torch here."""

from .ensemble import ensemble_kernel, kernel_parameters, members_of, runs_in_core, tensors_of
from .envelope import FileFormat
from .importance import permutation_importance
from .model import Calibration, Model, Scaling, raw_predictor
from .predictor import Predictor, load, model_of, predictor_of
from .recipe import NETWORKS, History, Recipe, Settings, complete_options
from .storage import model_from_bytes, model_to_bytes, network_model
