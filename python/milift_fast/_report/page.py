"""A report as one HTML file that opens offline."""

import jinja2

from .. import __version__
from ..plot import drawable
from . import charts
from .sections import Picture


def page(report: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        finalize=_without_control_characters,
    )
    template = environment.get_template("page.html")
    return template.render(
        report=report, kind_of=lambda block: type(block).__name__, drawn=_drawn, version=__version__
    )


def _without_control_characters(value: object) -> object:
    """The template's own markup, which is a subclass of `str`, stays as it is."""
    return "\n".join(map(drawable, value.split("\n"))) if type(value) is str else value


def _drawn(picture: Picture) -> str:
    address: str = getattr(charts, picture.chart)(picture.data)
    return address
