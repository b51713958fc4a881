"""Advice on today's candidates: whom to select, with what chance, and what it takes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from underlearn.auditing.advising import following
from underlearn.auditing.advising.candidates import Candidates, read_candidate_table
from underlearn.auditing.advising.choice import choice_table
from underlearn.auditing.advising.one_round import Seats
from underlearn.auditing.fitting.influence import most_unusual
from underlearn.auditing.fitting.predictor import Predictor
from underlearn.auditing.fitting.process import ModelName, Process, sees_group
from underlearn.auditing.fitting.saved_fit import SavedFit
from underlearn.auditing.notes import pool_notes, table_notes
from underlearn.auditing.question import Question
from underlearn.auditing.reading.groups import AND
from underlearn.auditing.reading.sources import model_inputs
from underlearn.auditing.results import Advice, Audit
from underlearn.base.arguments import check_type
from underlearn.base.errors import InputError
from underlearn.base.numbers import counted
from underlearn.base.progress_line import shows_progress
from underlearn.market.rules.mechanisms import BUILT_IN, Mechanism, as_mechanism
from underlearn.tables.grids import column_key
from underlearn.tables.reading import TableSource


@shows_progress("Advising")
def advise(
    table: TableSource | None,
    candidates: TableSource,
    group: str | Sequence[str] | None = None,
    outcome: str | None = None,
    features: Sequence[str] | None = None,
    *,
    policy: str | Mechanism | Audit = "ucb",
    model: str | None = None,
    openings: int | None = None,
    cutoff: float | None = None,
    explore: float = 0.0,
    finalists: int | None = None,
    id_column: str | None = None,
    selected: str | None = None,
    applicants: TableSource | None = None,
    period: str | None = None,
    weights: str | None = None,
    score: Any = None,
    categories: Sequence[str] | None = None,
    as_is: Sequence[str] | None = None,
    lower_is_better: bool | None = None,
    good: str | float | None = None,
    encoding: str | None = None,
    rounds: int | None = None,
    pool_size: float | None = None,
    shares: Mapping[str, float] | None = None,
    seed: int | None = None,
) -> Advice:
    """Choose among today's candidates, given a table of past selections or an audit of one.

    Parameters
    ----------
    table : path, data frame or None
        The history, as for `audit`. With None, the fit that a followed audit saved is used.
    candidates : path or data frame
        A row per candidate, with the features.
    group : str or list of str, default=None
        The column of groups, or several. By default it changes nobody's prediction, bonus or chance.
    outcome : str, default=None
        The column of `table` that says how each selection turned out.
    features : list of str, default=None
        The columns that are known before a selection.
    policy : str, mechanism or Audit, default="ucb"
        "ucb", "hybrid", "information", "rooney" or "laissez-faire", by name or as a mechanism. Given an
        audit, its recommendation applies until it is due to end, and so do its columns and settings wherever
        these are left at None.
    model : str, default=None
        "pooled" or "separate" makes predictions depend on the group. None means "blind", unless a followed
        audit recommends otherwise.
    openings : int, default=None
        The most who are selected. None goes by past selections if `selected` marks them, or else means 1, or
        any number with a `cutoff`.
    cutoff : float, default=None
        Select only those predicted to beat this outcome, bonus included. With a `score`, it is a value of it.
    explore : float, default=0.0
        The share of the seats that are drawn among the others, so that everyone has a chance.
    finalists : int, default=None
        How many finalist seats there are. None means 3 for one opening, and no interviews for more.
    id_column : str, default=None
        The column that names the candidates. None numbers them from 1.
    selected : str, default=None
        The column of `table` that marks who was selected. None means those who have an outcome.
    applicants : path or data frame, default=None
        A row per applicant, to show who tends to apply. None goes by `table`.
    period : str, default=None
        The column of `table` with each cohort's date or label.
    weights : str, default=None
        The column of `table` with sampling weights.
    score : str or fitted model, default=None
        The column with your own score, or an object with `predict` or `predict_proba` that makes it.
        "laissez-faire" ranks by it, and any other policy learns a correction on top of it.
    categories : list of str, default=None
        Features whose numbers are codes, not amounts.
    as_is : list of str, default=None
        Columns that are right as they stand, and are not checked for bad cells.
    lower_is_better : bool, default=None
        Set it for outcomes such as defaults. None means that higher is better.
    good : str or float, default=None
        Which of two outcomes is wanted, such as "repaid".
    encoding : str, default=None
        The encoding of text files, such as "cp1251". None detects it.
    rounds : int, default=None
        How many rounds are still to come. None means enough for 1,000 selections, and at least 10.
    pool_size : float, default=None
        The mean number of applicants in a round. None means 10 for each opening.
    shares : dict of str to float, default=None
        Some groups' shares of the applicants. The other groups divide the rest.
    seed : int, default=None
        Seeds the draws that break ties and fill exploring seats. None means 1.

    Returns
    -------
    Advice
        Whom to choose, and a table of all candidates.

    Examples
    --------
    >>> import pandas as pd
    >>> import underlearn as ul
    >>> table = ul.example("locked-out")
    >>> columns = {"group": "school", "outcome": "performance", "features": ["test_score", "experience"]}
    >>> today = pd.DataFrame({"school": "university", "test_score": [60, 80], "experience": [5, 5]})
    >>> ul.advise(table, today, **columns).hire
    1
    """
    arguments = dict(locals())
    check_type(finalists, Integral | None, "a whole number", "finalists")
    check_type(policy, str | Mapping | Mechanism | Audit, "a rule's name, a mechanism or an audit", "policy")
    check_type(id_column, str | int | None, "a column's name", "id_column")
    audit = policy if isinstance(policy, Audit) else None
    question = following.question_of(audit, arguments) if audit else Question.of(arguments)
    if audit is None:
        mechanism = _mechanism(policy)
        chosen = _model(question, mechanism)
    elif question.model is None:
        mechanism, chosen = audit.recommended_mechanism(), following.advised_model(audit)
    else:
        mechanism, chosen = (
            audit.recommended_mechanism().model_copy(update={"learning": None}),
            question.model,
        )

    history = following.usable_fit(audit, table, applicants, question, chosen) or Process.fit(
        following.needed(table, audit), applicants, question, score
    )
    fit = history.predictor if isinstance(history, SavedFit) else Predictor.of(history, chosen)
    run = following.rounds_run(audit, fit) if audit else 0
    followed = {
        "rounds_run": run,
        "until": mechanism.until,
        "ended": run >= (mechanism.until or np.inf),
        "refitted": isinstance(history, Process),
    }
    mechanism = following.remaining(mechanism, run)

    uses_group = sees_group(chosen) or mechanism.reserves_seats
    beside = history.records.tables[0] if isinstance(history, Process) else None
    listed = read_candidate_table(candidates, question, uses_group, id_column, score, beside)
    seats = Seats.of(
        question, fit, len(listed), explore, finalists, audit.process["rounds"] if audit else None, run
    )

    def advised(fit: Predictor) -> Advice:
        today = Candidates.read(listed, fit, question, id_column)
        frame = choice_table(fit, today, mechanism, seats, question.seed)
        aim = _aim(question, fit, uses_group or _reads_group(score, question))
        return Advice(
            question,
            mechanism,
            frame,
            [],
            "",
            today.remarks,
            chosen,
            aim,
            seats.to_json(),
            followed if audit else None,
        )

    advice = advised(fit)
    if isinstance(history, SavedFit):
        return _with_notes(advice, *_saved_notes(history))
    doubts, notes = list(history.records.remarks), list(table_notes(history, chosen))
    if not history.shortage and (doubt := most_unusual(history, chosen)):
        doubts[:0] = doubt.remarks("choice", *_choices(advice, advised(Predictor.of(doubt.without, chosen))))
    notes += pool_notes(history) if mechanism.depends_on_applicants else ()
    return replace(_with_notes(advice, doubts, notes), shortage=history.shortage)


def _mechanism(policy: Any) -> Mechanism:
    """With any confidence bonus in standard errors."""
    mechanism = as_mechanism({"rule": policy} if isinstance(policy, str) else policy)
    if not mechanism.advisable:
        usable = ", ".join(name for name, kind in BUILT_IN.items() if kind.advisable)
        raise InputError(f"advice cannot apply the rule '{mechanism.rule}'", f"Use {usable}.")
    firms = mechanism.learning and mechanism.learning.firms
    for key, value in {"start": mechanism.start, "budget": mechanism.budget, "firms": firms}.items():
        if value is not None:
            raise InputError("advice is for one round of one firm, today", "Remove the key.", f"policy.{key}")
    return mechanism.for_advice()


def _model(question: Question, mechanism: Mechanism) -> ModelName:
    """The one that the user stated, as an option or as the mechanism's learner."""
    stated = mechanism.learning.stated() if mechanism.learning else {}
    if not stated.keys() & {"pooling", "group_blind"}:
        return question.model or ("blind" if question.score is None else "score")
    own: ModelName = (
        "blind" if stated.get("group_blind") else "pooled" if stated.get("pooling", True) else "separate"
    )
    if question.model not in (None, own):
        raise InputError(f"the policy's own learner is {own}", "Leave it out.", "model")
    if sees_group(own) and question.group is None:
        raise InputError(
            "its learner is about groups, and there are none", "Name a column in group.", "policy"
        )
    return own


