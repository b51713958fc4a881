"""What a replication found: claims with their evidence, and figures with their data."""

from collections import Counter
from dataclasses import asdict, dataclass
from numbers import Integral
from typing import Any, Literal

import pandas as pd

from underlearn.base.errors import InputError, suggest
from underlearn.base.results import Displayed, check_level, measure_columns

VERDICTS = ("holds", "holds in part", "does not hold", "inconclusive")
HOLDS, HOLDS_IN_PART, DOES_NOT_HOLD, INCONCLUSIVE = VERDICTS
Status = Literal["met", "unclear", "not met"]
CLOSED_FORM, SOLVER = "closed form", "solver"


@dataclass(frozen=True)
class Check:
    """One measurement, set against what a claim needs of it.

    `low` to `high` is its 95% interval, which has no width if the value is exact. None is undefined.
    """

    quantity: str
    value: float | None
    low: float | None
    high: float | None
    measured: str
    needs: str
    status: Status
    """It is met if the whole interval is where the claim needs it, and unclear if that stays open."""

    def __str__(self) -> str:
        return f"{self.quantity}: {self.measured}; needs {self.needs}"


@dataclass(frozen=True)
class Claim:
    """Something that a paper says, where it says it, and the conditions under which it was tested."""

    source: str
    statement: str
    premises: str
    checks: tuple[Check, ...]
    commands: tuple[str, ...] = ()
    """The commands that simulate its experiments."""
    saved_verdict: str | None = None
    """A folder keeps the verdicts that it was saved with, even if the rule below has since changed."""

    @property
    def verdict(self) -> str:
        """Only a check that is not met counts against a claim. One that is unclear leaves it open."""
        statuses = {check.status for check in self.checks}
        if "not met" in statuses:
            found = HOLDS_IN_PART if "met" in statuses else DOES_NOT_HOLD
        else:
            found = HOLDS if statuses == {"met"} else INCONCLUSIVE
        return self.saved_verdict or found


@dataclass(frozen=True)
class Panel:
    """One pair of axes. It shows the rows of its chart's data whose `panel` is its `title`.

    Every kind has the columns `series`, `x` and `y`. Curves add `se` and a band from `low` to `high`; bars
    and points add an interval. In a formula, `source` says which rows are lines and which are dots.
    """

    kind: Literal["curves", "bars", "points", "formula", "diagram"]
    title: str
    x_label: str = ""
    y_label: str = ""
    percent: bool = False


@dataclass(frozen=True, eq=False)
class Chart:
    """A figure of a paper, under the paper's own number."""

    number: int
    slug: str
    caption: str
    panels: tuple[Panel, ...]
    data: pd.DataFrame
    commands: tuple[str, ...] = ()
    """The commands that simulate its experiments."""

    @property
    def name(self) -> str:
        """The name of its files, without a suffix."""
        return f"figure-{self.number:02d}-{self.slug}"


@dataclass(frozen=True, eq=False)
class Paper:
    """One paper, redone."""

    name: str
    title: str
    notes: tuple[str, ...]
    """What a reader must know before the verdicts."""
    claims: tuple[Claim, ...]
    charts: tuple[Chart, ...]
    inputs: dict[str, str]
    """The text of each bundled file that was run, by file name."""

    def chart(self, number: int) -> Chart:
        for chart in self.charts:
            if isinstance(number, Integral) and chart.number == number:
                return chart
        raise InputError(
            f"{self.name} has no figure {number!r}",
            f"Choose from: {', '.join(str(chart.number) for chart in self.charts)}.",
        )

    def tally(self) -> list[int]:
        """How many claims have each of `VERDICTS`."""
        counts = Counter(claim.verdict for claim in self.claims)
        return [counts[verdict] for verdict in VERDICTS]


@dataclass(frozen=True, eq=False, repr=False)
class Replication(Displayed):
    """What `replicate` found: the figures and claims of one or more papers.

    Attributes
    ----------
    papers : tuple[Paper, ...]
        Each has its `name`, `title`, `claims` and `charts`.
    seed : int
        The seed of every experiment.
    scale : float
        The multiple of the full runs that was used.

    Examples
    --------
    >>> import underlearn as ul
    >>> result = ul.replicate("borgers-morales")
    >>> result.paper("borgers-morales").title
    'Börgers and Morales (2004)'
    >>> result.data("borgers-morales", 2)["state"].tolist()
    ['A', 'A', 'B', 'B']
    >>> set(result.claims()["verdict"]), set(result.checks()["status"])
    ({'holds'}, {'met'})
    >>> len(result.to_json()["claims"])
    10
    """

    papers: tuple[Paper, ...]
    seed: int
    scale: float

    def paper(self, name: str) -> Paper:
        """One paper's claims and figures. `Replication` has an example.

        Parameters
        ----------
        name : str
            The paper, as it was named to `replicate`.
        """
        by_name = {paper.name: paper for paper in self.papers}
        if not isinstance(name, str) or name not in by_name:
            raise InputError(f"this result has no paper '{name}'", suggest(name, by_name))
        return by_name[name]

    def data(self, paper: str, figure: int) -> pd.DataFrame:
        """The numbers behind a figure, as a table. `Replication` has an example.

        Parameters
        ----------
        paper : str
            The paper, as it was named to `replicate`.
        figure : int
            The figure's number in that paper.
        """
        return self.paper(paper).chart(figure).data.copy()

    def summary(self, measure: str | None = None, level: float = 0.95) -> pd.DataFrame:
        """A row per paper, and a column per verdict with its number of claims.

        Parameters
        ----------
        measure : str, default=None
            Keep only this verdict's column. None keeps all.
        level : float, default=0.95
            As for other results. These counts have no intervals.

        Examples
        --------
        >>> ul.replicate("borgers-morales").summary("holds")["holds"].tolist()
        [10]
        """
        check_level(level)
        rows = [(paper.name, *paper.tally()) for paper in self.papers]
        return measure_columns(pd.DataFrame(rows, columns=["paper", *VERDICTS]), ["paper"], measure)

    def claims(self) -> pd.DataFrame:
        """A row per claim: `paper`, `source`, `claim`, `premises`, `measured` and `verdict`."""
        return pd.DataFrame(self.to_json()["claims"]).drop(columns=["checks", "commands"])

    def checks(self) -> pd.DataFrame:
        """A row per measurement, with its claim, its `value` and interval, and its `status`."""
        return pd.json_normalize(self.to_json()["claims"], "checks", ["paper", "source", "claim"])

    def to_json(self) -> dict[str, Any]:
        """The object that `replicate --json` prints."""
        claims = [
            {
                "paper": paper.name,
                "source": claim.source,
                "claim": f"{claim.source}: {claim.statement}",
                "premises": claim.premises,
                "measured": ". ".join(map(str, claim.checks)) + ".",
                "verdict": claim.verdict,
                "checks": [asdict(check) for check in claim.checks],
                "commands": list(claim.commands),
            }
            for paper in self.papers
            for claim in paper.claims
        ]
        return {"claims": claims, "seed": self.seed, "scale": self.scale}

    def __repr__(self) -> str:
        counts = pd.DataFrame({paper.name: paper.tally() for paper in self.papers}, VERDICTS)
        return f"Claims by verdict\n{counts.T.to_string()}"
