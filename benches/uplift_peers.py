"""The meta-learners that practitioners use. Each maps training rows to a function of new rows."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

N_THREADS = 1


def as_matrix(features):
    return pd.get_dummies(pd.DataFrame(features)).to_numpy(np.float32)


def _is_binary(y):
    return np.isin(y, (0, 1)).all()


def trees(y):
    import lightgbm

    kind = lightgbm.LGBMClassifier if _is_binary(y) else lightgbm.LGBMRegressor
    # 200 rows a leaf would leave the smallest sets with no split at all.
    leaf = min(200, len(y) // 10)
    # LightGBM ignores OMP_NUM_THREADS, and its threads crawl beside any other job.
    quiet = {"verbose": -1, "n_jobs": N_THREADS}
    return kind(num_leaves=8, min_child_samples=leaf, n_estimators=150, learning_rate=0.04, **quiet)


def _linear(y):
    return make_pipeline(StandardScaler(), LogisticRegression() if _is_binary(y) else Ridge())


def fitted_predictor(learner, x, y):
    model = learner(y).fit(x, y)
    return (lambda new: model.predict_proba(new)[:, 1]) if _is_binary(y) else model.predict


def _arm_models(learner, x, y, t):
    return [fitted_predictor(learner, x[t == arm], y[t == arm]) for arm in (1, 0)]


def _t_learner(learner):
    def fit(x, y, t):
        treated, control = _arm_models(learner, x, y, t)
        return lambda new: treated(new) - control(new)

    return fit


def _s_learner(x, y, t):
    model = fitted_predictor(trees, np.c_[x, t], y)
    return lambda new: model(np.c_[new, np.ones(len(new))]) - model(np.c_[new, np.zeros(len(new))])


def s_learner_of_arms(x, y, arm):
    """One model with a flag for each treated arm. It predicts for the rows of `x` past `y`'s."""
    flags = np.eye(arm.max() + 1, dtype=np.float32)[:, 1:]
    model, new = fitted_predictor(trees, np.c_[x[: len(y)], flags[arm]], y), x[len(y) :]
    control, *treated = (model(np.c_[new, np.tile(line, (len(new), 1))]) for line in flags)
    return np.column_stack(treated) - control[:, None]


def _x_learner(x, y, t):
    treated, control = _arm_models(trees, x, y, t)
    imputed = np.where(t == 1, y - control(x), treated(x) - y)
    from_treated, from_control = _arm_models(trees, x, imputed, t)
    return lambda new: (1 - t.mean()) * from_treated(new) + t.mean() * from_control(new)


def _dr_learner(x, y, t):
    scores, fold = np.empty(len(y)), np.random.default_rng(0).permutation(len(y)) % 3
    for own in (fold == number for number in range(3)):
        treated, control = (m(x[own]) for m in _arm_models(trees, x[~own], y[~own], t[~own]))
        factor = np.where(t[own] == 1, 1 / t.mean(), -1 / (1 - t.mean()))
        residual = y[own] - np.where(t[own] == 1, treated, control)
        scores[own] = treated - control + factor * residual
    return fitted_predictor(trees, x, scores)


def causal_forest(x, y, t):
    from econml.dml import CausalForestDML

    models = {"model_y": trees(y + 0.5), "model_t": trees(t), "discrete_treatment": True}
    return CausalForestDML(**models, n_jobs=N_THREADS, random_state=0).fit(y, t, X=x).effect


PEERS = {
    "linear T": _t_learner(_linear),
    "LightGBM S": _s_learner,
    "LightGBM T": _t_learner(trees),
    "LightGBM X": _x_learner,
    "LightGBM DR": _dr_learner,
}
