"""Pickles name a `history_` by this path."""

from .._serving import History

__all__ = ["History"]
