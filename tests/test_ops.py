import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from milift_fast import ops
from tests import examples
from tests.examples import SCORE_SHAPES, WORKED_BATCH, column_of
from tests.reference import bags as reference


def test_worked_example():
    loss = ops.bag_loss(*WORKED_BATCH, 2)
    assert loss.value == pytest.approx(examples.WORKED_LOSS, rel=1e-12)
    gradients = [loss.grad_treated, loss.grad_control]
    np.testing.assert_allclose(gradients, examples.WORKED_GRADIENTS, rtol=1e-12)


@given(
    st.lists(st.floats(allow_nan=False, width=32) | st.sampled_from([0.0, -0.0]), min_size=1),
    st.sampled_from([np.float32, np.float64]),
    st.integers(1, 9),
)
def test_order_and_bags_match_the_reference(uplift, dtype, bag_size):
    scores = np.array(uplift, dtype)
    assert ops.uplift_order(scores).tolist() == reference.order(uplift)
    numbers = ops.partition_bags(scores, bag_size)
    for number, rows in enumerate(reference.bags(uplift, bag_size)):
        assert (numbers[rows] == number).all()


@pytest.mark.parametrize("n_rows", [191, 192, 5_000, 65_536, 65_537, 600_000])
@pytest.mark.parametrize("shape", SCORE_SHAPES)
def test_large_orders_are_stable(shape, n_rows):
    scores = SCORE_SHAPES[shape](np.random.default_rng(0).normal(size=n_rows))
    order = np.argsort(-scores, kind="stable")
    np.testing.assert_array_equal(ops.uplift_order(scores), order)
    np.testing.assert_array_equal(ops.partition_bags(scores, 100)[order], np.arange(n_rows) // 100)


@given(examples.experiments(), st.integers(1, 30), st.data())
def test_sums_and_loss_match_the_reference(experiment, bag_size, data):
    y, treatment, _ = (experiment.pop(name) for name in ("y_true", "treatment", "uplift"))
    predictions = column_of(st.integers(-8, 8).map(lambda p: p / 8), len(y))
    batch = data.draw(predictions), data.draw(predictions), y, treatment, bag_size
    sums, loss = ops.bag_ate(*batch, **experiment), ops.bag_loss(*batch, **experiment)
    found = sums.labels, sums.predictions, loss.value, loss.grad_treated, loss.grad_control
    for ours, expected in zip(found, reference.bag_loss(*batch, **experiment), strict=True):
        np.testing.assert_allclose(ours, expected, rtol=1e-11, atol=1e-8)


def test_a_bag_larger_than_any_batch_holds_every_row():
    assert ops.partition_bags([3, 1, 2], 10**30).tolist() == [0, 0, 0]


@pytest.mark.parametrize("bag_size", [0, -1, 2.5, "2", None, True])
def test_bad_bag_size(bag_size):
    with pytest.raises((ValueError, TypeError), match=r"bag_size is .*whole number"):
        ops.bag_loss(*WORKED_BATCH, bag_size)


@pytest.mark.parametrize("function", [ops.bag_ate, ops.bag_loss])
@pytest.mark.parametrize(
    ("batch", "message"),
    [
        (([0.1, np.inf], [0.1, 0.1], [0, 1], [0, 1]), "p_treated is inf at row 1"),
        (([0.1, 0.1], [np.nan, 0.1], [0, 1], [0, 1]), "p_control is missing .* at row 0"),
        (([0.1, 0.1], [0.1], [0, 1], [0, 1]), "p_control has 1 rows but p_treated has 2"),
        (([0.1, 0.1], [0.1, 0.1], [0, 1], [1, 1]), "no control rows"),
        (([], [], [], []), "no rows"),
    ],
)
def test_bad_batches(function, batch, message):
    with pytest.raises(ValueError, match=message):
        function(*batch)


@pytest.mark.parametrize(("uplift", "message"), [([], "no rows"), ([1, np.nan], "at row 1")])
def test_bad_uplift(uplift, message):
    with pytest.raises(ValueError, match=message):
        ops.uplift_order(uplift)
    with pytest.raises(ValueError, match=message):
        ops.partition_bags(uplift, 2)
