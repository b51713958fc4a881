"""Selections made from a real table by a known rule, with or without a knock-out."""

import numpy as np
import pandas as pd

from underlearn.auditing.findings.blind_spots import blind_spots
from underlearn.auditing.fitting.process import Process
from underlearn.auditing.question import Question

KNOCK_OUTS = {
    "acs12.csv": ["age > 55", "gender == 'female'", "hrs_work > 50"],
    "student-por.csv": ["Medu >= 4", "absences > 6", "age >= 18"],
    "german.data": ["AMOUNT > 4000", "STATUS_ACCOUNT == 'A14'", "DURATION_MONTHS < 12"],
    "gpa2.csv": ["hsize > 5", "sat > 1200", "athlete == 1"],
    "credit_data.csv": ["Job == 'freelance'", "Seniority > 15", "Home == 'parents'"],
}
RATE, APPLIED = 0.3, 0.8


def selected_from(table, columns, way, knock_out, seed):
    """A random part of the table, of which some are selected: at "random", by "one feature", or by a score.

    The score is the least-squares fit to all of the table's outcomes. Only the selected keep theirs.
    """
    random, outcome = np.random.default_rng(seed), columns["outcome"]
    table = table.dropna(subset=outcome).reset_index(drop=True)
    x = pd.get_dummies(table[columns["features"]], dtype=float)
    x = x.fillna(x.mean()).assign(one=1.0).to_numpy(float)
    y = (table[outcome] == columns["good"] if "good" in columns else table[outcome]).to_numpy(float)
    score = x @ np.linalg.lstsq(x, y)[0]
    if way == "one feature":
        # The amount that goes best with the outcome.
        ties = [np.corrcoef(each, y)[0, 1] if len(set(each)) > 12 else 0 for each in x.T]
        score = x[:, np.abs(ties).argmax()] * np.sign(ties[np.abs(ties).argmax()])
    noise = {"random": 1e6, "noisy score": 0.5}.get(way, 1e-6) * score.std()
    merit = pd.Series(score + noise * random.normal(size=len(y)))
    if knock_out:
        merit = merit.mask(table.eval(knock_out), -np.inf)
    merit = merit.sample(frac=APPLIED, random_state=seed)
    selected = merit.rank(ascending=False, method="first") <= RATE * len(merit)
    return table.loc[merit.index].assign(
        selected=selected, own=pd.Series(score), **{outcome: table[outcome].where(selected)}
    )


def first_spot(table, columns, way, knock_out, seed):
    plain = {key: value for key, value in columns.items() if key != "group"}
    own = ["own"] * (way == "given score")
    as_is = [*columns["features"], columns["outcome"], *own]
    question = Question(**plain, selected="selected", as_is=as_is, score=next(iter(own), None))
    spots = blind_spots(Process.fit(selected_from(table, columns, way, knock_out, seed), None, question))
    return spots[0] if spots else None
