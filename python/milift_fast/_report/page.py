"""One HTML file that opens offline."""

import jinja2

from .. import __version__
from . import charts, decision, words


def page(name: str, result: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    template = environment.get_template(name)
    return template.render(
        result=result, words=words, decision=decision, charts=charts, version=__version__
    )
