"""Following an audit: its settings, its saved fit, and how far its policy has run."""

from typing import Any

from underlearn.auditing.fitting.predictor import Predictor
from underlearn.auditing.fitting.process import ModelName
from underlearn.auditing.fitting.saved_fit import SavedFit
from underlearn.auditing.question import OWN_MODEL, Question
from underlearn.auditing.reading.sources import digest, stamp
from underlearn.auditing.results import DO_NOTHING, Audit
from underlearn.base.errors import InputError
from underlearn.market.rules.mechanisms import LaissezFaire, Mechanism
from underlearn.tables.grids import column_key
from underlearn.tables.reading import TableSource

ABOUT_TODAY = {"model", "openings", "cutoff", "pool_size", "rounds", "delay", "seed", "encoding"}
"""The settings on which a fit does not depend."""
QUICK_ROWS = 20_000
"""So small a history is fitted again at once, if the saved fit had to leave something out."""


def advised_model(audit: Audit) -> ModelName:
    """Advice uses the group only if the user said that the process does, or if the fix needs it."""
    mechanism = audit.scenario.mechanisms[audit.recommended or DO_NOTHING]
    learning = audit.scenario.learning_of(mechanism)
    if learning.group_blind or (audit.recommended == DO_NOTHING and audit.question.model is None):
        return "blind" if audit.question.score is None else "score"
    return "pooled" if learning.pooling else "separate"


def question_of(audit: Audit, arguments: dict[str, Any]) -> Question:
    """The audit's settings, wherever the arguments leave one out."""
    audited = audit.question.model_dump(exclude={"encoding", "model"})
    if arguments["openings"] is not None:
        audited["pool_size"] = None
    if arguments["score"] is None and audited["score"] == OWN_MODEL:
        remedy = "In Python, give the same object as score=."
        raise InputError("the audit scored applicants with a fitted model, which is not saved", remedy)
    question = Question.of(audited | {key: value for key, value in arguments.items() if value is not None})
    roles = {
        "outcome": ([audit.question.outcome], [question.outcome]),
        "group": (audit.question.group_columns, question.group_columns),
    }
    for role, (before, now) in roles.items():
        if before and list(map(column_key, before)) != list(map(column_key, now)):
            cause = f"the audit's {role} is '{', '.join(before)}', not '{', '.join(now)}'"
            raise InputError(cause, "Audit this one first.")
    return question


def usable_fit(
    audit: Audit | None,
    table: TableSource | None,
    applicants: TableSource | None,
    question: Question,
    model: str,
) -> SavedFit | None:
    """The audit's own fit, unless the table or a setting has changed since."""
    if audit is None or (saved := audit.saved_fit) is None or saved.predictor.model != model:
        return None
    if applicants is not None or audit.question.model_dump(exclude=ABOUT_TODAY) != question.model_dump(
        exclude=ABOUT_TODAY
    ):
        return None
    if table is None:
        return saved
    is_partial = (saved.left_out or saved.unusual) and saved.predictor.selections <= QUICK_ROWS
    # Another fitted object would give other scores to the same table.
    if is_partial or saved.digest is None or question.score == OWN_MODEL:
        return None
    is_untouched = saved.stamp is not None and stamp(table) == saved.stamp
    return saved if is_untouched or digest(table, question) == saved.digest else None


def needed(table: TableSource | None, audit: Audit | None) -> TableSource:
    if table is not None:
        return table
    cause = "there is no history to learn from"
    if audit is not None:
        cause = "these settings differ from the audit's" if audit.saved_fit else "this audit saved no fit"
    raise InputError(cause, "Give the table of past selections too.")


def rounds_run(audit: Audit, fit: Predictor) -> int:
    """From the selections that were added to the table since the audit."""
    added = fit.selections - audit.process["past_selections"]
    return max(0, round(added / audit.process["selections"]))


def remaining(mechanism: Mechanism, run: int) -> Mechanism:
    """The policy from today on. When its bonus ends, its learner stays."""
    if mechanism.until is None:
        return mechanism
    if run >= mechanism.until:
        return LaissezFaire(learning=mechanism.learning)
    return mechanism.model_copy(update={"until": mechanism.until - run})
