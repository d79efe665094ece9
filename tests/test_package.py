import doctest
import importlib
import pkgutil
import subprocess
import sys

import pytest

import milift_fast as mf

MODULES = [
    module.name
    for module in pkgutil.walk_packages(mf.__path__, "milift_fast.")
    if "triton" not in module.name or sys.platform == "linux"
]

PUBLIC = {
    "": """BagMILLoss Curve DataWarning Finding Findings
        CrossEvaluation cross_evaluate effects learners
        Experiment decide plan Plan assign Explanation
        Predictor Report load check report Estimate Evaluation Importance QuantileTable
        StreamingAUUC UpliftEstimator auuc compare compat cost policy
        datasets evaluate nn ops plot spark qini qini_curve uplift_at_k uplift_by_quantile
        uplift_curve""",
    ".compat": """average_squared_deviation make_uplift_scorer perfect_qini_curve
        perfect_uplift_curve qini_auc_score qini_curve response_rate_by_percentile
        treatment_balance_curve uplift_at_k uplift_auc_score uplift_by_percentile uplift_curve
        weighted_average_uplift""",
    ".cost": """BinnedNaiveBayes CurtailedTree DirectDecision HeckmanRegressor MetaCost
        ProbabilityAverage SmoothedTree""",
    ".policy": """GainCurve PolicyTree Profit ProfitCurve allocate best_action choose compare
        gain_curve mailing_profit profit profit_curve""",
    ".plot": """balance gain_curve overlap policy_tree segments toc
        contributions dependence dose_response
        curves history importance profit_curve qini_curve quantile_table reliability
        uplift_by_quantile uplift_curve""",
    ".effects": "DoseResponse EffectTable Effects Overlap Sensitivity cross_fit from_predictions",
    ".learners": "DRLearner RLearner SLearner Stack StackTable TLearner XLearner",
    ".spark": "evaluate stream with_uplift",
    ".ops": "BagATE BagLoss bag_ate bag_loss partition_bags uplift_order",
    ".nn": "BagMILLoss CFR DDR GANITE SDR TARNet TM",
    ".datasets": """Dataset Mailing load_criteo load_hillstrom load_kdd98 load_lenta
        simulate_campaign simulate_criteo simulate_lenta simulate_discounts DiscountTest""",
}


@pytest.mark.parametrize("module_name", PUBLIC)
def test_public_names(module_name):
    module = importlib.import_module("milift_fast" + module_name)
    assert sorted(module.__all__) == sorted(PUBLIC[module_name].split())
    assert all(hasattr(module, name) for name in module.__all__)


def printed_by(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True).strip()


def test_metrics_load_nothing_heavy():
    code = """
import sys, milift_fast
milift_fast.auuc([1, 0], [1, 0], [1, 0])
print({"torch", "pandas", "sklearn", "scipy", "matplotlib"} & set(sys.modules))
"""
    assert printed_by(code) == "set()"


@pytest.mark.parametrize("absent", [["torch"], ["torch", "sklearn", "narwhals", "pandas"]])
def test_help_and_a_star_import_work_in_a_slim_install(absent):
    code = f"""
import pydoc, sys
from importlib.machinery import PathFinder

class Slim(PathFinder):
    @classmethod
    def find_spec(cls, name, *others):
        return None if name in {absent} else super().find_spec(name, *others)

sys.meta_path[sys.meta_path.index(PathFinder)] = Slim
import milift_fast as mf
from milift_fast import *
assert "StreamingAUUC" in pydoc.render_doc(mf)
try:
    mf.BagMILLoss
except ImportError as error:
    print(auuc([1, 0], [1, 0], [1, 0]), error)
"""
    assert printed_by(code) == "0.5 No module named 'torch'"


def test_imports_change_no_settings():
    code = f"""
import importlib, logging, warnings
import duckdb, matplotlib.pyplot, pandas, scipy.optimize, scipy.stats
import pooch, sklearn.base, torch, tqdm.auto
def settings():
    root = logging.getLogger()
    return list(warnings.filters), root.level, list(root.handlers), matplotlib.rcParams.copy()
before = settings()
for name in {MODULES}:
    importlib.import_module(name)
print(settings() == before)
"""
    assert printed_by(code) == "True"


def test_docstring_examples():
    modules = [importlib.import_module("milift_fast" + name) for name in PUBLIC]
    runner, finder = doctest.DocTestRunner(), doctest.DocTestFinder(recurse=False)
    for module in modules:
        public = {name: getattr(module, name) for name in module.__all__}
        names = public | {"torch": importlib.import_module("torch")}
        for name, value in public.items():
            for example in finder.find(value, name, module=False, globs=names):
                runner.run(example)
    assert runner.tries > 5
    assert runner.failures == 0
