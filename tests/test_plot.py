import io
import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

import milift_fast as mf
from tests.examples import B, large_experiment

Y, SCORES, TREATMENT = large_experiment(20_000)


@pytest.mark.parametrize("name", ["uplift_curve", "qini_curve"])
def test_curves_of_several_models(name):
    ax, models = Figure().add_subplot(), {"_first": SCORES, r"$\bad{ or $5": -SCORES}
    assert getattr(mf.plot, name)(Y, models, TREATMENT, ax=ax, level=0.9) is ax
    *lines, random = ax.lines
    for line, scores in zip(lines, models.values(), strict=True):
        expected = getattr(mf, name)(Y, scores, TREATMENT, n_points=len(line.get_xdata()))
        np.testing.assert_array_equal(line.get_ydata(), expected.value)
    assert list(random.get_ydata()) == pytest.approx(
        [0, mf.evaluate(Y, SCORES, TREATMENT).ate.value]
    )
    assert len(ax.collections) == 2
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert labels == [*(f"{model} (90% band)" for model in models), "Random targeting"]
    ax.figure.savefig(io.BytesIO())


def test_quantile_bars_on_new_axes():
    matplotlib.use("agg")
    ax = mf.plot.uplift_by_quantile(Y, SCORES, TREATMENT, n_quantiles=5)
    table = mf.uplift_by_quantile(Y, SCORES, TREATMENT, n_quantiles=5)
    np.testing.assert_allclose([bar.get_height() for bar in ax.patches], table.uplift)
    whiskers = np.array(ax.collections[0].get_segments())[:, :, 1]
    np.testing.assert_allclose(whiskers.T, [table.low, table.high])


def test_an_untrustworthy_band_warns():
    with pytest.warns(UserWarning, match="too few"):
        mf.plot.uplift_curve(**B, ax=Figure().add_subplot())


def test_ranking_plots_load_no_learning_library():
    code = """
import sys, milift_fast.plot
print({"scipy", "sklearn", "torch", "milift_fast.effects"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
