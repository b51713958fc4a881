"""`underlearn sweep`: simulate a scenario over a grid of values."""

from collections.abc import Iterable
from typing import Annotated

import typer

from underlearn.base.errors import InputError
from underlearn.cli.commands._study_options import ResumingOut, Scheduler, parse_share, resuming_output
from underlearn.cli.options import Force, Json, Rules, ScenarioFile, Settings, Threads, parse_settings
from underlearn.cli.progress import progress_line
from underlearn.cli.values import parse_values


def command(
    scenario_file: ScenarioFile,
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
    settings: Settings = None,
    rules: Rules = None,
    scheduler: Scheduler = None,
    threads: Threads = None,
    as_json: Json = False,
    out: ResumingOut = None,
    force: Force = False,
) -> None:
    """Simulate a scenario at every point of a grid, on the same draws."""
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
    from underlearn.market.scenario import Scenario
    from underlearn.report.studies.sweep_text import sweep_blocks
    from underlearn.studies.sweep.run import sweep

    scenario = Scenario.load(scenario_file, parse_settings(settings), rules or ())
    with progress_line("Sweeping") as progress:
        found = sweep(
            scenario,
            grid,
            precision=widths,
            max_runs=max_runs,
            keep_runs=keep_runs,
            threads=threads,
            scheduler=scheduler,
            checkpoints=checkpoints,
            force=force,
            progress=progress,
        )
    output.deliver(found, lambda: found.to_json(lazy=True), lambda: sweep_blocks(found))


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
