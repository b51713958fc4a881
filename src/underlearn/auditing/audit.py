"""Auditing a selection process: who was selected, whom it knows too little about, and what would help."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from underlearn.auditing.advising.following import advised_model
from underlearn.auditing.findings.blind_spots import BlindSpot, blind_spots, shut_out_group
from underlearn.auditing.findings.disparity import disparities, level_table
from underlearn.auditing.findings.fixes import Fixes
from underlearn.auditing.findings.forecast import judged
from underlearn.auditing.findings.outlook import MOST_RUNS, with_forecast
from underlearn.auditing.findings.rates import rate_tables
from underlearn.auditing.findings.rejected import the_rejected
from underlearn.auditing.findings.trials import trial_of_the_rejected
from underlearn.auditing.fitting.influence import Doubt, most_unusual
from underlearn.auditing.fitting.process import Process
from underlearn.auditing.fitting.saved_fit import SavedFit, private_predictor
from underlearn.auditing.fitting.stand_in import stand_in
from underlearn.auditing.notes import cadence_notes, pool_notes, table_notes
from underlearn.auditing.question import Question
from underlearn.auditing.reading.sources import digest, stamp
from underlearn.auditing.results import (
    DO_NOTHING,
    FORECAST_COLUMNS,
    GAP_COLUMNS,
    SPOT_COLUMNS,
    Audit,
    described,
)
from underlearn.base.errors import InputError
from underlearn.base.models import Model, Number
from underlearn.base.progress import Progress, part_of
from underlearn.base.progress_line import shows_progress
from underlearn.base.threads import thread_count
from underlearn.market.rules.mechanisms import LaissezFaire
from underlearn.market.scenario import Scenario
from underlearn.studies.execution.effort import seconds_per_run, whole_blocks
from underlearn.tables.reading import TableSource

FEWEST_RUNS = 256
MAX_SECONDS_PER_RUN = 0.1
"""Past this, even the smallest search takes about an hour."""


class _Target(Model):
    max_risk: Annotated[Number, Field(ge=0.001, lt=1)]
    effort: Annotated[Number, Field(gt=0, le=1000)]


@shows_progress("Auditing")
def audit(
    table: TableSource,
    group: str | Sequence[str] | None = None,
    outcome: str | None = None,
    features: Sequence[str] = (),
    *,
    selected: str | None = None,
    applicants: TableSource | None = None,
    period: str | None = None,
    weights: str | None = None,
    probability: str | None = None,
    score: Any = None,
    model: str | None = None,
    pool_size: float | None = None,
    openings: int | None = None,
    cutoff: float | None = None,
    delay: int | None = None,
    rounds: int | None = None,
    shares: Mapping[str, float] | None = None,
    categories: Sequence[str] = (),
    as_is: Sequence[str] = (),
    lower_is_better: bool = False,
    good: str | float | None = None,
    encoding: str | None = None,
    max_risk: float = 0.1,
    effort: float = 1.0,
    seed: int | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Audit:
    """Find whom a selection process has stopped learning about, whether that will mend, and the cheapest fix.

    Parameters
    ----------
    table : path or data frame
        A row per applicant, or per past selection such as a hire or a loan.
    group : str or list of str, default=None
        The column that holds each row's group. Several give their intersections. None means no groups.
    outcome : str, default=None
        The column that says how each selection turned out: a number, or one of two values. It must be given.
    features : list of str, default=()
        The columns that were known before each selection. Only with a `score` may there be none.
    selected : str, default=None
        The column that marks who was selected. None means those who have an outcome.
    applicants : path or data frame, default=None
        A row per applicant, with the group and the features, if `table` holds only the selected.
    period : str, default=None
        The column with each cohort's date or label. It gives trends, and the defaults of `pool_size`,
        `openings` and `delay`.
    weights : str, default=None
        The column of sampling weights.
    probability : str, default=None
        The column with each row's chance of selection, as `advise` logs it.
    score : str or fitted model, default=None
        The column with your own score, or an object with `predict` or `predict_proba` that makes it.
    model : str, default=None
        Whether your predictions ignore the group ("blind"), adjust for it ("pooled") or are fitted to each
        group alone ("separate"). None means "blind", unless past selections plainly depended on the group.
    pool_size : float, default=None
        The mean number of applicants in a round. None goes by the table, or else means 10 for each opening.
    openings : int, default=None
        The most who are selected in a round. None goes by the table, or else means 1, or any with a `cutoff`.
    cutoff : float, default=None
        Only those predicted to beat this outcome are selected. With a `score`, it is a value of that score.
    delay : int, default=None
        The rounds that pass before an outcome is known. None goes by the periods, or else means 0.
    rounds : int, default=None
        How many rounds are still to come. None means enough for 1,000 selections, and at least 10.
    shares : dict of str to float, default=None
        Some groups' shares of the applicants. The other groups divide the rest. None takes all shares from
        the tables.
    categories : list of str, default=()
        Features whose numbers are codes, not amounts.
    as_is : list of str, default=()
        Columns that are right as they stand, and are not checked for bad cells.
    lower_is_better : bool, default=False
        Set it for outcomes such as defaults, or days to fill.
    good : str or float, default=None
        Which of two outcomes is wanted, such as "repaid". An outcome of two words needs it.
    encoding : str, default=None
        The encoding of text files, such as "cp1251". None detects it.
    max_risk : float, default=0.1
        The verdict is "intervene" if some group's risk is clearly above this. The risk is its chance of
        getting under half the selections that an oracle, which knows the truth, would give it.
    effort : float, default=1.0
        A multiple of the runs spent. More narrows the borderline, and finds a cheaper policy.
    seed : int, default=None
        Seeds the forecast. None means 1.
    threads : int, default=None
        How many threads to use. None means all cores. The numbers do not depend on it.
    progress : callable, default=None
        Called now and then with the share of the work done, from 0 to 1.

    Returns
    -------
    Audit
        The verdict, selection rates, blind spots, each group's forecast, and the policies compared.

    Examples
    --------
    >>> import underlearn as ul
    >>> table = ul.example("locked-out")
    >>> columns = {"group": "school", "outcome": "performance", "features": ["test_score", "experience"]}
    >>> found = ul.audit(table, **columns, rounds=100, effort=0.1)
    >>> sorted(found.groups["group"])
    ['bootcamp', 'university']
    """
    question = Question.of(locals())
    target, threads = _Target(max_risk=max_risk, effort=effort), thread_count(threads)
    progress = part_of(progress)
    stamped = stamp(table)
    process = Process.fit(table, applicants, question, score)
    if question.group is not None and np.count_nonzero(process.pool.shares) < 2:
        only = process.records.groups[process.pool.shares.argmax()]
        cause = f"only '{only}' applies, so no group can be shut out"
        remedy = "Leave out --group, choose another column, or add applicants of the groups never selected."
        raise InputError(cause, remedy, f"column '{question.group_columns[0]}'")
    scenario, spots = _planned(process, target.effort), blind_spots(process)
    found = _from_the_table(process, scenario, spots, target.max_risk)
    if process.shortage:
        groups = found.groups.assign(**dict.fromkeys(FORECAST_COLUMNS[2:] + GAP_COLUMNS, np.nan))
        return _concluded(replace(found, groups=groups), process)
    if (excess := seconds_per_run(scenario) / MAX_SECONDS_PER_RUN) > 1:
        cause = f"this forecast is {excess:,.1f} times the largest that an audit allows"
        raise InputError(cause, "Lower --rounds or --pool-size, or use fewer features or groups.")
    unusual = most_unusual(process, process.model)
    fixes = Fixes.of(process, scenario, target.max_risk, target.effort, threads)
    found = _concluded(with_forecast(found, fixes, unusual, progress), process)
    # A table that was edited during the audit must not pass for the one that was fitted.
    marks = digest(table, question), stamp(table)
    marks = marks if marks[1] == stamped else (None, None)
    return replace(found, saved_fit=_saved_fit(found, process, unusual, marks))


def _planned(process: Process, effort: float) -> Scenario:
    """The market if nothing changes, with as many runs as the effort affords."""
    scenario = process.scenario()
    affordable = np.clip(0.2 / seconds_per_run(scenario), FEWEST_RUNS, MOST_RUNS) * effort
    runs = whole_blocks(max(affordable, FEWEST_RUNS))
    return scenario.model_copy(update={"runs": runs, "mechanisms": {DO_NOTHING: LaissezFaire()}})


def _from_the_table(
    process: Process, scenario: Scenario, spots: Sequence[BlindSpot], max_risk: float
) -> Audit:
    """All of an audit that takes no simulation."""
    records = process.records
    rates, trend = rate_tables(records, process.question)
    stored = stand_in(process).scenario()
    return Audit(
        question=process.question,
        process=_assumed(process),
        verdict="too little data",
        reason=process.shortage,
        max_risk=max_risk,
        groups=_group_table(process),
        notes=[
            *records.remarks,
            *table_notes(process, process.model),
            *cadence_notes(process),
            *pool_notes(process),
        ],
        scenario=stored.model_copy(update={"runs": scenario.runs, "mechanisms": scenario.mechanisms}),
        rates=rates,
        trend=trend,
        blind_spots=pd.DataFrame([spot.to_json() for spot in spots], columns=SPOT_COLUMNS),
        rejected=the_rejected(process, spots),
        trial=_trial_of(spots),
        fit=_fit_check(process),
        doubts=records.remarks,
    )


def _trial_of(spots: Sequence[BlindSpot]) -> dict[str, Any] | None:
    """That of the costliest blind spot which the awaited outcomes will not settle."""
    for spot in spots:
        if spot.waiting < spot.trial.seats:
            why = f"About {spot.deserving:.0%} of those in the blind spot may deserve selection."
            return {"why": why, **spot.trial._asdict()}
    return None


def _concluded(found: Audit, process: Process) -> Audit:
    """With whoever is kept out in a way that the forecast cannot see, and any disparity between groups."""
    kept_out = [
        f"The process knows almost nothing of applicants for whom {spot['description']}. Of "
        f"{spot['applicants']:,}, it has the outcome of {spot['outcomes'] or 'none'}"
        + (f", and awaits {spot['waiting']:,}." if spot["waiting"] else ".")
        for spot in found.blind_spots[:1].to_dict("records")
    ]
    grounds, verdict, trial = [found.reason, *kept_out], found.verdict, found.trial
    if verdict == "no action" and (group := shut_out_group(process)):
        kept_out.append(f"Almost nobody of '{group}' was selected, which their features do not explain.")
        why = f"The table cannot show how '{group}' would do."
        trial = trial or {"why": why, **trial_of_the_rejected(process, group=group)._asdict()}
    if verdict == "no action" and kept_out:
        verdict = "borderline"
        grounds = [*kept_out, "The forecast does not repeat whatever has kept them out.", found.reason]
    places, outcome = found.groups["hires"].sum(), found.question.outcome
    beside = list(disparities(found.rates, judged(found.groups, process), outcome, places))
    return replace(found, verdict=verdict, reason=" ".join(grounds + beside), disparities=beside, trial=trial)


def _assumed(process: Process) -> dict[str, Any]:
    inferred = process.question.model is None and process.model == "separate" and process.dependence
    known = described(process.model, process.cadence, int(process.records.decisions.selected.sum()))
    return known | {"dependence": inferred._asdict() if inferred else None}


def _group_table(process: Process) -> pd.DataFrame:
    records = process.records
    columns = {
        "group": records.groups,
        "rows": records.rows + records.withheld,
        "rows_without_outcome": records.without_outcome,
        # An exact figure from all the rows, beside the stored sums, would solve for one that they lack.
        "uncertainty_ratio": [float(f"{ratio:.2g}") for ratio in process.uncertainty_ratios()],
        "mostly_prior": process.mostly_prior,
        "applicant_share": process.pool.shares,
    }
    return pd.concat([pd.DataFrame(columns), level_table(process)], axis=1)


def _fit_check(process: Process) -> dict[str, Any] | None:
    if (check := process.fits.check) is None or process.shortage:
        return None
    in_units = process.records.scale.outcomes
    return {
        "link": check.link.name,
        "curved": check.curved,
        "explained": round(check.explained, 3),
        "explained_straight": round(check.explained_straight, 3),
        "fifths": [
            {"predicted": float(f"{in_units(predicted):.5g}"), "actual": float(f"{in_units(actual):.5g}")}
            for predicted, actual in check.fifths
        ],
    }


def _saved_fit(
    found: Audit, process: Process, unusual: Doubt | None, marks: tuple[str | None, str | None]
) -> SavedFit | None:
    model = advised_model(found)
    if found.recommended is None or (private := private_predictor(process, model)) is None:
        return None
    predictor, left_out = private
    notes = list(table_notes(process, model))
    return SavedFit(
        predictor, *marks, process.records.remarks, notes, left_out, unusual.row if unusual else ""
    )
