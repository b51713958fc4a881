"""Audits, advice and backtests in a result folder. `docs/audit.md` and `docs/backtest.md` describe them."""

from typing import Any

from underlearn.auditing.backtesting.question import BacktestQuestion
from underlearn.auditing.backtesting.results import Backtest
from underlearn.auditing.question import Question
from underlearn.auditing.results import Advice, Audit
from underlearn.base.writing import csv_text
from underlearn.market.rules.mechanisms import as_mechanism
from underlearn.market.scenario import Scenario
from underlearn.store.contents import Codec, Contents, Folder

TABLES = ("groups", "policies", "forecasts", "rooney")
BACKTEST_TABLES = ("estimates", "curves", "groups")
FINDINGS = ("verdict", "reason", "max_risk", "recommended", "meets_target", "notes")


def _audit_contents(audit: Audit) -> Contents:
    tables = {name: getattr(audit, name) for name in TABLES}
    details = {"question": audit.question.model_dump()}
    return Contents(audit.to_json(), audit.scenario.files(), tables, audit.question.seed, details)


def _restore_audit(folder: Folder) -> Audit:
    summary = folder.summary()
    parts: dict[str, Any] = {name: summary[name] for name in FINDINGS}
    parts |= {name: summary.get(name, ()) for name in ("larger_shares", "doubts")}
    parts |= {name: folder.table(name) for name in TABLES}
    return Audit(
        question=Question.from_document(folder.details["question"], folder.path),
        scenario=Scenario.load_stored(folder.path / "scenario.toml"),
        **parts,
    )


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
    mechanism = as_mechanism(summary["mechanism"])
    return Advice(
        question,
        mechanism,
        folder.table("candidates"),
        summary["notes"],
        summary["shortage"],
        summary.get("doubts", ()),
    )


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
