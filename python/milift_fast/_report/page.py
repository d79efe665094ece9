"""One HTML file that opens offline."""

from collections.abc import Sequence

import jinja2

from .. import __version__
from .._results import Importance
from . import charts, words
from .assessment import Assessment


def page(
    result: Assessment, scope: str, checks: Sequence[str], importance: Importance | None
) -> bytes:
    """`scope` says which rows were scored, and `checks` what was noticed about the file."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    leader = max(result.evaluations, key=lambda name: result.evaluations[name].auuc.value)
    filled = environment.get_template("page.html").render(
        result=result,
        leader=leader,
        scope=scope,
        checks=checks,
        importance=importance,
        words=words,
        charts=charts,
        version=__version__,
    )
    return filled.encode()
