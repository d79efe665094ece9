"""The bag loss and the paper's networks, as plain torch modules.

Each network's `forward(x)` gives `(treated, control)`, and its `objective(x, y, treatment)` gives
its base loss with those predictions.
"""

# What `__all__` leaves out is for the package's own trainer, and may change.
from ._arm_by_arm import ArmByArm as ArmByArm
from ._cfr import CFR
from ._devices import seeded as seeded
from ._devices import usable_device as usable_device
from ._distributed import HostGroup as HostGroup
from ._distributed import torchrun_group as torchrun_group
from ._ensemble import Ensemble as Ensemble
from ._ganite import GANITE
from ._loss import BagMILLoss
from ._network import PAPER_WIDTHS as PAPER_WIDTHS
from ._network import Network as Network
from ._stepper import TorchStepper as TorchStepper
from ._tarnet import TARNet
from ._two_heads import DDR, SDR, TM

__all__ = ["CFR", "DDR", "GANITE", "SDR", "TM", "BagMILLoss", "TARNet"]


def __dir__() -> list[str]:
    return __all__
