"""The theorems of the 2020 paper, each tested under its own premises."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from underlearn.base.numbers import number, percent
from underlearn.market.estimates import Estimate
from underlearn.market.scenario import Scenario
from underlearn.market.trace import trace
from underlearn.papers import evidence
from underlearn.papers.evidence import at_least, at_most, exact, never, over, sublinear
from underlearn.papers.komiyama_noda.experiments import FREE, LOCK_OUT, SUBSIDIES, premises
from underlearn.papers.komiyama_noda.growth import HORIZONS, Growth, estimation_errors, smallest_majority
from underlearn.papers.komiyama_noda.histories import TIE, Choices, History
from underlearn.papers.lab import FEWEST_RUNS, Changes, Lab
from underlearn.papers.record import Check, Claim

CONSTANT, ROOT, LINEAR = 0.0, 0.5, 1.0
BALANCED: Changes = {"groups.majority.candidates": 1, "groups.minority.candidates": 1}
LOCK_OUT_RUNS: Changes = {"runs": 400}
"""Where a minority of runs causes all the regret, more are needed."""
AS_MODELLED: Changes = {"market.initial_signal": True}
"""The bundled interviews follow the authors' code, and the theorems are about the paper's model."""
NET = "net-rooney"
BOTH_LEARNERS: Changes = {
    **AS_MODELLED,
    f"mechanisms.{NET}.rule": "rooney",
    f"mechanisms.{NET}.learning.subtract_interview": True,
}
AUDITED: Changes = {"rounds": 1000, "runs": 50}
SMALL_TRUTH: Changes = {"groups.majority.coefficients": [0.1], "groups.minority.coefficients": [0.1]}
AMPLE_RADIUS_RUNS: Changes = {"runs": 100}
FEWEST_COVERAGE_RUNS = 40
"""Under 36 runs, even a set that never misses cannot be shown to cover 90%."""
RADII = {
    "theorem": ("Definition 3", "the radius as printed"),
    "abbasi-yadkori": ("Cited radius", "the radius of Abbasi-Yadkori et al., which Definition 3 cites"),
}
ROOT_WORDS = "at most as √N, up to logarithms"


@dataclass(frozen=True)
class Theorems:
    lab: Lab

    def no_context(self) -> Claim:
        growth = Growth(self.lab, "no-context", FREE)
        statement = "There is a market in which laissez-faire has linear regret."
        conditions = f"no variation in features, and one group better; {growth.premises}"
        return Claim("Theorem 1", statement, conditions, (_regret_is_linear(growth),))

    def balanced(self) -> Claim:
        statement = f"With one candidate from each group, laissez-faire's regret grows {ROOT_WORDS}."
        return _root_regret("Theorem 2", statement, Growth(self.lab, "theorems", FREE, lambda _: BALANCED))

    def imbalanced(self) -> Claim:
        return self._failure("Theorem 3", "With a majority that grows as log N", interviews=False)

    def ucb_regret(self) -> Claim:
        return _root_regret("Theorem 4", f"UCB's regret grows {ROOT_WORDS}.", self._subsidised("ucb"))

    def ucb_index(self) -> Claim:
        growth = self._subsidised("ucb")
        statement = (
            f"The index subsidy implements UCB, no index policy does so for less, and it grows {ROOT_WORDS}."
        )
        checks = *self._index_checks("ucb"), at_most("the bill", growth.slope("index_subsidy"), ROOT)
        return Claim("Theorem 5", statement, f"{growth.premises}; {self._audited}", checks)

    def ucb_cost_saving(self) -> Claim:
        growth = self._subsidised("ucb")
        statement = (
            f"The cost-saving subsidy implements UCB, nothing does so for less, and it grows {ROOT_WORDS}."
        )
        rate = at_most("the bill", growth.slope("cost_saving_subsidy"), ROOT)
        checks = *self._saving_checks("ucb"), _saving_is_cheaper(growth), rate
        return Claim("Theorem 6", statement, f"{growth.premises}; {self._audited}", checks)

    def hybrid_subsidies(self) -> Claim:
        choices, scenario = self._choices["hybrid"], self.lab.scenario("theorems", AUDITED)
        statement = "Both hybrid subsidies implement the hybrid rule, each at the least cost of its kind."
        printed = "Rounds in which Definition 10, as printed, buys another hire"
        as_printed = never(printed, choices.disobeyed(choices.definition_10()))
        checks = *self._index_checks("hybrid"), *self._saving_checks("hybrid"), as_printed
        return Claim("Theorem 7", statement, premises(scenario, "hybrid"), checks)

    def hybrid_regret(self) -> Claim:
        statement = f"The hybrid rule's regret grows {ROOT_WORDS}."
        return _root_regret("Theorem 8", statement, self._subsidised("hybrid"))

    def hybrid_bills(self) -> Claim:
        growth = self._subsidised("hybrid")
        first, last = (
            number(outcome.estimate("index_subsidy").mean) for outcome in (growth.early, growth.late)
        )
        rate = at_most(f"the index bill, from {first} to {last}", growth.slope("index_subsidy"), CONSTANT)
        statement = (
            "The hybrid index bill grows at most as a power of log N, and the cost-saving one is less."
        )
        return Claim("Theorem 9", statement, growth.premises, (rate, _saving_is_cheaper(growth)))

    def imbalanced_interviews(self) -> Claim:
        return self._failure("Theorem 10", "With interviews too", interviews=True)

    def rooney_constrained(self, mechanism: str = "rooney") -> Claim:
        """The paper's firms regress on skill. Its proof needs the interview's part of that to be noise."""
        growth = self._rooney(mechanism)
        error = f"the majority's error in θ̂, which ends at {number(estimation_errors(growth.late).mean())}"
        checks = (
            at_most("constrained regret", growth.slope("constrained_regret"), ROOT),
            at_most(error, growth.slope_of(estimation_errors), -ROOT),
        )
        statement = f"the Rooney Rule's constrained regret grows {ROOT_WORDS}, as firms learn the truth."
        if mechanism == NET:
            statement = f"If firms regress on skill less the interview's part, {statement}"
            return Claim("Theorem 11, amended", statement, growth.premises, checks)
        conditions = f"firms regress on the whole of skill, as in equation (2); {growth.premises}"
        return Claim("Theorem 11", f"T{statement[1:]}", conditions, checks)

    def rooney_unconstrained(self) -> Claim:
        unequal = self._rooney(NET)
        equal = Growth(self.lab, "interviews", NET, lambda _: {**BOTH_LEARNERS, **BALANCED})
        checks = (
            _regret_is_linear(unequal, " with unequal groups, as in the paper's argument"),
            _regret_is_linear(equal, " with one candidate in each group, which its assumptions allow"),
        )
        statement = "The Rooney Rule's unconstrained regret is linear."
        conditions = f"firms that learn the truth, as in Theorem 11, amended; {unequal.premises}"
        return Claim("Theorem 12", statement, conditions, checks)

    def epsilon_greedy(self) -> Claim:
        # Every run pays the same price for its random hires, so few are needed.
        growth = Growth(self.lab, "theorems", "epsilon-greedy", lambda _: {"runs": FEWEST_RUNS})
        statement = "ε-greedy has sublinear regret for any fixed ε."
        return Claim("Remark 7", statement, growth.premises, (sublinear("regret", growth.slope("regret")),))

    def coverage(self, radius: str) -> Claim:
        source, description = RADII[radius]
        scenario = self._coverage_market
        needed = 1 - getattr(scenario.mechanisms["theorem"], "delta", 0.1)
        quantity = f"Runs covered, for the worse group, at θ = {scenario.population.coefficients[0, 0]:g}"
        statement = (
            f"With {description}, the confidence set holds any truth throughout with chance 1 − delta."
        )
        check = over(quantity, self._coverage[radius], needed, percent)
        return Claim(source, statement, premises(scenario, "theorem"), (check,))

    def _subsidised(self, mechanism: str) -> Growth:
        """The paper takes δ = 1/N, so the radius itself grows with the horizon."""
        rules = self.lab.scenario("theorems").mechanisms

        def deltas(rounds: int) -> Changes:
            return {
                f"mechanisms.{name}.delta": 1 / rounds for name in SUBSIDIES if hasattr(rules[name], "delta")
            }

        growth = Growth(self.lab, "theorems", mechanism, deltas, beside=SUBSIDIES)
        growth.premises += ", with delta = 1/N at each"
        return growth

    def _rooney(self, mechanism: str) -> Growth:
        """Once firms know the truth, constrained regret is mostly noise, which a longer span outweighs."""
        horizons = (1000, HORIZONS[1]) if mechanism == NET else HORIZONS
        both = ["rooney", NET]
        return Growth(self.lab, "interviews", mechanism, lambda _: BOTH_LEARNERS, both, horizons, curves=True)

    def _failure(self, source: str, opening: str, interviews: bool) -> Claim:
        """The theorems bound regret by the chance of lock-out times N/K, and let K grow with N."""

        def imbalanced(rounds: int) -> Changes:
            sizes = {"groups.majority.candidates": smallest_majority(rounds, interviews)}
            return {**LOCK_OUT_RUNS, **BALANCED, **sizes, **(AS_MODELLED if interviews else {})}

        variant = "interviews" if interviews else "theorems"
        growth = Growth(self.lab, variant, FREE, imbalanced, horizons=(1000, HORIZONS[1]))
        first, last = (outcome.estimate(*LOCK_OUT) for outcome in (growth.early, growth.late))
        locked = (growth.early.values(*LOCK_OUT) == 1) & (growth.late.values(*LOCK_OUT) == 1)
        scaled = growth.slope_of(
            lambda run: run.values("regret")[locked] * run.result.scenario.population.candidates.sum()
        )
        chance = f"the chance of lock-out, from {percent(first.mean)} to {percent(last.mean)}"
        checks = (
            over("Runs locked out to the last round", last, 0, percent),
            at_least(chance, growth.slope(*LOCK_OUT), CONSTANT),
            at_least("regret × K in the runs that are locked out", scaled, LINEAR),
        )
        statement = f"{opening}, laissez-faire's lock-out lasts and its regret is linear, up to logarithms."
        conditions = f"{growth.premises}, where the majority is {smallest_majority(1000, interviews)}"
        return Claim(source, statement, f"the smallest majority that it allows; {conditions}", checks)

    def _index_checks(self, mechanism: str) -> tuple[Check, ...]:
        choices = self._choices[mechanism]
        astray = choices.disobeyed(choices.bonus) | (choices.hired != choices.winner)
        changed = [int(choices.disobeyed(policy).sum()) for policy in choices.cheaper_index_policies()]
        fewest = f"Fewest hires changed by any of {len(changed)} cheaper index policies"
        return (
            never("Rounds in which the index subsidy buys another hire than the rule's", astray),
            over(fewest, exact(min(changed)), 0, "{:,.0f}".format),
        )

    def _saving_checks(self, mechanism: str) -> tuple[Check, ...]:
        choices = self._choices[mechanism]
        offer = choices.only_to(choices.hired, choices.saving_paid)
        # Only payments so large that a cut of 1% exceeds the tolerance for ties are tested.
        paid = choices.saving_paid > 1000 * TIE
        overpaid = ~choices.disobeyed(0.99 * offer)[paid]
        return (
            never("Rounds in which the cost-saving subsidy buys another hire", choices.disobeyed(offer)),
            never("Cost-saving payments that would still work if 1% smaller", overpaid),
        )

    @property
    def _audited(self) -> str:
        scenario = self.lab.scenario("theorems", AUDITED)
        return f"hires audited in {scenario.runs:,} runs of {scenario.rounds:,} rounds"

    @cached_property
    def _choices(self) -> dict[str, Choices]:
        scenario = self.lab.scenario("theorems", AUDITED, SUBSIDIES)
        traces = (trace(scenario, run) for run in range(scenario.runs))
        runs = [{name: Choices.of(History(traced, name)) for name in SUBSIDIES} for traced in traces]
        return {name: Choices.joined([run[name] for run in runs]) for name in SUBSIDIES}

    @property
    def _coverage_market(self) -> Scenario:
        """Definition 3 is too narrow only for one feature, and a large √ridge·S hides that."""
        changes = SMALL_TRUTH if self.lab.scenario("radii").feature_count == 1 else AMPLE_RADIUS_RUNS
        scenario = self.lab.scenario("radii", changes, ["theorem"])
        return scenario.with_changes(runs=max(scenario.runs, FEWEST_COVERAGE_RUNS))

    @cached_property
    def _coverage(self) -> dict[str, Estimate]:
        """By radius. The claim is about any way of hiring, so the same histories serve for both."""
        scenario = self._coverage_market
        histories = (History(trace(scenario, run), "theorem") for run in range(scenario.runs))
        covered = np.array([[history.covered(name) for name in RADII] for history in histories], float)
        worse = covered.mean(axis=0).argmin(axis=1)
        return {name: evidence.risk(covered[:, at, worse[at]]) for at, name in enumerate(RADII)}


def _root_regret(source: str, statement: str, growth: Growth) -> Claim:
    return Claim(source, statement, growth.premises, (at_most("regret", growth.slope("regret"), ROOT),))


def _regret_is_linear(growth: Growth, where: str = "") -> Check:
    return at_least(f"regret{where}", growth.slope("regret"), LINEAR)


def _saving_is_cheaper(growth: Growth) -> Check:
    excess = growth.late.values("cost_saving_subsidy") - growth.late.values("index_subsidy")
    return never("Runs in which the cost-saving bill exceeds the index bill", excess > TIE)
