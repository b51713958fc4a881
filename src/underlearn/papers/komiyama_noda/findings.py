"""What Section 8 of the 2020 paper reads from its simulations, and remarks that later figures test."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from underlearn.base.numbers import percent
from underlearn.market.estimates import Estimate
from underlearn.market.measures import TITLES
from underlearn.papers.evidence import (
    Runs,
    at_least,
    between,
    difference,
    nearer,
    over,
    ratio,
    risk_difference,
    slope,
    sublinear,
    under,
)
from underlearn.papers.komiyama_noda.experiments import (
    FREE,
    LOCK_OUT,
    LONG,
    SUBSIDIES,
    WEAKER_MINORITY,
    Experiments,
    premises,
)
from underlearn.papers.lab import Outcome
from underlearn.papers.record import Check, Claim

# The paper's words, as numbers.
RARE = 0.02
"""The one limit on lock-out. Below it, lock-out is rare, avoided or ended. Above it, it is frequent."""
MUCH_LESS = 0.5
SETTLED = 1.05
"""A bill is constant from some round on if it grows by less than this factor."""
LATER = {"rounds": 10_000, "runs": 512}
THRESHOLD_MULTIPLES = (1, 2, 4, 8)
"""Of the published threshold. They reach to where the subsidy stops before firms have learned."""

INDEX, SAVING = "index_subsidy", "cost_saving_subsidy"
DISPARITIES = ("equalized_odds_disparity", "demographic_disparity")


@dataclass(frozen=True)
class MarketFindings:
    experiments: Experiments

    def population_ratio(self) -> Claim:
        outcomes = self.experiments.by_majority_size()
        balanced = _rare("Lock-out with equal groups", outcomes[min(outcomes)])
        rises = [
            _lock_out_moves(over, f"lock-out from {small} to {large}", outcomes[small], outcomes[large])
            for small, large in pairwise(outcomes)
        ]
        statement = (
            "Under laissez-faire, lock-out is rare with equal groups, and rises with the majority's size."
        )
        conditions = premises(self.experiments.lab.scenario(), varied="the majority's size")
        return Claim("Section 8.2", statement, conditions, (balanced, *rises))

    def laissez_faire(self) -> Claim:
        run = self.experiments.lab.run()
        free, locked = run[FREE], run[FREE].values(*LOCK_OUT) == 1
        halfway = self._halfway(free)
        growth = slope(free.values("regret")[locked], halfway.values("regret")[locked], 2)
        checks = (
            under("Minority hires less the oracle's", difference(*_minority_hires(free)), 0),
            at_least("regret in locked-out runs, over the second half", growth, 1),
        )
        statement = (
            "Laissez-faire hires too few of the minority, and regret stays linear where it locks them out."
        )
        return Claim("Section 8.3", statement, premises(run.scenario), checks)

    def ucb(self) -> Claim:
        run = self.experiments.lab.run()
        ucb, free = run["ucb"], run[FREE]

        def steadier(what: str, *measure: str) -> Check:
            squares = (
                (values - values.mean()) ** 2 for values in (ucb.values(*measure), free.values(*measure))
            )
            return under(f"Variance of {what} relative to laissez-faire's", ratio(*squares), 1)

        checks = (
            *_ends_lock_out("Lock-out", free, ucb),
            _lower("Regret relative to laissez-faire's", ucb, free, "regret"),
            steadier("regret", "regret"),
            steadier("minority hires", "hires", "minority"),
            over("Minority hires less the oracle's", difference(*_minority_hires(ucb)), 0),
        )
        statement = "UCB ends lock-out, lowers and steadies regret, and over-hires the minority."
        return Claim("Section 8.3", statement, premises(run.scenario, "ucb"), checks)

    def hybrid(self) -> Claim:
        run = self.experiments.lab.run()
        excess = (
            hires - oracle for hires, oracle in (_minority_hires(run[name]) for name in ("hybrid", "ucb"))
        )
        checks = (
            between("Minority hires beyond the oracle's, relative to UCB's", ratio(*excess), -1, 1),
            _lower("Regret relative to UCB's", run["hybrid"], run["ucb"], "regret"),
        )
        statement = "The hybrid rule hires closer to the oracle than UCB does, and has lower regret."
        return Claim("Section 8.4", statement, premises(run.scenario, *SUBSIDIES), checks)

    def index_bills(self) -> Claim:
        run = self.experiments.lab.run()
        growth = ratio(run["ucb"].values(INDEX), self._halfway(run["ucb"]).values(INDEX))
        checks = (
            _lower("Hybrid's index bill relative to UCB's", run["hybrid"], run["ucb"], INDEX, MUCH_LESS),
            over("UCB's final bill relative to its bill halfway", growth, SETTLED),
        )
        statement = "The hybrid index subsidy costs much less than UCB's, which is still growing at the end."
        return Claim("Section 8.4", statement, premises(run.scenario, *SUBSIDIES), checks)

    def cost_saving_bills(self) -> Claim:
        run = self.experiments.lab.run()
        hybrid, ucb = run["hybrid"].values(SAVING), run["ucb"].values(SAVING)
        index = run["hybrid"].values(INDEX)
        checks = (
            under("Hybrid's cost-saving bill relative to UCB's", ratio(hybrid, ucb), 1),
            _similar("Their gap, as a share of that between the two hybrid bills", ucb, hybrid, index),
            under("Hybrid's cost-saving bill relative to its index bill", ratio(hybrid, index), MUCH_LESS),
            under("UCB's cost-saving bill relative to the hybrid index bill", ratio(ucb, index), MUCH_LESS),
        )
        statement = "The cost-saving bills are similar, the hybrid's lower, and far below index bills."
        return Claim("Section 8.4", statement, premises(run.scenario, *SUBSIDIES), checks)

    def long_run_bills(self) -> Claim:
        run = self.experiments.long_run()

        def growth(name: str, since: int) -> tuple[str, Estimate]:
            early = self.experiments.lab.outcome(name, {**LONG, "rounds": since})
            quantity = f"Final {name} bill relative to that at round {since:,}"
            return quantity, ratio(run[name].values(SAVING), early.values(SAVING))

        checks = (
            under(*growth("hybrid", 100), SETTLED),
            over(*growth("ucb", 1000), SETTLED),
            _lower("Hybrid's final bill relative to UCB's", run["hybrid"], run["ucb"], SAVING),
        )
        statement = (
            "The hybrid cost-saving bill is constant after about 100 rounds, while UCB's grows past it."
        )
        return Claim("Section 8.4", statement, premises(run.scenario, *SUBSIDIES), checks)

    def interviews(self) -> Claim:
        runs = self.experiments.by_interview_sd()
        weakest, strongest = min(runs), max(runs)
        what = f"Rooney's lock-out from interview_sd {weakest:g} to {strongest:g}"
        least = min((run[FREE].estimate(*LOCK_OUT) for run in runs.values()), key=lambda found: found.mean)
        checks = (
            _lock_out_moves(under, what, runs[weakest]["rooney"], runs[strongest]["rooney"]),
            over("Laissez-faire's least lock-out", least, RARE, percent),
        )
        statement = "Revealing interviews cut lock-out under Rooney; under laissez-faire it stays frequent."
        conditions = premises(self.experiments.lab.scenario("interviews"), varied="interview_sd")
        return Claim("Section 8.5", statement, conditions, checks)

    def rooney(self) -> Claim:
        lab, measure = self.experiments.lab, "constrained_regret"
        run, later = lab.run("interviews"), lab.outcome("rooney", LATER, "interviews")
        early, drawn = lab.outcome("rooney", {"rounds": 100}, "interviews"), run["rooney"].values(measure)
        same_runs = drawn[: len(later.values(measure))]
        checks = (
            sublinear("constrained regret, rounds 100 to 1,000", slope(drawn, early.values(measure), 10)),
            sublinear(
                "constrained regret, rounds 1,000 to 10,000", slope(later.values(measure), same_runs, 10)
            ),
            _rare("Lock-out that lasts 10,000 rounds", later),
        )
        statement = "The Rooney Rule's constrained regret is sublinear, so it resolves lock-out in time."
        conditions = f"{premises(run.scenario)}, and {len(same_runs):,} of 10,000; Theorem 11 has the limit"
        return Claim("Section 8.5", statement, conditions, checks)

    def rooney_cost(self) -> Claim:
        run = self.experiments.lab.run("interviews")
        check = _lower("Laissez-faire's regret relative to Rooney's", run[FREE], run["rooney"], "regret")
        statement = "The Rooney Rule has more unconstrained regret than laissez-faire."
        return Claim("Section 8.5", statement, premises(run.scenario), (check,))

    def temporary_rooney(self) -> Claim:
        run = self.experiments.lab.run("interviews")
        temporary, free = run["temporary-rooney"], run[FREE]
        regrets = (outcome.values("regret") for outcome in (temporary, free, run["rooney"]))
        checks = (
            *_ends_lock_out("Lock-out", free, temporary),
            _similar("Extra regret, as a share of the lasting rule's extra regret", *regrets),
        )
        statement = "A temporary Rooney Rule avoids lock-out, with regret like laissez-faire's."
        return Claim("Section 8.5", statement, premises(run.scenario, "temporary-rooney"), checks)

    def blind_start(self) -> Claim:
        starts, hybrid = self.experiments.by_blind_start(), self.experiments.hybrid_with_blind_start()
        few, many = min(starts), max(starts)
        checks = (
            _lock_out_moves(under, f"lock-out from {few} to {many} blind hires", starts[few], starts[many]),
            _rare("Lock-out under the hybrid rule", hybrid),
            *(
                _lower(
                    f"Hybrid's cost-saving bill relative to that of {n} blind hires", hybrid, start, SAVING
                )
                for n, start in starts.items()
                if n >= 20
            ),
        )
        statement = "Blind hires cut lock-out. The hybrid rule ends it, and costs less than 20 of them."
        conditions = premises(
            hybrid.result.scenario, "hybrid", varied="the initial hires, which are paid for"
        )
        return Claim("Section 8.6", statement, conditions, checks)

    def fair_and_efficient(self) -> Claim:
        run = self.experiments.lab.run()
        titles = {measure: TITLES[measure] for measure in (*DISPARITIES, "regret")}
        checks = tuple(
            _lower(f"{title} relative to laissez-faire's", run["hybrid"], run[FREE], measure)
            for measure, title in titles.items()
        )
        statement = "With equally able groups, resolving underestimation is both fairer and more efficient."
        return Claim("Section 4.2", statement, premises(run.scenario, "hybrid"), checks)

    def thresholds(self) -> Claim:
        lab = self.experiments.lab
        published = getattr(lab.scenario().mechanisms["hybrid"], "threshold", 1.0)
        thresholds = (published * multiple for multiple in THRESHOLD_MULTIPLES)
        outcomes = {at: lab.outcome("hybrid", {"mechanisms.hybrid.threshold": at}) for at in thresholds}

        def lower(title: str, measure: str, at: float, than_at: float) -> Check:
            quantity = f"{title} at {at:g} relative to that at {than_at:g}"
            return _lower(quantity, outcomes[at], outcomes[than_at], measure)

        bills = (lower("Index bill", INDEX, high, low) for low, high in pairwise(outcomes))
        regret = lower("Regret", "regret", published, max(outcomes))
        conditions = premises(lab.scenario(), varied="the threshold")
        statement = "A higher hybrid threshold lowers the bill, and beyond some point raises regret."
        return Claim("Remark 5", statement, conditions, (*bills, regret))

    def weaker_minority(self) -> Claim:
        run = self.experiments.lab.run("", WEAKER_MINORITY)
        checks = (
            _lower("UCB's regret relative to laissez-faire's", run["ucb"], run[FREE], "regret"),
            _lower("Hybrid's regret relative to UCB's", run["hybrid"], run["ucb"], "regret"),
            _lower("Hybrid's index bill relative to UCB's", run["hybrid"], run["ucb"], INDEX),
        )
        statement = (
            "With a weaker minority, UCB still beats laissez-faire, and the hybrid rule beats UCB for less."
        )
        conditions = (
            f"minority mean {run.scenario.population.means[-1, 0]:g}; {premises(run.scenario, *SUBSIDIES)}"
        )
        return Claim("Figures 18 to 20", statement, f"our reading of these figures; {conditions}", checks)

    def _halfway(self, whole: Outcome) -> Outcome:
        """The same runs, stopped after half of the rounds."""
        rounds = whole.result.scenario.rounds // 2
        return self.experiments.lab.outcome(whole.mechanism, {"rounds": rounds})


def _lower(quantity: str, first: Outcome, second: Outcome, measure: str, factor: float = 1) -> Check:
    return under(quantity, ratio(first.values(measure), second.values(measure)), factor)


def _rare(quantity: str, outcome: Outcome) -> Check:
    return under(quantity, outcome.estimate(*LOCK_OUT), RARE, percent)


def _ends_lock_out(quantity: str, free: Outcome, treated: Outcome) -> tuple[Check, Check]:
    return _rare(quantity, treated), _lock_out_moves(under, "lock-out from laissez-faire", free, treated)


def _similar(quantity: str, value: Runs, to: Runs, than: Runs) -> Check:
    """Two curves of a figure are similar if they are nearer to each other than either is to the third."""
    return between(quantity, nearer(value, to, than), -1, 0.5)


def _lock_out_moves(direction: Callable[..., Check], what: str, before: Outcome, after: Outcome) -> Check:
    """That the change in lock-out is `over` or `under` zero."""
    change = risk_difference(after.values(*LOCK_OUT), before.values(*LOCK_OUT))
    return direction(f"Change in {what}", change, 0, percent)


def _minority_hires(outcome: Outcome) -> tuple[Runs, Runs]:
    """The mechanism's and the oracle's."""
    return outcome.values("hires", "minority"), outcome.values("oracle_hires", "minority")
