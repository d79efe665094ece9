"""Pickles name a profit's `total` by this path."""

from .._metrics import Amount

__all__ = ["Amount"]
