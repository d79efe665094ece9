"""A report as one HTML file that opens offline."""

import jinja2

from .. import __version__
from . import charts
from .sections import Picture


def page(report: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    template = environment.get_template("page.html")
    return template.render(
        report=report, kind_of=lambda block: type(block).__name__, drawn=_drawn, version=__version__
    )


def _drawn(picture: Picture) -> str:
    address: str = getattr(charts, picture.chart)(picture.data)
    return address
