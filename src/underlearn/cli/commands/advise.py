"""`underlearn advise`: whom to select among today's candidates."""

from pathlib import Path
from typing import Annotated, Any

import typer

from underlearn.base.errors import InputError
from underlearn.cli.commands import _auditing_options as shared
from underlearn.cli.commands._study_options import parse_share
from underlearn.cli.options import Encoding, Force, Json, Out, Threads
from underlearn.cli.output import Output


def command(
    candidates: Annotated[
        Path, typer.Option(metavar="TABLE", help="A row per candidate, with the features.")
    ],
    table: Annotated[
        Path | None,
        typer.Argument(metavar="TABLE", help="The history. With --follow, give it if it has new rows."),
    ] = None,
    outcome: Annotated[str | None, shared.OUTCOME] = None,
    features: shared.Features = None,
    group: shared.GroupColumns = None,
    openings: shared.Openings = None,
    cutoff: shared.Cutoff = None,
    explore: Annotated[
        str,
        typer.Option(
            metavar="SHARE", help="The share of seats that are drawn among the others, as 0.1 or 10%."
        ),
    ] = "0",
    model: shared.ModelName = None,
    rule: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="ucb (the default), hybrid, information, rooney or laissez-faire."),
    ] = None,
    strength: Annotated[
        float | None,
        typer.Option(metavar="X", min=0, help="The bonus in standard errors, or for information a multiple."),
    ] = None,
    follow: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Apply the recommendation of this saved audit.")
    ] = None,
    finalists: Annotated[
        int | None, typer.Option(metavar="N", help="Finalist seats. Default: 3 for one opening.")
    ] = None,
    id_column: Annotated[
        str | None, typer.Option("--id", metavar="COLUMN", help="The column that names the candidates.")
    ] = None,
    selected: shared.Selected = None,
    period: shared.Period = None,
    weights: shared.Weights = None,
    score: shared.Score = None,
    applicants: shared.Applicants = None,
    categories: shared.Categories = None,
    as_is: shared.AsIs = None,
    lower_is_better: shared.LowerIsBetter = False,
    good: shared.Good = None,
    encoding: Encoding = None,
    rounds: shared.Rounds = None,
    pool_size: shared.PoolSize = None,
    share: shared.Shares = None,
    seed: Annotated[
        int | None,
        typer.Option(metavar="N", help="Seeds the draws for ties and exploring seats. Default: 1."),
    ] = None,
    threads: Threads = None,
    as_json: Json = False,
    out: Out = None,
    force: Force = False,
) -> None:
    """Advise on today's candidates: whom to select, and each one's prediction, bonus and chance."""
    settings = shared.settings(locals(), table=table, explore=parse_share(explore, "--explore"))
    settings = {
        key: value for key, value in settings.items() if key not in ("rule", "strength", "follow", "threads")
    }
    output = Output("auditing", as_json, out, force)
    if follow and (rule or strength is not None):
        raise InputError("--follow sets the rule and its strength", "Leave out --rule and --strength.")
    from underlearn.auditing.advising.run import advise
    from underlearn.auditing.results import Audit
    from underlearn.market.rules.mechanisms import Mechanism, as_mechanism
    from underlearn.report.auditing.advice_text import advice_blocks
    from underlearn.store.reading import load

    mechanism = as_mechanism({"rule": rule or "ucb"})
    if strength is not None:
        if mechanism.strength_key is None:
            raise InputError(f"'{mechanism.rule}' has no strength", "Leave it out.", "--strength")
        mechanism = as_mechanism({"rule": mechanism.rule, mechanism.strength_key: strength})
    policy = load(follow) if follow else mechanism
    if not isinstance(policy, Audit | Mechanism):
        raise InputError(
            "this result is not an audit", "Give the folder that audit --out wrote.", file=follow
        )
    result = advise(**settings, policy=policy)

    def document() -> dict[str, Any]:
        # An iterator is written a line for each item, which is several times as fast.
        whole = result.to_json()
        return whole | {"candidates": iter(whole["candidates"])}

    output.deliver(result, document, lambda: advice_blocks(result))
