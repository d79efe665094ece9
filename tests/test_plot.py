import base64
import io
import re
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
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


@pytest.mark.parametrize("name", ["uplift_curve", "qini_curve", "uplift_by_quantile"])
def test_each_arm_is_drawn_against_the_control(name):
    arm = np.where(TREATMENT == 0, "none", np.resize(["call", "gift", "gift"], len(Y)))
    uplift = pd.DataFrame({"gift": SCORES, "call": -SCORES})
    ax = getattr(mf.plot, name)(Y, uplift, arm, control="none", ax=Figure().add_subplot())
    for number, label in enumerate(["call", "gift"]):
        rows = np.isin(arm, ["none", label])
        pair = Y[rows], uplift[label].to_numpy()[rows], TREATMENT[rows]
        assert ax.get_legend().get_texts()[number].get_text().startswith(label)
        if name == "uplift_by_quantile":
            heights = [bar.get_height() for bar in ax.patches[10 * number :][:10]]
            np.testing.assert_allclose(heights, mf.uplift_by_quantile(*pair).uplift)
        else:
            expected = getattr(mf, name)(*pair, n_points=201).value
            np.testing.assert_allclose(ax.lines[number].get_ydata(), expected)


def test_labels_stay_text_under_usetex():
    odd = "$5_off & 10% $\\bad{\x00\x1b"
    effects = mf.effects.from_predictions(Y, TREATMENT, np.zeros(len(Y)), np.zeros(len(Y)))
    labels = pd.Series(np.where(np.median(SCORES) < SCORES, odd, "plain"), name=odd)
    tree = mf.policy.PolicyTree(depth=1).fit(labels.to_frame(), effects.rewards(cost=0.02))
    drawings = [
        lambda ax: mf.plot.uplift_curve(Y, {odd: SCORES}, TREATMENT, ax=ax),
        lambda ax: mf.plot.segments(effects.by_segment(labels), ax=ax),
        lambda ax: mf.plot.policy_tree(tree, ax=ax),
    ]
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "none"}):
        for draw in drawings:
            svg = io.BytesIO()
            draw(Figure().add_subplot()).figure.savefig(svg, format="svg")
            text = "".join(ElementTree.fromstring(svg.getvalue()).itertext())
            assert "\\%" not in text
            assert draw is drawings[2] or "$5_off & 10% $" in text
        page = mf.report(Y, {odd: SCORES}, TREATMENT, X=labels.to_frame()).to_html()
    for picture in re.findall(r"svg\+xml;base64,([^\"]+)", page):
        ElementTree.fromstring(base64.b64decode(picture))
    assert "\x00" not in page
