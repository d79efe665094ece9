"""Random numbers that depend only on the seed and on their use, so that none need be saved."""

import enum

import numpy as np


class Use(enum.IntEnum):
    KNOTS = 1
    FIRST_WEIGHTS = 2
    ORDER_OF_ROWS = 3
    RANDOM_BAGS = 4


def generator(seed: int, use: Use, number: int = 0) -> np.random.Generator:
    """An independent stream for each use, and for each epoch or step that `number` counts."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(int(use), number)))
