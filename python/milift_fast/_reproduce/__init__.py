"""Reruns the experiments of Zhao et al. (2022), and of Zadrozny and Elkan (2001)."""

from .profits import profit_table
from .tables import uplift_tables
