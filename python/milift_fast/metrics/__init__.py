"""Ranking metrics; the package's top level exports them."""

from ._exact import auuc
from ._stream import StreamingAUUC

__all__ = ["StreamingAUUC", "auuc"]
