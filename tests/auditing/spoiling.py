"""Real tables, and spoiling one of their cells as people do."""

import re
from pathlib import Path

import pandas as pd

import underlearn as ul

TABLES = {
    "acs12.csv": {"group": "race", "outcome": "income", "features": ["hrs_work", "age", "edu", "gender"]},
    "student-por.csv": {
        "group": "address",
        "outcome": "G3",
        "features": ["age", "Medu", "studytime", "failures", "absences"],
    },
    "german.data": {
        "group": "HOUSING",
        "outcome": "CLASSIFICATION",
        "features": ["DURATION_MONTHS", "AMOUNT", "STATUS_ACCOUNT"],
    },
    "gpa2.csv": {"group": "black", "outcome": "colgpa", "features": ["sat", "hsperc", "hsize", "athlete"]},
    "credit_data.csv": {
        "group": "Marital",
        "outcome": "Status",
        "good": "good",
        "features": ["Seniority", "Home", "Records", "Job", "Income", "Amount"],
    },
}
CODES = [-999, -99, -9, 9999, 99999, 9999999]
CANDIDATES = 20


def read(name, folder):
    """Only `acs12.csv` may ship. None if the folder lacks another."""
    path = ul.example(name) if name == "acs12.csv" else Path(folder or "") / name
    return pd.read_csv(path, sep=" " if name.endswith(".data") else ",") if path.exists() else None


def spoilt(cell, random):
    if isinstance(cell, str):
        return random.choice([cell[0], cell[:-1], cell + cell[-1], "?", "unknown", "-999"])
    choices = [*CODES, *[cell * 100, cell * 10, cell / 10] * 2, "tbd"]
    return choices[random.integers(len(choices))]


class Trials:
    """One job on a clean table, and on copies with one bad cell."""

    def __init__(self, table, columns, job, rows=None, draws=10):
        self.columns, self.job, self.false_notes, self._clean = columns, job, 0, {}
        self.table = table.dropna(subset=[columns["group"], columns["outcome"]])
        self.rows, self.draws = rows or len(table), draws

    def answer(self, past, today):
        if self.job == "advise":
            found = ul.advise(past, today, **self.columns)
            return found.hire, found.notes
        found = ul.audit(past, **self.columns, effort=0.01, threads=1)
        return found.verdict, found.notes

    def clean(self, draw):
        if draw not in self._clean:
            shuffled = self.table.sample(frac=1, random_state=draw)
            today, past = shuffled[:CANDIDATES], shuffled[CANDIDATES:][: self.rows]
            answer, notes = self.answer(past, today)
            self.false_notes += bool(re.search(r"\brow \d", " ".join(notes)))
            self._clean[draw] = past, today, answer
        return self._clean[draw]

    def spoil_one(self, random):
        """What one bad cell does. A plausible value is one within the range of the column's real ones."""
        past, today, expected = self.clean(int(random.integers(self.draws)))
        tables, columns = [past.copy(), today.copy()], self.columns
        in_today = self.job == "advise" and random.random() < 0.3
        table = tables[in_today]
        column = random.choice(
            [columns["group"], *columns["features"], *[columns["outcome"]] * (not in_today)]
        )
        row = random.choice(table[column].dropna().index)
        table[column] = table[column].astype(object)
        table.loc[row, column] = cell = spoilt(table.loc[row, column], random)
        try:
            answer, notes = self.answer(*tables)
        except ul.InputError as error:
            return "refused" if re.search(rf"\brow {row}\b", str(error)) else f"misplaced: {error}"
        if re.search(rf"\brow {row}\b", " ".join(notes)):
            return "noted"
        if answer == expected:
            return "same"
        real = self.table[column]
        number = pd.to_numeric(cell, errors="coerce")
        plausible = real.dtype.kind in "if" and real.min() <= number <= real.max()
        return "changed by a plausible value" if plausible else "silently changed"
