"""`underlearn replay`: run the mechanisms over given candidates."""

from pathlib import Path
from typing import Annotated

import typer

from underlearn.cli.options import Encoding, Force, Json, Out, Rules, ScenarioFile, Settings, parse_settings
from underlearn.cli.output import Output

RoundsFile = Annotated[
    Path,
    typer.Argument(metavar="ROUNDS", help="A table with a row per candidate: round, group, skill, features."),
]
UnusedThreads = Annotated[
    int | None,
    typer.Option("--threads", metavar="N", min=1, help="As for other commands. One history uses one thread."),
]


def command(
    scenario_file: ScenarioFile,
    rounds_file: RoundsFile,
    settings: Settings = None,
    rules: Rules = None,
    encoding: Encoding = None,
    threads: UnusedThreads = None,
    as_json: Json = False,
    out: Out = None,
    force: Force = False,
) -> None:
    """Run the mechanisms over given candidates, decision by decision."""
    output = Output("market", as_json, out, force)
    from underlearn.market.replay import replay
    from underlearn.market.scenario import Scenario
    from underlearn.report.market.history_text import history_blocks

    scenario = Scenario.load(scenario_file, parse_settings(settings), rules or ())
    history = replay(scenario, rounds_file, encoding=encoding)
    output.deliver(history, history.to_json, lambda: history_blocks(history))
