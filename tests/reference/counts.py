"""Aggregated tests, and the tables that they stand for."""

import pandas as pd


def summary(random, n_customers, effects):
    """Each segment's responders and others in each arm. The first segment has the highest score."""
    sizes = random.multinomial(n_customers, [0.5 / len(effects)] * 2 * len(effects))
    rows = []
    for cell, size in enumerate(sizes):
        segment, arm = divmod(cell, 2)
        n_responders = random.binomial(size, 0.1 + arm * effects[segment])
        for y, count in enumerate([size - n_responders, n_responders]):
            rows.append((f"s{segment}", 0.1 - 0.02 * segment, arm, y, count))
    return pd.DataFrame(rows, columns=["segment", "score", "arm", "y", "n"])


def expanded(table):
    return table.loc[table.index.repeat(table["n"])].drop(columns="n").reset_index(drop=True)
