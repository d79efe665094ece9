"""Outcomes such as won and lost."""

import numpy as np
import pandas as pd
import pytest

import milift_fast as mf

RANDOM = np.random.default_rng(0)
ARM = RANDOM.integers(2, size=1_500)
WON = RANDOM.random(1_500) < 0.2 + 0.2 * ARM
EFFECT = WON[ARM == 1].mean() - WON[ARM == 0].mean()
AGE = RANDOM.integers(20, 70, size=1_500)


def experiment(one, zero, **options):
    table = pd.DataFrame({"arm": ARM, "age": AGE, "y": np.where(WON, one, zero)})
    return mf.Experiment(table, outcome="y", treatment="arm", **options)


@pytest.mark.parametrize(
    ("one", "zero", "success"),
    [("Won", "Lost", " won"), ("order", "none", "order"), (2, 1, 2), (False, True, False)],
)
def test_the_named_word_counts(one, zero, success):
    assert experiment(one, zero, success=success).effect().ate.value == pytest.approx(EFFECT)


def test_an_unclear_word_is_an_error():
    with pytest.raises(ValueError, match=r"'lost' and 'won'.*success='won'"):
        experiment("won", "lost").effect()
    with pytest.raises(ValueError, match=r"success= is 'win', but .*'won'"):
        experiment("won", "lost", success="win").effect()
    with pytest.raises(ValueError, match=r"two words.*'open'"):
        experiment("won", np.where(AGE > 60, "open", "lost"), success="won").effect()


def test_a_model_remembers_the_word():
    model = experiment("won", "lost", success="won").fit(max_steps=5, detail=False).model
    in_words = experiment("won", "lost").evaluate(model, detail=False)
    assert in_words.ate == experiment(1, 0).evaluate(model, detail=False).ate
