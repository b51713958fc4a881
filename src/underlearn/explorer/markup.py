"""Pieces of HTML, with the reports' escaping, filters and macros."""

from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader

from underlearn.report.pages import page_environment


@cache
def _environment() -> Environment:
    loaders = [PackageLoader("underlearn.explorer"), PackageLoader("underlearn", "report")]
    return page_environment().overlay(loader=ChoiceLoader(loaders))


def render(template: str, /, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def report_body(report: str) -> str:
    """What a whole report shows, to put inside a page."""
    return report.partition("<main>")[2].rpartition("</main>")[0]
