"""The claims of a replication as tables of text."""

from underlearn.base.numbers import counted
from underlearn.papers.record import INCONCLUSIVE, VERDICTS, Paper, Replication
from underlearn.report.terminal import TextTable


def tally_table(result: Replication) -> TextTable:
    """How many of each paper's claims hold."""
    rows = [[paper.name, *map(str, [len(paper.charts), *paper.tally()])] for paper in result.papers]
    return TextTable("Verdicts", ["Paper", "Figures", *map(str.capitalize, VERDICTS)], rows, run_note(result))


def run_note(result: Replication) -> str:
    size = "Full size" if result.scale == 1 else f"{result.scale:g} times the full number of runs"
    unsettled = any(claim.verdict == INCONCLUSIVE for paper in result.papers for claim in paper.claims)
    doubt = " Inconclusive: nothing measured contradicts the claim, but some check is unclear."
    return f"{size}, seed {result.seed}.{doubt if unsettled else ''}"


def verdicts_table(paper: Paper) -> TextTable:
    """Each claim on one row, without its evidence."""
    rows = [[claim.source, claim.statement, claim.verdict] for claim in paper.claims]
    return TextTable(paper.name, ["Source", "Claim", "Verdict"], rows, text_columns=3)


def claims_table(paper: Paper) -> TextTable:
    """Each claim, with its premises and measurements below it."""
    rows = []
    for claim in paper.claims:
        rows += [
            [claim.verdict.upper(), f"{claim.source}. {claim.statement}"],
            ["  premises", claim.premises],
        ]
        rows += [*([f"  {check.status}", str(check)] for check in claim.checks), ["", ""]]
    title = f"{paper.title}: {counted(len(paper.claims), 'claim')}"
    return TextTable(
        title, ["Verdict", "Claim and evidence"], rows[:-1], " ".join(paper.notes), text_columns=2
    )
