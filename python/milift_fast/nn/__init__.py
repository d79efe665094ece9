"""The bag loss and the paper's networks, as plain torch modules."""

from ._loss import BagMILLoss

__all__ = ["BagMILLoss"]
