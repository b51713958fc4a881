"""Self-contained HTML pages. Each extends `templates/base.html`, and everything put into it is escaped."""

import base64
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from underlearn.base import numbers
from underlearn.base.text import printable
from underlearn.version import __version__


def _svg_address(svg: bytes) -> str:
    """As an image, an SVG can run nothing, and its ids cannot clash with another figure's."""
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"


def _without_control_characters(value: Any) -> Any:
    # Markup, a subclass of str, is the templates' own output.
    if type(value) is not str or value.isprintable():
        return value
    return "\n".join(map(printable, value.split("\n")))


@cache
def page_environment() -> Environment:
    """The escaping and the filters of every page."""
    environment = Environment(
        loader=PackageLoader("underlearn", "report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_without_control_characters,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["version"] = __version__
    environment.filters.update(
        svg_address=_svg_address, number=numbers.number, percent=numbers.percent, counted=numbers.counted
    )
    return environment


def compile_templates(area: str) -> None:
    """Make an area's pages ready ahead of need."""
    for name in page_environment().list_templates(["html", "css"]):
        if name.startswith((f"{area}/", "templates/")):
            page_environment().get_template(name)


def render_page(template: str, /, **values: Any) -> str:
    """The page that a template, named by its path under `report`, gives for these values."""
    return page_environment().get_template(template).render(values)
