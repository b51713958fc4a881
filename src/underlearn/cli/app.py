"""The Typer application: its commands, and what becomes of their errors."""

import pkgutil
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from underlearn.base.errors import InputError, UnderlearnError
from underlearn.base.text import printable
from underlearn.cli import commands
from underlearn.cli.invocation import with_invocation
from underlearn.version import __version__


class _OneMessageOnError(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except UnderlearnError as error:
            message, status = printable(error), 2 if isinstance(error, InputError) else 1
        except MemoryError:
            message, status = "out of memory. Use a smaller input, or fewer runs or threads.", 1
        typer.echo(f"Error: {message}", err=True)
        raise typer.Exit(status)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"underlearn {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Show when a decision process stops learning too early, and find the cheapest fix.

    Start with 'underlearn example hiring', then 'underlearn simulate hiring.toml'.
    """


def build_app(asked: str = "") -> typer.Typer:
    """The application. Each module of `commands` gives a `command`: a function, or a Typer of them.

    If `asked` names a command, the others are left out.
    """
    app = typer.Typer(
        cls=_OneMessageOnError,
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    names = sorted(found.name for found in pkgutil.iter_modules(commands.__path__) if found.name[0] != "_")
    for name in [asked] if asked in names else names:
        module = import_module(f"{commands.__name__}.{name}")
        if isinstance(module.command, typer.Typer):
            app.add_typer(module.command, name=name)
        else:
            app.command(name)(with_invocation(module.command))
    return app
