"""A fitted model, made of parts: its predictions and its file. It needs only NumPy and the core."""

from .bands import Band
from .ensemble import ensemble_kernel, members_of
from .envelope import FileFormat
from .explaining import explained
from .formula import Formula, evaluated
from .importance import permutation_importance
from .inputs import Inputs, View, category_columns, taken_rows
from .linear import Linear
from .model import Mailing, Model, network_model, with_module
from .networks import Calibration, Scaling
from .predicted import Predicted, learnt_misses
from .predictor import Predictor, load, load_network, model_of, predictor_of
from .recipe import NETWORKS, History, Recipe, Settings, complete_options
from .storage import model_to_bytes, plain_parameters, save_model
from .trees import Trees, round_cuts
from .user_object import UserObject, blamed, require_finite
