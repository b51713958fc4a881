"""The published experiments, as changes to the bundled scenarios. Figures and claims share them."""

from dataclasses import dataclass

from underlearn.market.rules.mechanisms import UCB, EpsilonGreedy, Hybrid
from underlearn.market.scenario import Scenario
from underlearn.papers.lab import Changes, Experiment, Lab, Outcome

FREE, SUBSIDIES = "laissez-faire", ("ucb", "hybrid")
MAJORITY_SIZES = (2, 10, 30, 100)
LONG: Changes = {"rounds": 10_000, "runs": 2000}
MEAN_SHIFTS = (-0.75, -0.5, -0.25, 0.0, 0.25, 0.5, 0.75)
WEAKER_MINORITY: Changes = {"groups.minority.mean": 1.0}
PAID_START: Changes = {"market.count_initial": True}
LOCK_OUT = ("never_hired", "minority")


@dataclass(frozen=True)
class Experiments:
    """Those of one version of the paper."""

    lab: Lab
    interview_sds: tuple[float, ...]
    blind_starts: tuple[int, ...]

    def by_majority_size(self, changes: Changes | None = None) -> dict[int, Outcome]:
        sizes = {size: {**(changes or {}), "groups.majority.candidates": size} for size in MAJORITY_SIZES}
        return {size: self.lab.outcome(FREE, changed) for size, changed in sizes.items()}

    def by_interview_sd(self) -> dict[float, Experiment]:
        return {
            sd: self.lab.run("interviews", {"market.interview_sd": sd}, [FREE, "rooney"])
            for sd in self.interview_sds
        }

    def by_blind_start(self) -> dict[int, Outcome]:
        starts = {hires: {**PAID_START, "market.initial_hires": hires} for hires in self.blind_starts}
        return {hires: self.lab.outcome(FREE, changes) for hires, changes in starts.items()}

    def hybrid_with_blind_start(self) -> Outcome:
        """The hybrid rule, charged for its own initial hires as the blind starts are."""
        return self.lab.outcome("hybrid", PAID_START)

    def by_threshold(self) -> dict[float, Outcome]:
        run = self.lab.run("thresholds", curves=True)
        return {getattr(rule, "threshold", 0.0): run[name] for name, rule in run.scenario.mechanisms.items()}

    def by_mean_shift(self) -> dict[float, Experiment]:
        mean = float(self.lab.scenario().population.means[0, 0])
        return {shift: self.lab.run("", {"groups.minority.mean": mean + shift}) for shift in MEAN_SHIFTS}

    def long_run(self) -> Experiment:
        return self.lab.run("", LONG, SUBSIDIES, curves=True)


def premises(scenario: Scenario, *mechanisms: str, varied: str = "") -> str:
    """The conditions of a test, read from the scenario that was run."""
    market, features = scenario.market, scenario.feature_count
    sizes = " and ".join(f"{group.candidates:g}" for group in scenario.groups.values())
    parts = [f"{sizes} candidates a round", f"{features} feature{'s' * (features > 1)}"]
    if market.finalists:
        parts.append(f"{market.finalists} finalists, interview_sd {market.interview_sd:g}")
    for name in mechanisms:
        rule = scenario.mechanisms[name]
        settings = [f"until round {rule.until}"] if rule.until else []
        if isinstance(rule, UCB | Hybrid):
            ridge = scenario.learning_of(rule).ridge
            settings += [
                f"radius {rule.radius!r}",
                f"delta {rule.delta:g}",
                f"ridge {ridge}".removesuffix(".0"),
            ]
        if isinstance(rule, Hybrid):
            settings.append(f"threshold {rule.threshold:g}")
        if isinstance(rule, EpsilonGreedy):
            settings.append(f"epsilon {rule.epsilon:g}")
        if settings:
            parts.append(f"{rule.rule} ({', '.join(settings)})")
    parts.append(f"{scenario.runs:,} runs of {scenario.rounds:,} rounds")
    return "; ".join([*parts, f"varying {varied}"] if varied else parts)
