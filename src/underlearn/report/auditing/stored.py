"""Audits, advice and backtests in a result folder. `docs/audit.md` and `docs/backtest.md` describe them."""

from typing import Any

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from underlearn.auditing.backtesting.question import BacktestQuestion
from underlearn.auditing.backtesting.results import Backtest
from underlearn.auditing.fitting.cadence import Cadence
from underlearn.auditing.fitting.saved_fit import SavedFit
from underlearn.auditing.question import Question
from underlearn.auditing.results import LISTED_TABLES, Advice, Audit, described
from underlearn.base.writing import csv_text
from underlearn.market.rules.mechanisms import as_mechanism
from underlearn.market.scenario import Scenario
from underlearn.store.contents import Codec, Contents, Folder

TABLES = ("groups", "policies", "forecasts", *LISTED_TABLES)
BACKTEST_TABLES = ("estimates", "curves", "groups")
FINDINGS = (
    *("verdict", "reason", "process", "max_risk", "recommended", "meets_target", "notes"),
    *("rejected", "trial", "fit", "larger_shares", "disparities", "doubts"),
)
SAVED_FIT = "fit.json"


def _audit_contents(audit: Audit) -> Contents:
    tables, files = {name: getattr(audit, name) for name in TABLES}, audit.scenario.files()
    if audit.saved_fit:
        files[SAVED_FIT] = TypeAdapter(SavedFit).dump_json(audit.saved_fit)
    details = {"question": audit.question.model_dump(), "has_fit": SAVED_FIT in files}
    return Contents(audit.to_json(), files, tables, audit.question.seed, details)


def _restore_audit(folder: Folder) -> Audit:
    summary, question = folder.summary(), Question.from_document(folder.details["question"], folder.path)
    parts: dict[str, Any] = {name: summary[name] for name in FINDINGS if name in summary}
    parts |= {name: _with_lists(folder.table(name)) for name in TABLES if name in {*summary, "forecasts"}}
    if folder.details.get("has_fit"):
        parts["saved_fit"] = TypeAdapter(SavedFit).validate_json((folder.path / SAVED_FIT).read_bytes())
    if "process" not in summary:
        # Release 0.1.0 knew one process: a regression for each group, and one selection a round.
        question = question.model_copy(update={"model": "separate"})
        cadence = Cadence(question.pool_size or 0, 1, None, 0, question.rounds or 0, 1)
        parts["process"] = described("separate", cadence, int(parts["groups"]["rows"].sum()))
    return Audit(question=question, scenario=Scenario.load_stored(folder.path / "scenario.toml"), **parts)


def _with_lists(table: pd.DataFrame) -> pd.DataFrame:
    """Parquet gives a cell's list back as an array."""
    lists = [name for name, column in table.items() if len(column) and isinstance(column.iloc[0], np.ndarray)]
    return table.assign(**{str(name): table[name].map(np.ndarray.tolist) for name in lists})


AUDIT = Codec(_audit_contents, _restore_audit)


def _advice_contents(advice: Advice) -> Contents:
    return Contents(
        summary=advice.to_json(),
        files={"candidates.csv": csv_text(advice.candidates)},
        tables={"candidates": advice.candidates},
        details={"question": advice.question.model_dump()},
    )


def _restore_advice(folder: Folder) -> Advice:
    summary, question = folder.summary(), Question.from_document(folder.details["question"], folder.path)
    mechanism, candidates = as_mechanism(summary["mechanism"]), folder.table("candidates")
    if "model" not in summary:
        # Release 0.1.0 chose one candidate, with no draw, and always by group.
        index = candidates["predicted"] * (-1 if question.lower_is_better else 1) + candidates["bonus"]
        rank = index.rank(method="first", ascending=False).astype(int)
        candidates = candidates.assign(probability=candidates["hire"].astype(float), rank=rank)
        summary |= {
            "model": "pooled" if mechanism.learning and mechanism.learning.pooling else "separate",
            "aim": f"This advice uses the group ({question.group}), and seeks the best {question.outcome}.",
            "seats": {"openings": 1, "cutoff": None, "explore": 0.0},
            "doubts": [],
            "followed": None,
        }
    kept = ("notes", "shortage", "doubts", "model", "aim", "seats", "followed")
    return Advice(question, mechanism, candidates, **{name: summary[name] for name in kept})


ADVICE = Codec(_advice_contents, _restore_advice)


def _backtest_contents(found: Backtest) -> Contents:
    tables = {name: getattr(found, name) for name in BACKTEST_TABLES}
    return Contents(
        found.to_json(), {}, tables, found.question.seed, {"question": found.question.model_dump()}
    )


def _restore_backtest(folder: Folder) -> Backtest:
    summary, tables = folder.summary(), {name: folder.table(name) for name in BACKTEST_TABLES}
    question = BacktestQuestion.from_document(folder.details["question"], folder.path)
    return Backtest(question, notes=summary["notes"], doubts=summary["doubts"], **tables)


BACKTEST = Codec(_backtest_contents, _restore_backtest)
