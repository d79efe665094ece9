"""Pickles name a profit's `total` by this path."""

from .._profit import Amount

__all__ = ["Amount"]
