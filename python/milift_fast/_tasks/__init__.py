"""The whole job, from a table to a decision. Each task loads only the libraries that it needs."""

from .arrays import check, report
from .assigning import assign
from .deciding import checked_output, decide, predict
from .demonstration import demo
from .experiment import Experiment
from .fit import Fitted
from .mail import fit_mailing
from .planning import Plan, plan
from .rule import Rule
