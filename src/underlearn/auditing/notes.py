"""What a reader must know of how the table was read, and of what had to be assumed."""

from collections.abc import Iterable, Iterator
from itertools import compress

import numpy as np
from scipy import special

from underlearn.auditing.fitting.cadence import past_rate
from underlearn.auditing.fitting.pool import FEWEST_ROWS
from underlearn.auditing.fitting.process import Process, sees_group
from underlearn.auditing.fitting.records import Records
from underlearn.auditing.question import TableQuestion
from underlearn.auditing.reading.columns import Category
from underlearn.auditing.reading.groups import NO_GROUP
from underlearn.base.numbers import counted, listed
from underlearn.market.measures import FEWEST_ORACLE_HIRES

PLAIN_NOISE_RATIO = 1.5
LEARNERS = {
    "blind": "One regression serves everyone, and does not see the group",
    "pooled": "One regression serves everyone, with an adjustment for each group",
    "separate": "Each group has its own regression",
    "score": "Your own score ranks the applicants, and does not change",
}


def _names(records: Records, chosen: Iterable[object]) -> str:
    return ", ".join(f"'{name}'" for name in compress(records.groups, chosen))


def by_group(records: Records, counts: Iterable[int]) -> str:
    return ", ".join(
        f"{count:,} of '{name}'" for name, count in zip(records.groups, counts, strict=True) if count
    )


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
    if records.without_group:
        fate = f"They count as '{NO_GROUP}'" if NO_GROUP in records.groups else "They are left out"
        yield f"Rows with a missing group: {records.without_group:,}. {fate}."
    if names := _names(records, records.withheld):
        yield (
            f"With only one or two outcomes, {names} must count as under-learned. Those outcomes are "
            "left out, since any figure would reveal them."
        )


def table_notes(process: Process, model: str) -> Iterator[str]:
    """How the table was read, and how far its rows can be trusted."""
    records, question = process.records, process.question
    yield from reading_notes(records, question)
    if records.without_outcome.any() and question.selected is None:
        yield (
            "Rows with a missing outcome count only as applicants: "
            f"{by_group(records, records.without_outcome)}. To see selection rates, give --selected."
        )
    if (question.selected is not None or records.tables[1:]) and records.decisions.selected.all():
        yield "Every row was selected, so there are no rates. For those, put the rejected in the same table."
    if (periods := records.decisions.periods) is not None and not periods.ordered:
        yield (
            f"The labels in '{question.period}' do not show their order in time, so there are no trends. "
            "For those, write periods as 2026-03, or number them."
        )
    if waiting := records.decisions.waiting.sum():
        yield f"Selections that still wait for their outcome, and so teach nothing yet: {waiting:,}."
    if records.ignored_outcomes:
        yield (
            f"Outcomes of rows that were not selected are not used: {records.ignored_outcomes:,}. "
            "If they are real, 'underlearn backtest' can replay policies on them."
        )
    if question.weights is not None:
        yield f"Rates, shares and the fit are weighted by '{question.weights}'. Counts are of rows."
    yield from _fit_notes(process)
    if sees_group(model) and (names := _names(records, process.mostly_prior)):
        yield f"Results for {names} are mostly prior: they rest more on other groups' rows than on their own."
    yield from _noise_notes(process)


def _fit_notes(process: Process) -> Iterator[str]:
    check, line = process.fits.check, process.fits.line
    if check and check.curved:
        curved = listed([f"'{name}'" for name in check.curved])
        yield f"The fit bends in {curved}, since that predicts held-out rows better."
    if check and check.link.name == "log":
        yield "Features multiply the predicted outcome rather than add to it, so it is never negative."
    if line:
        basis = (
            "as the table shows"
            if line.shown
            else "which the table cannot confirm. If not, negate the column"
        )
        yield f"{'Higher' if line.slope > 0 else 'Lower'} scores are taken to be better, {basis}."
    if line and not line.supported:
        yield "Among past selections, a better score did not go with a better outcome."


def _noise_notes(process: Process) -> Iterator[str]:
    posterior, records = process.fits.linear, process.records
    # An outcome that is a formula of the features leaves only rounding errors to compare.
    if (
        records.scale.binary
        or posterior.noise_sd**2 < 1e-6 * posterior.sums[:, -1, -1].sum() / records.rows.sum()
    ):
        return
    for name, weights, sums in zip(records.groups, records.weights, posterior.sums, strict=True):
        degrees = weights.sum() - posterior.width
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
    records, pool = process.records, process.pool
    if len(records.tables) == 1 and records.knows_applicants:
        yield "Future applicants are drawn from all rows of the table."
    elif not records.knows_applicants:
        yield (
            "Future applicants are assumed to resemble past selections, which understates both their variety "
            "and what is at stake, and hides any blind spot. To remove this assumption, add those who were "
            "turned down (--selected or --applicants)."
        )
    elif records.people.applies.sum() < FEWEST_ROWS:
        yield "The applicant table is short, so past selections are added to it for their features."
    else:
        yield "Future applicants are drawn from the applicant table."
    if names := _names(process.records, pool.borrowed & (pool.shares > 0)):
        yield f"With under {FEWEST_ROWS} rows to go by, applicants of {names} get all groups' features."


def cadence_notes(process: Process) -> Iterator[str]:
    """What is assumed of future rounds, and which of it the table gave."""
    cadence, question = process.cadence, process.question
    whom = "everyone" if cadence.openings is None else f"the best {cadence.openings:,}"
    bar = "" if cadence.cutoff is None else f" who would do better than {cadence.cutoff:g}"
    late = f"{counted(cadence.delay, 'round')} late" if cadence.delay else "before the next round"
    yield (
        f"The horizon is {counted(cadence.rounds, 'round')} (--rounds). Each selects {whom}{bar} among "
        f"{round(cadence.pool_size, 1):,.10g} applicants on average (--openings, --cutoff, --pool-size). "
        f"Outcomes arrive {late} (--delay)."
    )
    if rate := past_rate(process.records, question):
        periods = process.records.decisions.periods
        size = "" if periods is None else f" in {counted(len(periods.categories), 'period')}"
        yield f"The table selected {rate:.1%} of its applicants{size}."
        if periods is None and question.pool_size is None and question.openings is None:
            yield "The size of a round is assumed. Give the real --pool-size, or a column of --period."
    elif question.pool_size is None:
        yield (
            "The number who apply for each place is assumed. Give the real --pool-size, or have all "
            "applicants in one table and mark the selected (--selected)."
        )
    if cadence.simulated < 1:
        yield (
            f"Only {cadence.simulated:.1%} of each round is simulated, and totals are scaled up. That "
            "process learns more slowly than the real one, so risks and losses err on the high side. "
            f"A group is too rare to assess if an oracle would select under "
            f"{FEWEST_ORACLE_HIRES / cadence.simulated:,.0f} of it."
        )
