"""Find where a decision process stops learning too early, and the cheapest fix.

Each name is imported on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from underlearn.version import __version__ as __version__

_EXPORTS = {
    "InputError": "files.errors",
    "UnderlearnError": "files.errors",
    "example": "examples",
    "list_examples": "examples",
    "load": "store.reading",
    "plot": "report.view",
    "report_html": "report.view",
    "save": "store.saving",
    "Scenario": "market.scenario",
    "Market": "market.scenario",
    "Group": "market.groups",
    "Learning": "market.learning",
    "MarketData": "market.data",
    "LaissezFaire": "market.mechanisms",
    "Rooney": "market.mechanisms",
    "UCB": "market.mechanisms",
    "Hybrid": "market.mechanisms",
    "Information": "market.mechanisms",
    "Thompson": "market.mechanisms",
    "EpsilonGreedy": "market.mechanisms",
    "Blind": "market.mechanisms",
    "Quota": "market.mechanisms",
    "FlatSubsidy": "market.mechanisms",
    "rule": "market.rules",
    "Candidate": "market.candidate",
    "Result": "market.results",
    "Trace": "market.decisions",
    "Replay": "market.decisions",
    "simulate": "market.simulate",
    "replay": "market.replay",
    "trace": "market.trace",
    "sweep": "studies.sweep",
    "design": "studies.design",
    "Sweep": "studies.surface",
    "Design": "studies.recommendation",
    "audit": "field.audit",
    "advise": "field.advise",
    "Audit": "field.results",
    "Advice": "field.results",
    "Replication": "report.replication.record",
    "replicate": "papers.replicate",
}
__all__ = sorted(_EXPORTS)

if TYPE_CHECKING:
    from underlearn import automata as automata
    from underlearn.examples import example as example
    from underlearn.examples import list_examples as list_examples
    from underlearn.field.advise import advise as advise
    from underlearn.field.audit import audit as audit
    from underlearn.field.results import Advice as Advice
    from underlearn.field.results import Audit as Audit
    from underlearn.files.errors import InputError as InputError
    from underlearn.files.errors import UnderlearnError as UnderlearnError
    from underlearn.market.candidate import Candidate as Candidate
    from underlearn.market.data import MarketData as MarketData
    from underlearn.market.decisions import Replay as Replay
    from underlearn.market.decisions import Trace as Trace
    from underlearn.market.groups import Group as Group
    from underlearn.market.learning import Learning as Learning
    from underlearn.market.mechanisms import UCB as UCB
    from underlearn.market.mechanisms import Blind as Blind
    from underlearn.market.mechanisms import EpsilonGreedy as EpsilonGreedy
    from underlearn.market.mechanisms import FlatSubsidy as FlatSubsidy
    from underlearn.market.mechanisms import Hybrid as Hybrid
    from underlearn.market.mechanisms import Information as Information
    from underlearn.market.mechanisms import LaissezFaire as LaissezFaire
    from underlearn.market.mechanisms import Quota as Quota
    from underlearn.market.mechanisms import Rooney as Rooney
    from underlearn.market.mechanisms import Thompson as Thompson
    from underlearn.market.replay import replay as replay
    from underlearn.market.results import Result as Result
    from underlearn.market.rules import rule as rule
    from underlearn.market.scenario import Market as Market
    from underlearn.market.scenario import Scenario as Scenario
    from underlearn.market.simulate import simulate as simulate
    from underlearn.market.trace import trace as trace
    from underlearn.papers.replicate import replicate as replicate
    from underlearn.report.replication.record import Replication as Replication
    from underlearn.report.view import plot as plot
    from underlearn.report.view import report_html as report_html
    from underlearn.store.reading import load as load
    from underlearn.store.saving import save as save
    from underlearn.studies.design import design as design
    from underlearn.studies.recommendation import Design as Design
    from underlearn.studies.surface import Sweep as Sweep
    from underlearn.studies.sweep import sweep as sweep
else:

    def __getattr__(name):
        if name in _EXPORTS:
            return getattr(import_module(f"{__name__}.{_EXPORTS[name]}"), name)
        if name.isidentifier() and not name.startswith("_") and find_spec(f"{__name__}.{name}"):
            return import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return __all__
