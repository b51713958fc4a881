"""Find where a decision process stops learning too early, and the cheapest fix.

Each name is imported on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from underlearn.version import __version__ as __version__

_EXPORTS = {
    "InputError": "files.errors",
    "UnderlearnError": "files.errors",
    "example": "examples",
    "list_examples": "examples",
    "load": "store.reading",
    "plot": "report.view",
    "report_html": "report.view",
    "save": "store.saving",
}
__all__ = sorted(_EXPORTS)

if TYPE_CHECKING:
    from underlearn.examples import example as example
    from underlearn.examples import list_examples as list_examples
    from underlearn.files.errors import InputError as InputError
    from underlearn.files.errors import UnderlearnError as UnderlearnError
    from underlearn.report.view import plot as plot
    from underlearn.report.view import report_html as report_html
    from underlearn.store.reading import load as load
    from underlearn.store.saving import save as save
else:

    def __getattr__(name):
        if name in _EXPORTS:
            return getattr(import_module(f"{__name__}.{_EXPORTS[name]}"), name)
        if name.isidentifier() and not name.startswith("_") and find_spec(f"{__name__}.{name}"):
            return import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return __all__
