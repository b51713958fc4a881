"""The search for the best automaton: local climbs from random machines and from edits of the best so far."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count
from threading import local

import numpy as np

from underlearn.automata.bandit import Bandit
from underlearn.automata.kernel.climb import Climber, ascend, differentiate, new_climber, rewire
from underlearn.automata.machine import Breeder, Machine, reachable
from underlearn.automata.workers import Spread, serially

ELITE = 8
DISTINCT = 1e-7  # values closer than this are taken for one peak
FORESIGHT, PATIENT_EFFORT = 8, 0.3  # how much further a patient search looks ahead, and its share of work
SCOUTING_STEPS, SCOUTING_PRECISION = 100, 1e-8
POLISHING_STEPS, POLISHING_PRECISION = 3000, 1e-17

# Work is counted in rough nanoseconds of one core, from sizes alone, so that results are reproducible.
WORK_PER_SIZE = 1.2e9
WORK_PER_CALL = 2e8
WORK_PER_JOB = 4e6
MAX_WORK_PER_EVALUATION = 5e7


class Search:
    """Finds the best machines of one size after another, each grown from the size before."""

    def __init__(self, bandit: Bandit, deterministic: bool, seed: int, effort: float, spread: Spread) -> None:
        self.bandit, self.deterministic, self.effort, self.spread = bandit, deterministic, effort, spread
        self.blocks = bandit.blocks()
        self.breeder = Breeder(
            np.random.default_rng(seed), bandit.arm_count, len(bandit.rewards), deterministic
        )
        stay = np.ones((1, len(bandit.rewards), 1))
        means = bandit.prior @ bandit.means
        self.elite = _best([Machine(np.array([arm]), stay, float(mean)) for arm, mean in enumerate(means)])
        self.seed, self._stalled, self._thread = seed, False, local()

    def best_single_state(self) -> Machine:
        """The first arm of highest mean, for ever. Call it before `grow`."""
        return self._renamed(self.elite[0])

    def most_states(self) -> int:
        """The largest size at which one evaluation is still quick."""
        return next(states for states in count(1) if self._cost(states + 1) > MAX_WORK_PER_EVALUATION)

    def grow(self, enough: float) -> Machine:
        """The best machine found with one more state. A value of `enough` ends the search early."""
        before = self.elite[0].value
        elite = self._evolve(enough)
        states, stalled = len(elite[0].arms), elite[0].value < before + DISTINCT
        if (stalled or self._stalled) and states > 3 and elite[0].value < enough and not self.deterministic:
            elite = _best(elite + self._climb_all(self._borrow(states), SCOUTING_STEPS, SCOUTING_PRECISION))
        finalists = [machine for machine in elite[:4] if machine.value > elite[0].value - 1e-4]
        self.elite = _best(self._climb_all(finalists, self._polishing_steps(states), 1e-13) + elite)
        self._stalled = self.elite[0].value < before + DISTINCT
        return self.polished(self.elite[0])

    def _borrow(self, states: int) -> list[Machine]:
        """The best machines of a more patient learner.

        Where learning barely pays, nearly every climb ends on the plateau of a smaller machine. Patience
        raises and widens the peaks above it, and moves them little.
        """
        while len(self._patient.elite[0].arms) < states:
            self._patient.elite = self._patient._evolve(np.inf)
        return self._patient.elite

    @cached_property
    def _patient(self) -> "Search":
        bandit = replace(self.bandit, discount=1 - (1 - self.bandit.discount) / FORESIGHT)
        return Search(bandit, False, self.seed, self.effort * PATIENT_EFFORT, self.spread)

    def _evolve(self, enough: float) -> list[Machine]:
        """The best few machines with one more state than the elite, roughly climbed."""
        smaller = self.elite
        states = len(smaller[0].arms) + 1
        choices = states * (states - 1) * len(self.bandit.rewards) * self.bandit.arm_count
        affordable = self.effort * WORK_PER_SIZE / (SCOUTING_STEPS * self._cost(states))
        brood = int(np.clip(affordable / 8, 6, min(64, 12 * states)))
        generations = max(2, round(affordable / brood))
        # Up to three states, the bound that follows usually finds whatever the search has missed.
        patience = self.effort * (10 * choices + (2000 if states > 3 else 0)) / brood
        elite = [self._padded(smaller[0])]
        stale = 0
        for generation in range(generations):
            starts = [self._breed(smaller, elite if generation else []) for _ in range(brood)]
            record = elite[0].value
            # Climbs are cut off before their peak, so the best machines keep climbing beside the new ones.
            elite = _best(self._climb_all(elite + starts, SCOUTING_STEPS, SCOUTING_PRECISION))
            stale = 0 if elite[0].value > record + DISTINCT else stale + 1
            # While the new state has gained nothing, most climbs just fall back to the smaller machine.
            stuck = states > 2 and elite[0].value < smaller[0].value + DISTINCT
            if stale >= patience * (6 if stuck else 1) or elite[0].value >= enough:
                break
        return elite

    def polished(self, machine: Machine) -> Machine:
        """The local peak above `machine` to full precision, in its plainest form."""
        steps = self._polishing_steps(len(machine.arms))
        machine = self._trimmed(self._climb(machine, steps, POLISHING_PRECISION))
        # A random move that gains nothing over a sure one would only puzzle the reader.
        for state, payoff in np.argwhere(machine.moves.max(axis=2) < 1):
            row = machine.moves[state, payoff]
            for target in np.argsort(-row, kind="stable")[: min(2, np.count_nonzero(row))]:
                moves = machine.moves.copy()
                moves[state, payoff] = np.arange(len(row)) == target
                value = differentiate(self._climber(len(row)), self.blocks, machine.arms, moves)
                if value >= machine.value - 5e-16:
                    machine = Machine(machine.arms, moves, value)
                    break
        return self._renamed(self._trimmed(machine))

    def _breed(self, smaller: Sequence[Machine], elite: Sequence[Machine]) -> Machine:
        """A starting point with one more state than `smaller`: new, grown from those, or an edited elite."""
        breeder, states = self.breeder, len(smaller[0].arms) + 1
        source = breeder.pick(8)
        if source < (6 if states == 2 else 3):
            return breeder.ladder(states) if source % 2 else breeder.fresh(states)
        if source < 5 or not elite:
            return breeder.grown(self._favourite(smaller))
        return breeder.varied(self._favourite(elite))

    def _cost(self, states: int) -> float:
        """The work of one evaluation."""
        payoffs = len(self.bandit.rewards)
        return states**2 * (payoffs + states / 8) * (20 + self.blocks.prior.size / 8)

    def _polishing_steps(self, states: int) -> int:
        affordable = self.effort * WORK_PER_SIZE / 8 / self._cost(states)
        return int(np.clip(affordable, SCOUTING_STEPS, POLISHING_STEPS))

    def _favourite(self, ranked: Sequence[Machine]) -> Machine:
        return ranked[int(self.breeder.random.random() ** 2 * len(ranked))]

    def _climber(self, states: int) -> Climber:
        """This thread's work space."""
        work: Climber | None = getattr(self._thread, "work", None)
        if work is None or len(work.start) != states:
            work = self._thread.work = new_climber(self.blocks, states)
        return work

    def _climb(self, machine: Machine, steps: int, precision: float) -> Machine:
        states, moves, value = len(machine.arms), machine.moves.copy(), -np.inf
        climb = rewire if self.deterministic else ascend
        precision = max(precision, 1e-14) if self.deterministic else precision
        # Compiled code cannot be interrupted, so a long climb is made of short calls.
        at_once = min(steps, max(4, int(WORK_PER_CALL / self._cost(states))))
        for _ in range(steps // at_once):
            before = value
            value = climb(self._climber(states), self.blocks, machine.arms, moves, at_once, precision)
            if value <= before + precision:
                break
        return Machine(machine.arms, moves, value)

    def _climb_all(self, machines: Sequence[Machine], steps: int, precision: float) -> list[Machine]:
        work = steps * self._cost(len(machines[0].arms))
        size = max(1, int(WORK_PER_JOB / work))
        jobs = [machines[first : first + size] for first in range(0, len(machines), size)]
        spread = self.spread if work < 2 * WORK_PER_CALL else serially
        done = spread(lambda job: [self._climb(machine, steps, precision) for machine in job], jobs)
        return [machine for job in done for machine in job]

    @staticmethod
    def _padded(machine: Machine) -> Machine:
        """The same behaviour with one more state, which is never reached."""
        padded = machine.select(np.append(np.arange(len(machine.arms)), 0))
        padded.moves[:, :, -1] = 0
        return padded

    def _trimmed(self, machine: Machine) -> Machine:
        """Only the states that are reached, in order. After a payoff that it never sees, a state stays."""
        work = self._climber(len(machine.arms))
        differentiate(work, self.blocks, machine.arms, machine.moves)
        used = work.usage > 0
        moves = np.where(used[:, :, None], machine.moves, np.eye(len(used))[:, None])
        return machine._replace(moves=moves).select(reachable(moves, used, work.start))

    def _renamed(self, machine: Machine) -> Machine:
        """Interchangeable arms in the problem's order, so that the answer does not vary with the seed."""
        twins = self.bandit.twins
        unused = {twin: iter(np.flatnonzero(twins == twin)) for twin in twins}
        names = {arm: next(unused[twins[arm]]) for arm in dict.fromkeys(machine.arms)}
        return machine._replace(arms=np.array([names[arm] for arm in machine.arms]))


def _best(machines: Sequence[Machine]) -> list[Machine]:
    """The best few, one for each value, so that copies of one peak do not crowd out the rest."""
    kept: list[Machine] = []
    for machine in sorted(machines, key=lambda machine: -machine.value):
        if not kept or machine.value < kept[-1].value - DISTINCT:
            kept.append(machine)
    return kept[:ELITE]
