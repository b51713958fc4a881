"""What a reader must know of how the table was read, and of what had to be assumed."""

from collections.abc import Iterable, Iterator
from itertools import compress

import numpy as np
from scipy import special

from underlearn.auditing.fitting.pool import FEWEST_ROWS
from underlearn.auditing.fitting.process import Process
from underlearn.auditing.fitting.records import Records
from underlearn.auditing.question import TableQuestion
from underlearn.auditing.reading.columns import Category

PLAIN_NOISE_RATIO = 1.5


def _names(records: Records, chosen: Iterable[object]) -> str:
    return ", ".join(f"'{name}'" for name in compress(records.groups, chosen))


def reading_notes(records: Records, question: TableQuestion) -> Iterator[str]:
    """How the rows and columns were read."""
    better = "Lower" if question.lower_is_better else "Higher"
    kind = ", and it takes two values" if records.scale.binary else ""
    if question.good is None:
        yield f"{better} is better for '{question.outcome}'{kind}."
    else:
        yield f"The outcome is 1 where '{question.outcome}' is '{question.good}', and otherwise 0."
    features = records.whitening.features
    described = (
        f"'{each.name}' ({len(each.keys)} categories)" if isinstance(each, Category) else f"'{each.name}'"
        for each in features
    )
    yield f"Features: {', '.join(described)}."
    if constant := [f"'{each.name}'" for each in features if not each.varies]:
        yield f"These features have no two different values: {', '.join(constant)}."
    if records.without_outcome.any():
        counts = zip(records.groups, records.without_outcome, strict=True)
        listed = ", ".join(f"{count:,} of '{name}'" for name, count in counts if count)
        yield f"Rows left out for a missing outcome: {listed}."
    if records.without_group:
        yield f"Rows left out for a missing group: {records.without_group:,}."
    if names := _names(records, records.withheld):
        yield (
            f"With only one or two outcomes, {names} must count as under-learned. Those outcomes are "
            "left out, since any figure would reveal them."
        )


def table_notes(process: Process) -> Iterator[str]:
    """How the table was read, and how far its rows can be trusted."""
    yield from reading_notes(process.records, process.question)
    if names := _names(process.records, process.mostly_prior):
        yield f"Results for {names} are mostly prior: they rest more on other groups' rows than on their own."
    yield from _noise_notes(process)


def _noise_notes(process: Process) -> Iterator[str]:
    posterior, records = process.posterior, process.records
    # An outcome that is a formula of the features leaves only rounding errors to compare.
    if (
        records.scale.binary
        or posterior.noise_sd**2 < 1e-6 * posterior.sums[:, -1, -1].sum() / records.rows.sum()
    ):
        return
    for name, rows, sums in zip(process.records.groups, process.records.rows, posterior.sums, strict=True):
        degrees = rows - posterior.width
        if degrees < 10:
            continue
        fit = np.linalg.lstsq(sums[:-1, :-1], sums[:-1, -1], rcond=1e-10)[0]
        squares = max(0.0, sums[-1, -1] - fit @ sums[:-1, -1]) / posterior.noise_sd**2
        ratio, chance = (squares / degrees) ** 0.5, special.chdtr(degrees, squares)
        if max(ratio, 1 / (ratio or 1)) > PLAIN_NOISE_RATIO and min(chance, 1 - chance) < 0.001:
            yield (
                f"Outcomes of '{name}' scatter {ratio:.2g} times as widely as the one noise estimate that "
                f"all groups are given, so its errors are {'larger' if ratio > 1 else 'smaller'} than shown."
            )


def pool_notes(process: Process) -> Iterator[str]:
    """What is assumed of future applicants."""
    question, pool = process.question, process.pool
    yield (
        f"The horizon is {question.rounds:,} more selections (--rounds), each of one among "
        f"{question.pool_size:g} applicants on average (--pool-size)."
    )
    if process.records.has_applicant_table and sum(map(len, process.records.applicants)) < FEWEST_ROWS:
        yield "The applicant table is short, so past selections are added to it for their features."
    elif process.records.has_applicant_table:
        yield "Future applicants are drawn from the applicant table."
    else:
        yield (
            "Future applicants are assumed to resemble past selections, which understates both their variety "
            "and what is at stake. An applicant table (--applicants) removes this assumption."
        )
    if names := _names(process.records, pool.borrowed & (pool.shares > 0)):
        yield f"With under {FEWEST_ROWS} rows to go by, applicants of {names} get all groups' features."
