"""`underlearn design`: the cheapest mechanism that holds the risk under a target."""

from typing import Annotated

import typer

from underlearn.cli.commands._study_options import ResumingOut, Scheduler, parse_share, resuming_output
from underlearn.cli.options import Force, Json, Rules, ScenarioFile, Settings, Threads, parse_settings


def command(
    scenario_file: ScenarioFile,
    max_risk: Annotated[
        str, typer.Option(metavar="P", help="The largest risk for any group, as 0.05 or 5%.")
    ],
    risk: Annotated[
        str, typer.Option(metavar="NAME", help="under_hired, never_hired or dropped.")
    ] = "under_hired",
    max_regret: Annotated[
        float | None,
        typer.Option(metavar="R", help="The largest mean regret, or inf. Default: laissez-faire's."),
    ] = None,
    bill: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="cost_saving or index. Default: cost_saving, or index in two stages."
        ),
    ] = None,
    aim: Annotated[
        str, typer.Option(metavar="NAME", help="Seek the smallest bill, or the most output.")
    ] = "bill",
    consider_pooling: Annotated[
        bool,
        typer.Option("--consider-pooling", help="Also try the pooled learner, alone and with each rule."),
    ] = False,
    families: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Try only these rules. Default: all, and the scenario's own."),
    ] = None,
    effort: Annotated[float, typer.Option(metavar="SECONDS", help="Roughly the CPU time to spend.")] = 10.0,
    settings: Settings = None,
    rules: Rules = None,
    scheduler: Scheduler = None,
    threads: Threads = None,
    as_json: Json = False,
    out: ResumingOut = None,
    force: Force = False,
) -> None:
    """Find the cheapest mechanism that holds every group's risk under a target."""
    target, changes = parse_share(max_risk, "--max-risk"), parse_settings(settings)
    output, checkpoints = resuming_output(as_json, out, force)
    from underlearn.market.scenario import Scenario
    from underlearn.report.studies.design_text import design_blocks
    from underlearn.studies.design.run import design

    scenario = Scenario.load(scenario_file, changes, rules or ())
    found = design(
        scenario,
        target,
        risk=risk,
        max_regret=max_regret,
        bill=bill,
        aim=aim,
        consider_pooling=consider_pooling,
        families=[name.strip() for listed in families or () for name in listed.split(",") if name.strip()],
        effort=effort,
        threads=threads,
        scheduler=scheduler,
        checkpoints=checkpoints,
        force=force,
    )
    output.deliver(found, found.to_json, lambda: design_blocks(found))
