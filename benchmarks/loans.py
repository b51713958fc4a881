"""Makes the bundled `loans.csv` and `loans-new.csv` again. Usage:

python benchmarks/loans.py src/underlearn/examples/tables
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

MONTHS, MONTHLY, APPROVED, WAITING_MONTHS, NEW = 12, 250, 100, 2, 1500


def applicants(count, random):
    """The self-employed repay as well as anyone, and neither region nor sex matters at equal features."""
    rural = random.random(count) < 0.3
    own_business = random.random(count) < np.where(rural, 0.4, 0.08)
    work = np.where(
        own_business, "self-employed", random.choice(["salaried", "hourly"], count, p=[0.65, 0.35])
    )
    table = pd.DataFrame(
        {
            "region": np.where(rural, "rural", "urban"),
            "sex": random.choice(["female", "male"], count),
            "work": work,
            "income": (random.lognormal(3.8, 0.4, count) * 10).round().astype(int) * 100,
            "debt_ratio": random.beta(3, 6, count).round(2),
            "credit_years": random.gamma(2.5, 3.5, count).round().astype(int),
        }
    )
    evident = (
        1.3 * (np.log(table["income"] / 1000) - 3.8)
        - 4.5 * (table["debt_ratio"] - 0.33)
        + 0.5 * np.log((table["credit_years"] + 1) / 9)
        - 0.3 * (work == "hourly")
    )
    # The loan officer sees this, and the table does not.
    impression = 0.5 * random.normal(size=count)
    repays = random.random(count) < special.expit(0.5 + evident + impression)
    return table, (evident + impression).mask(own_business, -np.inf), np.where(repays, "repaid", "defaulted")


def history(random):
    table, judgement, result = applicants(MONTHS * MONTHLY, random)
    month = np.repeat(range(1, MONTHS + 1), MONTHLY)
    approved = judgement.groupby(month).rank(ascending=False, method="first") <= APPROVED
    table.insert(0, "month", [f"2026-{each:02}" for each in month])
    known = approved & (month <= MONTHS - WAITING_MONTHS)
    return table.assign(approved=np.where(approved, "yes", "no"), result=np.where(known, result, ""))


def new_applicants(random):
    table, _, result = applicants(NEW, random)
    table.insert(0, "month", "2027-01")
    return table.assign(would_have=result)


if __name__ == "__main__":
    random = np.random.default_rng(1)
    for name, make in (("loans", history), ("loans-new", new_applicants)):
        make(random).to_csv(Path(sys.argv[1]) / f"{name}.csv", index=False, lineterminator="\n")
