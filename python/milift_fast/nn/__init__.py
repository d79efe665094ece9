"""The bag loss and the paper's networks, as plain torch modules."""

from ._loss import BagMILLoss
from ._tarnet import TARNet

__all__ = ["BagMILLoss", "TARNet"]
