"""Pickles name a `history_` by this path."""

from .._models import History

__all__ = ["History"]
