"""The bag loss and the paper's networks, as plain torch modules.

Each network's `forward(x)` gives `(treated, control)`, and its `objective(x, y, treatment)` gives
its base loss with those predictions.
"""

from ._cfr import CFR
from ._ganite import GANITE
from ._loss import BagMILLoss
from ._tarnet import TARNet
from ._two_heads import DDR, SDR, TM

__all__ = ["CFR", "DDR", "GANITE", "SDR", "TM", "BagMILLoss", "TARNet"]
