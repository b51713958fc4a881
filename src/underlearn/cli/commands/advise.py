"""`underlearn advise`: predictions, bonuses and finalist seats for today's candidates."""

from pathlib import Path
from typing import Annotated

import typer

from underlearn.base.errors import InputError
from underlearn.cli.commands import _auditing_options as shared
from underlearn.cli.options import Encoding, Force, Json, Out, Threads
from underlearn.cli.output import Output


def command(
    table: shared.History,
    candidates: Annotated[
        Path, typer.Option(metavar="TABLE", help="A row per candidate, with the group and features.")
    ],
    group: shared.GroupColumn,
    outcome: shared.OutcomeColumn,
    features: shared.Features,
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
    finalists: Annotated[int | None, typer.Option(metavar="N", help="Finalist seats. Default: 3.")] = None,
    id_column: Annotated[
        str | None, typer.Option("--id", metavar="COLUMN", help="The column that names the candidates.")
    ] = None,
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
        int | None, typer.Option(metavar="N", help="Seeds the draw that breaks a tie. Default: 1.")
    ] = None,
    threads: Threads = None,
    as_json: Json = False,
    out: Out = None,
    force: Force = False,
) -> None:
    """Advise on today's candidates: each one's prediction, bonus and finalist seat."""
    output = Output(as_json, out, force)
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
    result = advise(
        table,
        candidates,
        group,
        outcome,
        shared.column_names(features),
        policy=policy,
        finalists=finalists,
        id_column=id_column,
        applicants=applicants,
        categories=shared.column_names(categories) or None,
        lower_is_better=lower_is_better or None,
        as_is=shared.column_names(as_is) or None,
        good=good,
        encoding=encoding,
        seed=seed,
        rounds=rounds,
        pool_size=pool_size,
        shares=shared.parse_shares(share) or None,
    )
    output.deliver(result, result.to_json, lambda: advice_blocks(result))
