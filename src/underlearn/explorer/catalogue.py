"""The pages and their views. It holds names, not objects, so that the first page waits for no library."""

from typing import NamedTuple


class View(NamedTuple):
    title: str
    purpose: str
    working: str
    """What the page says while it waits."""
    button: str = ""
    """What starts the work. A view without a button follows every change."""
    compiles: bool = True
    has_result: bool = True
    has_candidates: bool = False


class Entry(NamedTuple):
    title: str
    opens: str
    """The kind of file."""
    page_class: str
    """Under `explorer.pages`."""
    views: dict[str, View]
    first_example: str = ""


PAGES = {
    "markets": Entry(
        "Markets",
        "scenario",
        "markets:Markets",
        {
            "compare": View(
                "Compare mechanisms",
                "Firms learn only from those they hire, so bad luck can shut a group out. "
                "Move a slider, and see who is at risk.",
                "Simulating",
            ),
            "run": View(
                "Step through a run",
                "One history of the market, with and without a fix. Both have the same luck.",
                "Tracing",
            ),
            "design": View(
                "Cheapest fix",
                "Search every kind of mechanism for the smallest bill that holds each group's risk down.",
                "Searching",
                "Find the cheapest fix",
            ),
        },
        "hiring",
    ),
    "table": Entry(
        "Your table",
        "table",
        "table:YourTable",
        {
            "columns": View(
                "Check the columns",
                "Start from a table with a row for each applicant, or for each past hire, loan or admission.",
                "Reading",
                compiles=False,
                has_result=False,
            ),
            "audit": View(
                "Audit",
                "Whom has your process stopped learning about, will that mend, and what is the cheapest fix?",
                "Auditing",
                "Run the audit",
            ),
            "backtest": View(
                "Backtest",
                "Would exploring have paid? It takes a table in which everyone's real outcome is known.",
                "Replaying",
                "Run the backtest",
            ),
            "advise": View(
                "Advise",
                "Whom should you select today? Give a second table, with a row for each new candidate.",
                "Advising",
                "Get advice",
                has_candidates=True,
            ),
        },
    ),
    "automata": Entry(
        "Automata",
        "problem",
        "automata:Automata",
        {
            "frontier": View(
                "Best automaton",
                "How well can a bandit be played with a few states of memory, and how many are enough?",
                "Solving",
            )
        },
        "borgers-morales",
    ),
    "saved": Entry(
        "Saved results",
        "result",
        "saved:Saved",
        {
            "report": View(
                "Report",
                "What was saved from these pages, or by a command's --out.",
                "Opening",
                compiles=False,
            )
        },
    ),
}
