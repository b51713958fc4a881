"""`underlearn sweep`: simulate a scenario, or solve a bandit problem, over a grid of values."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from underlearn.base.errors import InputError
from underlearn.cli.commands._automaton_options import ArrowCost, Deterministic, RandomArms, Tolerance
from underlearn.cli.commands._study_options import ResumingOut, Scheduler, parse_share, resuming_output
from underlearn.cli.options import Force, Json, Rules, Settings, Threads, parse_settings
from underlearn.cli.values import parse_values


def command(
    scenario_file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A scenario or a problem. 'underlearn example' lists some.")
    ],
    vary: Annotated[
        list[str],
        typer.Option(
            metavar="KEY=V1,V2",
            help="A key and its values, or START:STOP:STEP with both ends included. Repeat it for a grid.",
        ),
    ],
    precision: Annotated[
        list[str] | None,
        typer.Option(
            metavar="MEASURE=H",
            help="Add runs until the measure's 95% interval is within H of its mean. May be repeated.",
        ),
    ] = None,
    max_runs: Annotated[
        int, typer.Option(metavar="N", help="With --precision, the most runs for a point.")
    ] = 200_000,
    keep_runs: Annotated[
        bool, typer.Option("--keep-runs", help="With --out, also save every run's values.")
    ] = False,
    states: Annotated[
        int | None, typer.Option(metavar="M", help="For a problem: the most states allowed.")
    ] = None,
    state_cost: Annotated[
        float | None,
        typer.Option(metavar="C", help="For a problem: choose the best size at this cost a state."),
    ] = None,
    arrow_cost: ArrowCost = None,
    deterministic: Deterministic = False,
    random_arms: RandomArms = False,
    certify: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="For a problem: time for each point's bound.")
    ] = None,
    tolerance: Tolerance = None,
    effort: Annotated[
        float | None, typer.Option(help="For a problem: scales the work of the search.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="For a problem: seeds the search.")] = None,
    settings: Settings = None,
    rules: Rules = None,
    scheduler: Scheduler = None,
    threads: Threads = None,
    as_json: Json = False,
    out: ResumingOut = None,
    force: Force = False,
) -> None:
    """Simulate a scenario, or find a bandit's best automaton, at every point of a grid."""
    grid = {
        key: parse_values(text, f"--vary {key}") for key, text in _pairs(vary, "--vary", "rounds=100,1000")
    }
    widths = {
        measure: parse_share(text, f"--precision {measure}")
        for measure, text in _pairs(precision or (), "--precision", "regret=0.5")
    }
    if keep_runs and out is None:
        raise InputError("there is no folder to keep the runs in", "Name one with --out.", "--keep-runs")
    output, checkpoints = resuming_output(as_json, out, force)
    from underlearn.studies.sweep.run import sweep

    search = {"states": states, "state_cost": state_cost, "arrow_cost": arrow_cost, "certify": certify}
    search |= {"tolerance": tolerance, "effort": effort, "seed": seed}
    search |= {"deterministic": deterministic or None, "random_arms": random_arms or None}
    subject = _load(scenario_file, parse_settings(settings), rules or [], grid)
    found = sweep(
        subject,
        grid,
        precision=widths,
        max_runs=max_runs,
        keep_runs=keep_runs,
        threads=threads,
        scheduler=scheduler,
        checkpoints=checkpoints,
        force=force,
        **{name: value for name, value in search.items() if value is not None},
    )
    if hasattr(found, "problem"):
        from underlearn.report.problem_sweeps.text import blocks

        output.deliver(found, found.to_json, lambda: blocks(found))
    else:
        from underlearn.report.studies.sweep_text import sweep_blocks

        output.deliver(found, lambda: found.to_json(lazy=True), lambda: sweep_blocks(found))


def _load(path: Path, changes: dict[str, Any], rules: list[Path], grid: dict[str, list[Any]]) -> Any:
    """A problem, if the file has a key that only problems have, and otherwise a scenario."""
    from underlearn.automata.problem import Problem
    from underlearn.base.models import read_toml
    from underlearn.market.scenario import Scenario

    if not read_toml(path).keys() & Problem.model_fields.keys():
        try:
            return Scenario.load(path, changes, rules)
        except InputError as error:
            # A setting may be whole only with a varied key, as `sharing` is with `firms`.
            with suppress(InputError):
                return Scenario.load(path, changes | {key: values[0] for key, values in grid.items()}, rules)
            raise error from None
    if rules:
        raise InputError("a problem has no hiring rules", "Leave this option out.", "--rules")
    return Problem.load(path).with_changes(changes)


def _pairs(options: Iterable[str], name: str, example: str) -> Iterable[tuple[str, str]]:
    pairs: dict[str, str] = {}
    for option in options:
        key, _, text = (part.strip() for part in option.partition("="))
        if not key or not text:
            raise InputError(f"'{option}' is not a name, = and a value", f"Write {name} {example}.", name)
        if key in pairs:
            raise InputError(f"'{key}' is given twice", "Give it once.", name)
        pairs[key] = text
    return pairs.items()
