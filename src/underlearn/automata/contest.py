"""The best machines and the best bounds of each size, in one class and at one price for arrows."""

import time
from collections.abc import Sequence

import numpy as np

from underlearn.automata.bounds import Allowance, Prover
from underlearn.automata.climbing import Climbs
from underlearn.automata.machine import SAME_VALUE, Kind, Machine
from underlearn.automata.search import Search
from underlearn.automata.yardsticks import TOLERANCE, Bracket
from underlearn.base.progress import Progress, part_of

# The work spent on a bound without `certify`, in rough nanoseconds. Above the easy sizes, that much work
# seldom gives a bound below the Bayes value, so only the smaller amount is spent.
BOUND_WORK, GLANCE_WORK = 5e8, 2e7
EASY_STATES = {Kind.DETERMINISTIC: 6, Kind.FIXED_ARMS: 3, Kind.RANDOM_ARMS: 2}


class Contest:
    """Payoffs are scaled to [0, 1], and values are less the price of arrows.

    `earlier` contests give machines to set out from. If arrows have a price, the last is this one without.
    """

    def __init__(
        self, search: Search, largest: int, bayes: Bracket, tolerance: float, earlier: Sequence["Contest"]
    ) -> None:
        self.search, self.largest, self.tolerance, self.earlier = search, largest, tolerance, earlier
        self.kind, self.price = search.climbs.kind, search.climbs.price
        self.bayes_reached = max(bayes.low, bayes.high - TOLERANCE) - SAME_VALUE
        self.best = dict.fromkeys(range(1, largest + 1), search.best_single_state())
        self.bounds = {kind: np.full(largest + 1, bayes.high - self.price) for kind in Kind}
        self._record_bound(Kind.RANDOM_ARMS, 1, self.best[1].value)

    def gap(self, states: int) -> float:
        """The most by which another automaton of this class could do better."""
        return max(0.0, float(self.bounds[self.kind][states]) - self.best[states].value)

    def run(self, sizes: Sequence[int], certify: float, progress: Progress) -> None:
        """Search every size up to the largest, then bound these sizes, with `certify` seconds more."""
        searching = self.largest / (self.largest + 2 + certify)
        for states in range(2, self.largest + 1):
            self._grow(states)
            progress(searching * states / self.largest)
        deadline = time.monotonic() + certify
        for done, states in enumerate(sizes):
            # Small sizes close soonest, and leave their time to the rest.
            seconds = max(0, deadline - time.monotonic()) / (len(sizes) - done)
            share = (1 - searching) / len(sizes)
            self.bound(self.kind, states, seconds, part_of(progress, searching + done * share, share))
        for states in sizes if self.kind is Kind.DETERMINISTIC and not self.price else ():
            self.bound(Kind.FIXED_ARMS, states)

    def bound(
        self,
        kind: Kind,
        states: int,
        seconds: float = 0,
        progress: Progress | None = None,
        target: float = -np.inf,
    ) -> None:
        """Tighten one bound, but not below `target`. A better machine of this contest's class is kept."""
        search, own = self.search, self.search.climbs
        work = search.effort * (BOUND_WORK if states <= EASY_STATES[kind] or self.price else GLANCE_WORK)
        work *= 4 if kind is Kind.RANDOM_ARMS else 1
        if kind is not self.kind:
            search = Search(Climbs(own.bandit, kind, self.price, own.spread), search.seed, search.effort)
        # Aiming just inside the tolerance keeps rounding from deciding the verdict.
        aim = 0.99 * self.tolerance if np.isinf(target) else 0.0
        best, allowance = self.best[states], Allowance(work, seconds, progress)
        if seconds and states > EASY_STATES[kind] and not self.price and self.gap(states) > self.tolerance:
            self._bound_by_pairs(states, allowance)
        prover = Prover(own.bandit, states, kind, best, search.polished, aim, own.spread, self.price)
        ceilings = (self.earlier[-1] if self.price else self).bounds[kind]
        self._record_bound(kind, states, prover.bound(ceilings, allowance, target))
        if kind in self.kind.and_narrower():
            self._record_machine(own.widened(prover.best))

    def _bound_by_pairs(self, states: int, allowance: Allowance) -> None:
        from underlearn.automata.pairs import bound_by_pairs  # SciPy is slow to import

        def tick(_: float) -> None:
            allowance.remains()  # which reports progress

        if self.kind is not Kind.DETERMINISTIC:
            known = self.best[states], float(self.bounds[self.kind][states])
            bound = bound_by_pairs(self.search.climbs, states, *known, allowance.seconds / 2, tick)
            self._record_bound(self.kind, states, bound)

    def _grow(self, states: int) -> None:
        hints = [contest.best[states] for contest in self.earlier]
        for hint in hints:
            self._record_machine(self.search.climbs.adopted(hint))
        # An automaton that uses all its states has at least as many arrows.
        enough = self.bayes_reached - self.price * states
        if self.best[states].value < enough:
            self._record_machine(self.search.grow(enough, hints))

    def _record_machine(self, machine: Machine) -> None:
        for states in range(len(machine.arms), self.largest + 1):
            known = self.best[states]
            lead = machine.value - known.value
            if lead > SAME_VALUE or (lead > -SAME_VALUE and len(machine.arms) < len(known.arms)):
                self.best[states] = machine

    def _record_bound(self, kind: Kind, states: int, bound: float) -> None:
        """A bound holds for smaller automata too, and for narrower classes."""
        for bounds in (self.bounds[narrower] for narrower in kind.and_narrower()):
            bounds[: states + 1] = np.minimum(bounds[: states + 1], bound)
