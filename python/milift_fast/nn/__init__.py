"""The bag loss and the paper's networks, as plain torch modules.

Each network's `forward(x)` gives `(treated, control)`, and its `objective(x, y, treatment)` gives
its base loss with those predictions.
"""

# What `__all__` leaves out is for the package's own trainer, and may change.
from ._arm_by_arm import ArmByArm as ArmByArm
from ._batch import Batch as Batch
from ._batch import as_array as as_array
from ._cfr import CFR
from ._ensemble import Ensemble as Ensemble
from ._fused_cuda import is_fused_cuda as is_fused_cuda
from ._ganite import GANITE
from ._loss import BagMILLoss
from ._network import PAPER_WIDTHS as PAPER_WIDTHS
from ._network import Network as Network
from ._network import layer_widths as layer_widths
from ._network import treated_and_control as treated_and_control
from ._ramps import ramp_knots as ramp_knots
from ._tarnet import TARNet
from ._two_heads import DDR, SDR, TM

__all__ = ["CFR", "DDR", "GANITE", "SDR", "TM", "BagMILLoss", "TARNet"]


def __dir__() -> list[str]:
    return __all__
