"""Find where a decision process stops learning too early, and the cheapest fix.

Each name is imported on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from underlearn.version import __version__ as __version__

_EXPORTS = {
    "InputError": "base.errors",
    "UnderlearnError": "base.errors",
    "example": "examples",
    "list_examples": "examples",
    "load": "store.reading",
    "plot": "report.view",
    "report_html": "report.view",
    "save": "report.saving",
    "Scenario": "market.scenario",
    "Market": "market.scenario",
    "Group": "market.spec.groups",
    "Learning": "market.spec.learning",
    "MarketData": "market.spec.data",
    "LaissezFaire": "market.rules.mechanisms",
    "Rooney": "market.rules.mechanisms",
    "UCB": "market.rules.mechanisms",
    "Hybrid": "market.rules.mechanisms",
    "Information": "market.rules.mechanisms",
    "Thompson": "market.rules.mechanisms",
    "EpsilonGreedy": "market.rules.mechanisms",
    "Blind": "market.rules.mechanisms",
    "Quota": "market.rules.mechanisms",
    "FlatSubsidy": "market.rules.mechanisms",
    "rule": "market.rules.rule",
    "Candidate": "market.candidate",
    "Result": "market.results",
    "Trace": "market.decisions",
    "Replay": "market.decisions",
    "simulate": "market.simulate",
    "replay": "market.replay",
    "trace": "market.trace",
    "sweep": "studies.sweep.run",
    "design": "studies.design.run",
    "Sweep": "studies.sweep.surface",
    "Design": "studies.design.recommendation",
    "audit": "auditing.audit",
    "advise": "auditing.advise",
    "Audit": "auditing.results",
    "Advice": "auditing.results",
    "Replication": "papers.record",
    "replicate": "papers.replicate",
}
__all__ = sorted(_EXPORTS)

if TYPE_CHECKING:
    from underlearn import automata as automata
    from underlearn.auditing.advise import advise as advise
    from underlearn.auditing.audit import audit as audit
    from underlearn.auditing.results import Advice as Advice
    from underlearn.auditing.results import Audit as Audit
    from underlearn.base.errors import InputError as InputError
    from underlearn.base.errors import UnderlearnError as UnderlearnError
    from underlearn.examples import example as example
    from underlearn.examples import list_examples as list_examples
    from underlearn.market.candidate import Candidate as Candidate
    from underlearn.market.decisions import Replay as Replay
    from underlearn.market.decisions import Trace as Trace
    from underlearn.market.replay import replay as replay
    from underlearn.market.results import Result as Result
    from underlearn.market.rules.mechanisms import UCB as UCB
    from underlearn.market.rules.mechanisms import Blind as Blind
    from underlearn.market.rules.mechanisms import EpsilonGreedy as EpsilonGreedy
    from underlearn.market.rules.mechanisms import FlatSubsidy as FlatSubsidy
    from underlearn.market.rules.mechanisms import Hybrid as Hybrid
    from underlearn.market.rules.mechanisms import Information as Information
    from underlearn.market.rules.mechanisms import LaissezFaire as LaissezFaire
    from underlearn.market.rules.mechanisms import Quota as Quota
    from underlearn.market.rules.mechanisms import Rooney as Rooney
    from underlearn.market.rules.mechanisms import Thompson as Thompson
    from underlearn.market.rules.rule import rule as rule
    from underlearn.market.scenario import Market as Market
    from underlearn.market.scenario import Scenario as Scenario
    from underlearn.market.simulate import simulate as simulate
    from underlearn.market.spec.data import MarketData as MarketData
    from underlearn.market.spec.groups import Group as Group
    from underlearn.market.spec.learning import Learning as Learning
    from underlearn.market.trace import trace as trace
    from underlearn.papers.record import Replication as Replication
    from underlearn.papers.replicate import replicate as replicate
    from underlearn.report.saving import save as save
    from underlearn.report.view import plot as plot
    from underlearn.report.view import report_html as report_html
    from underlearn.store.reading import load as load
    from underlearn.studies.design.recommendation import Design as Design
    from underlearn.studies.design.run import design as design
    from underlearn.studies.sweep.run import sweep as sweep
    from underlearn.studies.sweep.surface import Sweep as Sweep
else:

    def __getattr__(name):
        if name in _EXPORTS:
            return getattr(import_module(f"{__name__}.{_EXPORTS[name]}"), name)
        if name.isidentifier() and not name.startswith("_") and find_spec(f"{__name__}.{name}"):
            return import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return __all__
