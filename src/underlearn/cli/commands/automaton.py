"""`underlearn automaton`: the best rule with limited memory for a bandit problem."""

import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from underlearn import automata
from underlearn.base.errors import InputError
from underlearn.cli.commands._automaton_options import ArrowCost, Deterministic, RandomArms, Tolerance
from underlearn.cli.invocation import running, with_invocation
from underlearn.cli.options import Force, Json, Out, Threads
from underlearn.cli.output import Output, tell_of_backup

if TYPE_CHECKING:
    from underlearn.report.automata.terms import Answer

command = typer.Typer(
    help="Find the best rule with limited memory for a bandit.", no_args_is_help=True, rich_markup_mode=None
)

_RESULT_SUFFIXES = (".json", ".toml", ".html", ".parquet", ".svg", ".pdf", ".png")

ProblemFile = Annotated[
    Path, typer.Argument(metavar="PROBLEM", help="A TOML file. 'underlearn example coins' writes one.")
]
Dot = Annotated[
    Path | None, typer.Option("--dot", metavar="FILE", help="Write the state diagram as Graphviz DOT text.")
]


def _search_options(
    deterministic: Deterministic = False,
    random_arms: RandomArms = False,
    arrow_cost: ArrowCost = None,
    certify: Annotated[
        float, typer.Option(metavar="SECONDS", help="Time to spend on tightening the bound.")
    ] = 0.0,
    tolerance: Tolerance = None,
    effort: Annotated[float, typer.Option(help="Scales the work of the search and of the yardsticks.")] = 1.0,
    seed: Annotated[int, typer.Option(help="Seeds the search.")] = 0,
) -> None:
    """Only its signature is used."""


def _subcommand(*shared: Callable[..., None]) -> Callable[[Callable[..., Any]], None]:
    """Make a command of a function that returns a result. It gets the options of `shared` besides its own."""

    def register(compute: Callable[..., Any]) -> None:
        @with_invocation
        def run(
            dot: Dot = None,
            threads: Threads = None,
            as_json: Json = False,
            out: Out = None,
            force: Force = False,
            **options: Any,
        ) -> None:
            output = Output("automata", as_json, out, force)
            _check_dot(dot, output)
            result = compute(**options, threads=threads)
            _deliver(output, result, dot)

        parameters = [
            parameter
            for function in (compute, *shared, run)
            for parameter in inspect.signature(function).parameters.values()
            if parameter.kind is not parameter.VAR_KEYWORD
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.command(compute.__name__, help=compute.__doc__)(run)

    return register


@_subcommand(_search_options)
def solve(
    problem: ProblemFile,
    states: Annotated[int, typer.Option(metavar="M", help="The most states allowed.")],
    **search: Any,
) -> "Answer":
    """Find the best automaton with at most M states, and bound how good any can be."""
    return automata.solve(automata.Problem.load(problem), states, **search)


@_subcommand()
def evaluate(
    problem: ProblemFile,
    automaton: Annotated[
        Path, typer.Argument(metavar="AUTOMATON", help="A JSON file: an automaton, or what solve printed.")
    ],
    **_: Any,
) -> "Answer":
    """Give the exact value of an automaton. One thread is enough for it."""
    loaded = automata.Problem.load(problem)
    return automata.evaluate(loaded, automata.Automaton.load(automaton, loaded), yardsticks=True)


@_subcommand(_search_options)
def frontier(
    problem: ProblemFile,
    max_states: Annotated[int, typer.Option(metavar="M", help="The largest size to search.")],
    state_cost: Annotated[
        float | None, typer.Option(metavar="C", help="The cost of each state, on the scale of one payoff.")
    ] = None,
    epsilon: Annotated[
        float | None,
        typer.Option(help="How near the Bayes value is near enough. Default: 0.001 of the payoffs' range."),
    ] = None,
    **search: Any,
) -> "Answer":
    """Show value against memory, the fewest states that are enough, and the best size at a cost."""
    loaded = automata.Problem.load(problem)
    return automata.frontier(loaded, max_states, state_cost=state_cost, epsilon=epsilon, **search)


def _check_dot(dot: Path | None, output: Output) -> None:
    from underlearn.base.writing import is_among

    if dot is None:
        return
    if is_among(dot, running().inputs()):
        raise InputError("this is an input of the command", "Name another file.", "--dot", dot)
    in_result = output.folder and any(is_among(path, [output.folder]) for path in (dot, *dot.parents))
    if in_result and dot.suffix in _RESULT_SUFFIXES:
        raise InputError("the result in --out may need this name", "End it in .dot.", "--dot", dot)
    if os.path.lexists(dot) and not output.force:
        raise InputError(
            "this file already exists", "Name another, or replace it with --force.", "--dot", dot
        )


def _deliver(output: Output, result: "Answer", dot: Path | None) -> None:
    from underlearn.base.writing import write_file
    from underlearn.report.automata.tables import blocks
    from underlearn.report.automata.terms import shown_evaluation

    output.deliver(result, result.to_json, lambda: blocks(result))
    if dot:
        tell_of_backup(write_file(dot, shown_evaluation(result).diagram().dot(), backup=True))
