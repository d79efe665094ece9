"""Public experiments, and simulated ones whose true effects are known."""

from ._dataset import Dataset
from ._discounts import DiscountTest, simulate_discounts
from ._download import local_file as local_file  # for `milift reproduce`; not public
from ._kdd98 import Mailing, load_kdd98
from ._public import load_criteo, load_hillstrom, load_lenta
from ._simulated import simulate_campaign, simulate_criteo, simulate_lenta

__all__ = [
    "Dataset",
    "DiscountTest",
    "Mailing",
    "load_criteo",
    "load_hillstrom",
    "load_kdd98",
    "load_lenta",
    "simulate_campaign",
    "simulate_criteo",
    "simulate_discounts",
    "simulate_lenta",
]
