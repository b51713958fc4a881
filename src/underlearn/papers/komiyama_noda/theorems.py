"""The theorems of the 2020 paper, each tested under its own premises."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from underlearn.base.numbers import percent
from underlearn.market.estimates import Estimate
from underlearn.market.scenario import Scenario
from underlearn.market.trace import trace
from underlearn.papers import evidence
from underlearn.papers.evidence import at_most_root, bounded, exact, linear, never, over, sublinear
from underlearn.papers.komiyama_noda.experiments import FREE, LOCK_OUT, SUBSIDIES, premises
from underlearn.papers.komiyama_noda.histories import TIE, Choices, History
from underlearn.papers.lab import Changes, Lab
from underlearn.papers.record import Check, Claim

STRETCH = 10
"""Slopes run from a tenth of the rounds to all of them."""
FAR: Changes = {"rounds": 100_000, "runs": 400}
BALANCED: Changes = {"groups.majority.candidates": 1, "groups.minority.candidates": 1}
IMBALANCED: Changes = {"groups.majority.candidates": 30, "groups.minority.candidates": 1}
"""Theorems 3 and 10 need one minority candidate, and K − log₂(K + 1) > log₂ N of the majority."""
AUDITED: Changes = {"rounds": 1000, "runs": 50}
SMALL_TRUTH: Changes = {"groups.majority.coefficients": [0.1], "groups.minority.coefficients": [0.1]}
FEWEST_COVERAGE_RUNS = 40
"""Under 36 runs, even a set that never misses cannot be shown to cover 90%."""
RADII = {
    "authors": ("Figures' radius", "the radius behind the published figures"),
    "theorem": ("Definition 3", "the radius as printed"),
    "abbasi-yadkori": ("Cited radius", "the radius of Abbasi-Yadkori et al., which Definition 3 cites"),
}


class Growth:
    """One mechanism at two horizons. The shorter is the beginning of the same runs."""

    def __init__(self, lab: Lab, variant: str, mechanism: str, changes: Changes | None = None) -> None:
        late = lab.run(variant, changes, [mechanism])
        rounds = late.scenario.rounds // STRETCH
        self.late = late[mechanism]
        self.early = lab.outcome(mechanism, {**(changes or {}), "rounds": rounds}, variant)
        self.premises = f"{premises(late.scenario, mechanism)}; slopes from round {rounds:,}"

    def slope(self, measure: str) -> Estimate:
        return evidence.slope(self.late.values(measure), self.early.values(measure), STRETCH)

    def saving_is_cheaper(self) -> Check:
        excess = self.late.values("cost_saving_subsidy") - self.late.values("index_subsidy")
        return never("Runs in which the cost-saving bill exceeds the index bill", excess > TIE)


@dataclass(frozen=True)
class Theorems:
    lab: Lab

    def no_context(self) -> Claim:
        growth = Growth(self.lab, "no-context", FREE)
        statement = "There is a market in which laissez-faire has linear regret."
        conditions = f"no variation in features, and one group better; {growth.premises}"
        return Claim("Theorem 1", statement, conditions, (linear("regret", growth.slope("regret")),))

    def balanced(self) -> Claim:
        statement = "With one candidate from each group, laissez-faire's regret grows at most as √N."
        return self._root_regret("Theorem 2", statement, FREE, BALANCED)

    def imbalanced(self) -> Claim:
        statement = "With a large majority, laissez-faire can lock the minority out, and has linear regret."
        return self._failure("Theorem 3", statement, Growth(self.lab, "theorems", FREE, IMBALANCED))

    def ucb_regret(self) -> Claim:
        return self._root_regret("Theorem 4", "UCB's regret grows at most as √N.", "ucb")

    def ucb_index(self) -> Claim:
        growth = Growth(self.lab, "theorems", "ucb")
        statement = (
            "The index subsidy implements UCB, no index policy does so for less, and it grows at most as √N."
        )
        checks = *self._index_checks("ucb"), at_most_root("the bill", growth.slope("index_subsidy"))
        return Claim("Theorem 5", statement, f"{growth.premises}; {self._audited}", checks)

    def ucb_cost_saving(self) -> Claim:
        growth = Growth(self.lab, "theorems", "ucb")
        statement = (
            "The cost-saving subsidy implements UCB, nothing does so for less, and it grows at most as √N."
        )
        rate = at_most_root("the bill", growth.slope("cost_saving_subsidy"))
        checks = *self._saving_checks("ucb"), growth.saving_is_cheaper(), rate
        return Claim("Theorem 6", statement, f"{growth.premises}; {self._audited}", checks)

    def hybrid_subsidies(self) -> Claim:
        choices, scenario = self._choices["hybrid"], self.lab.scenario("theorems", AUDITED)
        statement = "Both hybrid subsidies implement the hybrid rule, each at the least cost of its kind."
        printed = "Rounds in which Definition 10, as printed, buys another hire"
        as_printed = never(printed, choices.disobeyed(choices.definition_10()))
        checks = *self._index_checks("hybrid"), *self._saving_checks("hybrid"), as_printed
        return Claim("Theorem 7", statement, premises(scenario, "hybrid"), checks)

    def hybrid_regret(self) -> Claim:
        return self._root_regret("Theorem 8", "The hybrid rule's regret grows at most as √N.", "hybrid")

    def hybrid_bills(self) -> Claim:
        growth = Growth(self.lab, "theorems", "hybrid")
        checks = (
            bounded("the index bill", growth.slope("index_subsidy")),
            bounded("the cost-saving bill", growth.slope("cost_saving_subsidy")),
            growth.saving_is_cheaper(),
        )
        statement = "Both hybrid bills are bounded, and the cost-saving one is the smaller."
        return Claim("Theorem 9", statement, growth.premises, checks)

    def imbalanced_interviews(self) -> Claim:
        statement = "With interviews too, laissez-faire can lock the minority out, and has linear regret."
        growth = Growth(self.lab, "interviews", FREE, {**FAR, **IMBALANCED})
        return self._failure("Theorem 10", statement, growth)

    def rooney_constrained(self) -> Claim:
        growth = Growth(self.lab, "interviews", "rooney", FAR)
        check = at_most_root("constrained regret", growth.slope("constrained_regret"))
        statement = "The Rooney Rule's constrained regret grows at most as √N."
        conditions = f"firms regress on skill, the interview's part included; {growth.premises}"
        return Claim("Theorem 11", statement, conditions, (check,))

    def rooney_unconstrained(self) -> Claim:
        growth = Growth(self.lab, "interviews", "rooney", FAR)
        statement = "The Rooney Rule's unconstrained regret is linear."
        return Claim("Theorem 12", statement, growth.premises, (linear("regret", growth.slope("regret")),))

    def epsilon_greedy(self) -> Claim:
        growth = Growth(self.lab, "theorems", "epsilon-greedy")
        statement = "ε-greedy has sublinear regret for any fixed ε."
        return Claim("Remark 7", statement, growth.premises, (sublinear("regret", growth.slope("regret")),))

    def coverage(self, radius: str) -> Claim:
        source, description = RADII[radius]
        scenario = self._coverage_markets()[0]
        needed = 1 - getattr(scenario.mechanisms[radius], "delta", 0.1)
        checks = tuple(
            over(f"Runs covered, for the worse group, at θ = {truth:g}", covered[radius], needed, percent)
            for truth, covered in self._coverage.items()
        )
        statement = (
            f"With {description}, the confidence set holds the truth throughout with chance 1 − delta."
        )
        return Claim(source, statement, premises(scenario, radius), checks)

    def _root_regret(
        self, source: str, statement: str, mechanism: str, changes: Changes | None = None
    ) -> Claim:
        growth = Growth(self.lab, "theorems", mechanism, changes)
        return Claim(source, statement, growth.premises, (at_most_root("regret", growth.slope("regret")),))

    def _failure(self, source: str, statement: str, growth: Growth) -> Claim:
        locked = over("Runs locked out to the last round", growth.late.estimate(*LOCK_OUT), 0, percent)
        return Claim(source, statement, growth.premises, (locked, linear("regret", growth.slope("regret"))))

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

    def _coverage_markets(self) -> list[Scenario]:
        scenarios = [self.lab.scenario("radii")]
        if scenarios[0].feature_count == 1:
            # Definition 3 is too narrow only for one feature, and a large √ridge·S hides that.
            scenarios.append(self.lab.scenario("radii", SMALL_TRUTH))
        return [each.with_changes(runs=max(each.runs, FEWEST_COVERAGE_RUNS)) for each in scenarios]

    @cached_property
    def _coverage(self) -> dict[float, dict[str, Estimate]]:
        """By the size of the true coefficients, and then by radius."""
        found = {}
        for scenario in self._coverage_markets():
            traces = (trace(scenario, run) for run in range(scenario.runs))
            covered = np.array(
                [[History(traced, name).covered(name) for name in RADII] for traced in traces], float
            )
            worse = covered.mean(axis=0).argmin(axis=1)
            shares = {name: evidence.risk(covered[:, i, worse[i]]) for i, name in enumerate(RADII)}
            found[float(scenario.population.coefficients[0, 0])] = shares
        return found
