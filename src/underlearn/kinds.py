"""Every kind of result, with where to find its class, its view and its stored form.

The table holds names, not objects, so that using one kind never imports the libraries of another.
"""

from pkgutil import resolve_name
from typing import Any, NamedTuple

from underlearn.base.errors import InputError


class Kind(NamedTuple):
    public_class: str
    """The class of the result, as users reach it from `underlearn`."""
    area: str
    """The package under `report` whose `views` and `stored` modules serve it."""
    view_name: str
    codec_name: str

    @property
    def view(self) -> Any:
        return resolve_name(f"underlearn.report.{self.area}.views:{self.view_name}")

    @property
    def codec(self) -> Any:
        return resolve_name(f"underlearn.report.{self.area}.stored:{self.codec_name}")


# Every result folder records its key here, so a key never changes.
KINDS = {
    "market_simulation": Kind("Result", "market", "SIMULATION", "SIMULATION"),
    "market_trace": Kind("Trace", "market", "HISTORY", "TRACE"),
    "market_replay": Kind("Replay", "market", "HISTORY", "REPLAY"),
    "studies_sweep": Kind("Sweep", "studies", "SWEEP", "SWEEP"),
    "studies_design": Kind("Design", "studies", "DESIGN", "DESIGN"),
    "field_audit": Kind("Audit", "auditing", "AUDIT", "AUDIT"),
    "field_advice": Kind("Advice", "auditing", "ADVICE", "ADVICE"),
    "backtest": Kind("Backtest", "auditing", "BACKTEST", "BACKTEST"),
    "automata_evaluation": Kind("automata.Evaluation", "automata", "AUTOMATON", "EVALUATION"),
    "automata_solution": Kind("automata.Solution", "automata", "AUTOMATON", "SOLUTION"),
    "automata_frontier": Kind("automata.Frontier", "automata", "AUTOMATON", "FRONTIER"),
    "automata_sweep": Kind("ProblemSweep", "problem_sweeps", "SWEEP", "SWEEP"),
    "report_replication": Kind("Replication", "replication", "REPLICATION", "REPLICATION"),
}


def kind_name(result: object) -> str:
    """The key in `KINDS` of this result's class, or of the nearest class that it derives from."""
    for ancestor in type(result).__mro__:
        for name, kind in KINDS.items():
            same_name = kind.public_class.rpartition(".")[2] == ancestor.__name__
            if same_name and resolve_name(f"underlearn:{kind.public_class}") is ancestor:
                return name
    raise InputError(
        f"a {type(result).__name__} is not a result", "Give what a function such as simulate() returned."
    )
