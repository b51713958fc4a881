"""Would exploring have paid on this table, how much, and for whom?"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from underlearn.auditing.backtesting.market import replayed_market, selection_rate, with_full_knowledge
from underlearn.auditing.backtesting.policies import FULL_KNOWLEDGE, YARDSTICKS, Policies, policies_on_trial
from underlearn.auditing.backtesting.question import BacktestQuestion
from underlearn.auditing.backtesting.results import Backtest
from underlearn.auditing.backtesting.tallies import curve_table, estimate_table
from underlearn.auditing.fitting.posterior import Posterior
from underlearn.auditing.fitting.records import Records, read_records
from underlearn.auditing.notes import LEARNERS, by_group, reading_notes
from underlearn.auditing.reading.outcomes import read_outcomes
from underlearn.base.arguments import check_type
from underlearn.base.numbers import counted
from underlearn.base.progress import Progress, part_of
from underlearn.base.progress_line import shows_progress
from underlearn.base.threads import thread_count
from underlearn.market.rules.loading import RuleSources
from underlearn.market.simulate import simulate
from underlearn.tables.reading import TableSource, read_table


@shows_progress("Replaying")
def backtest(
    table: TableSource,
    outcome: str,
    features: Sequence[str],
    *,
    group: str | Sequence[str] | None = None,
    pool_size: int = 100,
    openings: int | None = None,
    cutoff: float | None = None,
    rounds: int = 30,
    runs: int = 500,
    history: int = 50,
    delay: int = 0,
    model: str = "blind",
    policies: Policies = None,
    rules: RuleSources = None,
    selected: str | None = None,
    drop_unknown: bool = False,
    shares: Mapping[str, float] | None = None,
    categories: Sequence[str] = (),
    as_is: Sequence[str] = (),
    lower_is_better: bool = False,
    good: str | float | None = None,
    encoding: str | None = None,
    seed: int = 1,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Backtest:
    """Replay selection policies on a table in which every row has its real outcome.

    Each run starts from a few random rows, and then meets pools of applicants drawn from the table. It learns
    only the outcomes of those whom it selects. All policies meet the same pools.

    Parameters
    ----------
    table
        A path, a pandas or Polars data frame, or an Arrow table, with a row per applicant.
    outcome
        The column that says how each person turned out.
    features
        The columns that were known beforehand.
    group
        The column of groups, or several, to see who gains or loses selections. By default there is none.
    pool_size
        The applicants in each round.
    openings
        The most who are selected in a round. By default a tenth of the pool, or no cap with a `cutoff`.
    cutoff
        Select only those predicted to do better than this outcome. By default there is none.
    rounds
        The rounds of selection in each run.
    runs
        How many times the replay is repeated.
    history
        The random rows that each run knows at its start.
    delay
        The rounds that pass before an outcome is known.
    model
        Whether predictions ignore the group ("blind"), adjust for it ("pooled") or are fitted to each group
        alone ("separate").
    policies
        Rules' names such as "ucb" or "ucb:2", mechanisms or your own rules, as a list or by name. By default
        "ucb", "information" and all of `rules`. "do nothing", "random" and "full knowledge" always take part.
    rules
        Your own rules, or the files or modules that hold them, so that `policies` may name them.
    selected
        The column that marks who was selected. Their share is then the default for `openings`.
    drop_unknown
        Leave out the rows without an outcome, however many. By default, more than 5% are refused.
    shares
        Some groups' shares of the applicants. By default, those of the table.
    categories
        The features whose numbers are codes, not amounts.
    as_is
        The columns that are not checked for bad cells.
    lower_is_better
        Whether a smaller outcome is the better one.
    good
        Which of two outcomes is wanted, such as "repaid". By default, the larger.
    encoding
        The encoding of a text file. By default it is detected.
    seed
        Seeds the draws.
    threads
        The threads to use. By default, all cores. The numbers do not depend on it.
    progress
        A function that is told the share of the work done.

    Returns
    -------
    Backtest
        The verdict, and each policy's outcomes and selections by group.

    Examples
    --------
    >>> found = ul.backtest(ul.example("acs12"), "income", ["age", "edu"], drop_unknown=True, runs=16)
    >>> found.policies
    ['do nothing', 'random', 'full knowledge', 'ucb', 'information']
    """
    question = BacktestQuestion.of(locals())
    check_type(drop_unknown, bool, "True or False", "drop_unknown")
    on_trial, threads, progress = policies_on_trial(policies, rules), thread_count(threads), part_of(progress)
    rows = read_table(table, question.columns, False, question.encoding)
    unknown = np.isnan(read_outcomes(rows, question))
    rate = selection_rate(rows, unknown, question, drop_unknown)
    if question.openings is None and question.cutoff is None:
        question = question.model_copy(update={"openings": max(1, round(rate * question.pool_size))})
    # Here the outcomes of those who were not selected count too.
    records = read_records([rows], question.model_copy(update={"selected": None}), np.flatnonzero(unknown))
    linear = Posterior.fit(records)
    scenario = replayed_market(records, linear, question, on_trial)

    learners = simulate(scenario, threads, part_of(progress, 0, 0.85))
    knowing = simulate(with_full_knowledge(scenario, records, linear), threads, part_of(progress, 0.85, 0.15))
    results = {name: knowing if name == FULL_KNOWLEDGE else learners for name in (*YARDSTICKS, *on_trial)}
    groups = pd.DataFrame(
        {
            "group": list(scenario.groups),
            "rows": [records.rows[records.groups.index(name)] for name in scenario.groups],
            "applicant_share": scenario.population.shares,
        }
    )
    notes = [*records.remarks, *reading_notes(records, question), *_process_notes(records, question)]
    tables = estimate_table(results, records), curve_table(results, records.scale)
    return Backtest(question, *tables, groups, notes, records.remarks)


def _process_notes(records: Records, question: BacktestQuestion) -> Iterator[str]:
    if records.without_outcome.any():
        yield f"Rows left out for a missing outcome: {by_group(records, records.without_outcome)}."
    whom = "everyone" if question.openings is None else f"the best {question.openings:,}"
    bar = "" if question.cutoff is None else f" predicted to do better than {question.cutoff:g}"
    yield (
        f"Each run starts from {counted(question.history, 'random row')} (--history). In each of "
        f"{counted(question.rounds, 'round')} (--rounds), it selects {whom}{bar} among "
        f"{question.pool_size:,} applicants (--openings, --cutoff, --pool-size)."
    )
    fit = "logistic" if records.scale.binary else "linear"
    late = f"{counted(question.delay, 'round')} late" if question.delay else "after each round"
    yield f"{LEARNERS[question.model]} (--model). It is {fit}, and learns outcomes {late} (--delay)."
    yield (
        "Each run learns from a random half of the rows and is scored on the other half, so no policy gains "
        "by remembering a person. Only 'full knowledge' has seen every row."
    )