def _reads_group(own_model: Any, question: Question) -> bool:
    inputs = set(map(column_key, model_inputs(own_model, question)))
    return not inputs.isdisjoint(map(column_key, question.group_columns))


def _aim(question: Question, fit: Predictor, uses_group: bool) -> str:
    sought = f"with the {'lowest' if fit.scale.unit < 0 else 'highest'} expected {question.outcome}"
    if fit.scale.binary:
        sought = f"most likely to have {question.outcome} = {fit.scale.wanted}"
    opening = (
        f"This advice uses the group ({AND.join(question.group_columns)}), and"
        if uses_group
        else "This advice"
    )
    return f"{opening} seeks the candidates {sought}."


def _choices(advice: Advice, without: Advice) -> tuple[str, str]:
    """The choice with and without an unusual row, in words that differ only if the choice does."""
    first, second = (each.candidates for each in (advice, without))
    if advice.seats["explore"]:
        # One row fewer in the history gives another draw, so only the chances can be compared.
        first, second = (each.assign(hire=each["probability"] > 0.5) for each in (first, second))
    if first["hire"].sum() == second["hire"].sum() == 1:
        return first["candidate"][first["hire"]].item(), second["candidate"][second["hire"]].item()
    changed = int((first["hire"] != second["hire"]).sum())
    return "", f"different for {counted(changed, 'candidate')}" * bool(changed)


def _saved_notes(saved: SavedFit) -> tuple[list[str], list[str]]:
    doubts = [
        *([f"Check {saved.unusual}: it is unusual, and weighs on the fit."] * bool(saved.unusual)),
        *saved.remarks,
    ]
    private = f" It leaves out {counted(saved.left_out, 'row')} that it would have revealed." * bool(
        saved.left_out
    )
    return doubts, [*saved.notes, f"The fit is the one that the audit saved.{private}"]


def _with_notes(advice: Advice, doubts: list[str], notes: list[str]) -> Advice:
    doubts = [*doubts, *advice.doubts]
    return replace(advice, doubts=doubts, notes=[*doubts, *notes])
