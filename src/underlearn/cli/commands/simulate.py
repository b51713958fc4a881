"""`underlearn simulate`: compare mechanisms by Monte Carlo, or pull out one run."""

from __future__ import annotations

from typing import Annotated

import typer

from underlearn.base.errors import InputError
from underlearn.cli.options import Force, Json, Out, Rules, ScenarioFile, Settings, Threads, parse_settings
from underlearn.cli.output import Output

TracedRun = Annotated[
    int | None, typer.Option("--trace", metavar="RUN", help="Show this one run (from 0), round by round.")
]
TracedRounds = Annotated[
    int | None, typer.Option("--trace-rounds", metavar="N", help="With --trace, stop after N rounds.")
]


def command(
    scenario_file: ScenarioFile,
    settings: Settings = None,
    run: TracedRun = None,
    rounds: TracedRounds = None,
    rules: Rules = None,
    threads: Threads = None,
    as_json: Json = False,
    out: Out = None,
    force: Force = False,
) -> None:
    """Compare hiring mechanisms by Monte Carlo."""
    if run is None and rounds is not None:
        raise InputError("there is no run to stop", "Name one with --trace RUN.", "--trace-rounds")
    output = Output("market", as_json, out, force)
    from underlearn.market.scenario import Scenario

    scenario = Scenario.load(scenario_file, parse_settings(settings), rules or ())
    if run is None:
        from underlearn.market.simulate import simulate
        from underlearn.report.market.findings import simulation_blocks

        result = simulate(scenario, threads, curves=out is not None)
        output.deliver(result, result.to_json, lambda: simulation_blocks(result))
    else:
        from underlearn.market.trace import trace
        from underlearn.report.market.history_text import history_blocks

        history = trace(scenario, run, rounds)
        output.deliver(history, history.to_json, lambda: history_blocks(history))
