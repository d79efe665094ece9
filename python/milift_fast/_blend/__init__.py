"""The default model: a network, linear models, trees and lookups, weighed on held-out rows."""

from .blend import Blend, HeldOut, blended, improved_outcomes
