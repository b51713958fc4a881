"""Stored advice. `docs/audit.md` describes its files."""

from underlearn.field.question import Question
from underlearn.field.results import Advice
from underlearn.files.writing import csv_text
from underlearn.market.mechanisms import as_mechanism
from underlearn.store.kind import Contents, Folder, Kind


def _contents(advice: Advice) -> Contents:
    return Contents(
        summary=advice.to_json(),
        files={"candidates.csv": csv_text(advice.candidates)},
        tables={"candidates": advice.candidates},
        details={"question": advice.question.model_dump()},
    )


def _restore(folder: Folder) -> Advice:
    summary, question = folder.summary(), Question.from_document(folder.details["question"], folder.path)
    mechanism = as_mechanism(summary["mechanism"])
    return Advice(question, mechanism, folder.table("candidates"), summary["notes"], summary["shortage"])


KIND = Kind(Advice, _contents, _restore)
