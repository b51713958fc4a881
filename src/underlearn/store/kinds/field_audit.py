"""A stored audit. `docs/audit.md` describes its files."""

from typing import Any

from underlearn.field.question import Question
from underlearn.field.results import Audit
from underlearn.market.scenario import Scenario
from underlearn.store.kind import Contents, Folder, Kind

TABLES = ("groups", "policies", "forecasts", "rooney")
FINDINGS = ("verdict", "reason", "max_risk", "recommended", "meets_target", "notes")


def _contents(audit: Audit) -> Contents:
    tables = {name: getattr(audit, name) for name in TABLES}
    details = {"question": audit.question.model_dump()}
    return Contents(audit.to_json(), audit.scenario.files(), tables, audit.question.seed, details)


def _restore(folder: Folder) -> Audit:
    summary = folder.summary()
    parts: dict[str, Any] = {name: summary[name] for name in FINDINGS}
    parts |= {name: folder.table(name) for name in TABLES}
    return Audit(
        question=Question.from_document(folder.details["question"], folder.path),
        scenario=Scenario.load_stored(folder.path / "scenario.toml"),
        **parts,
    )


KIND = Kind(Audit, _contents, _restore)
