"""The search for the best automaton: local climbs from random machines and from edits of the best so far."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from underlearn.automata.breeder import Breeder
from underlearn.automata.climbing import Climbs
from underlearn.automata.machine import Kind, Machine

ELITE = 8
DISTINCT = 1e-7  # values closer than this are taken for one peak
FORESIGHT, PATIENT_EFFORT = 8, 0.3  # how much further a patient search looks ahead, and its share of work
SCOUTING_STEPS, SCOUTING_PRECISION = 100, 1e-8
POLISHING_STEPS = 3000
BONUS_STEPS, BONUS_GENERATIONS = 12, 3

# Work is counted in rough nanoseconds of one core, from sizes alone, so that results are reproducible.
WORK_PER_SIZE = 1.2e9
GLANCE_WORK = 5e7


class Search:
    """Finds the best machines of one size after another, each grown from the size before."""

    def __init__(self, climbs: Climbs, seed: int, effort: float) -> None:
        self.climbs, self.bandit, self.seed, self.effort = climbs, climbs.bandit, seed, effort
        self.breeder = Breeder(np.random.default_rng(seed), self.bandit, climbs.kind, climbs.price > 0)
        stay, means = np.ones((1, self.bandit.payoff_count, 1)), self.bandit.prior @ self.bandit.means
        singles = [
            Machine(np.array([a]), stay, value=float(mean) - climbs.price) for a, mean in enumerate(means)
        ]
        self.elite = _best(list(map(climbs.widened, singles)))
        self._stalled = False

    def best_single_state(self) -> Machine:
        """The first arm of highest mean, for ever. Call it before `grow`."""
        return self.climbs.renamed(self.elite[0])

    def grow(self, enough: float, hints: Sequence[Machine] = ()) -> Machine:
        """The best machine found with one more state. A value of `enough` ends the search early.

        `hints` are machines of at most that size to set out from, perhaps of a narrower class.
        """
        before = self.elite[0].value
        elite = self._evolve(enough, hints)
        states, stalled = len(elite[0].arms), elite[0].value < before + DISTINCT
        smooth = self.climbs.kind is not Kind.DETERMINISTIC
        if (stalled or self._stalled) and states > 3 and elite[0].value < enough and smooth:
            elite = _best(elite + self._scout(self._borrow(states)))
        if stalled and states > 2 and elite[0].value < enough and self._untried(self.elite[0]).any():
            elite = _best(elite + self._scout(self._tempt()))
        if self.climbs.price:
            elite = _best(
                [self.climbs.pruned(machine, SCOUTING_STEPS, SCOUTING_PRECISION) for machine in elite]
            )
        finalists = [machine for machine in elite[:4] if machine.value > elite[0].value - 1e-4]
        self.elite = _best(self.climbs.climb_all(finalists, self._polishing_steps(states), 1e-13) + elite)
        self._stalled = self.elite[0].value < before + DISTINCT
        return self.polished(self.elite[0])

    def glance(self, hint: Machine, states: int) -> float:
        """The best value from a few climbs near `hint`, as far as a small amount of work pays for them."""
        affordable = self.effort * GLANCE_WORK / (SCOUTING_STEPS * self.climbs.cost(states))
        parent = self._padded(self.climbs.widened(hint), states)
        # Sure payoffs are solved in so few climbs that more would slow the answer.
        wanted = 12 if np.isin(self.bandit.chances, (0, 1)).all() else 48
        breeder, tries = self.breeder, range(int(min(affordable, wanted)))
        starts = [
            breeder.ladder(states) if n % 2 else breeder.sampling(parent) if n else breeder.mixed(parent)
            for n in tries
        ]
        return max(machine.value for machine in self._scout(starts)) if starts else -np.inf

    def polished(self, machine: Machine) -> Machine:
        """The local peak above `machine` to full precision, in its plainest form."""
        return self.climbs.polished(machine, self._polishing_steps(len(machine.arms)))

    def _untried(self, machine: Machine) -> NDArray[np.bool_]:
        """The arms that `_tempt` can offer a bonus for."""
        plain = self.climbs.kind is Kind.FIXED_ARMS and not self.climbs.price
        used = self.climbs.trimmed(machine).arms
        return plain & ~np.isin(np.arange(self.bandit.arm_count), used)

    def _tempt(self) -> list[Machine]:
        """The best machines with one more state when the arms that the best one never plays earn a bonus.

        Where trying an arm barely pays, nearly every climb shuts the way to it. The bonus keeps the way open.
        It falls toward the point at which the leader breaks even, as in Dinkelbach's method for ratios.
        """
        plateau, untried = self.elite[0].value, self._untried(self.elite[0])
        bonus = 0.7 * (plateau - (self.bandit.prior @ self.bandit.means)[untried].max())
        brood, generations = self._plan(len(self.elite[0].arms) + 1)
        elite: list[Machine] = []
        for _ in range(min(BONUS_STEPS, generations // 2)):
            bandit = replace(self.bandit, means=self.bandit.means + bonus * untried)
            climbs = Climbs(bandit, self.climbs.kind, 0.0, self.climbs.spread)
            for _ in range(BONUS_GENERATIONS):
                starts = [self._breed(self.elite, elite) for _ in range(brood)]
                elite = _best(climbs.climb_all(elite + starts, SCOUTING_STEPS, SCOUTING_PRECISION))
            gain, loss = elite[0].value - plateau, plateau - self.climbs.adopted(elite[0]).value
            if gain < DISTINCT or loss < 0:
                break
            bonus *= 1 - 0.9 * gain / (gain + loss)
        return elite

    def _plan(self, states: int) -> tuple[int, int]:
        """How many starts make a generation, and how many generations the work pays for."""
        affordable = self.effort * WORK_PER_SIZE / (SCOUTING_STEPS * self.climbs.cost(states))
        brood = int(np.clip(affordable / 8, 6, min(64, 12 * states)))
        return brood, max(2, round(affordable / brood))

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
        climbs = Climbs(bandit, self.climbs.kind, self.climbs.price, self.climbs.spread)
        return Search(climbs, self.seed, self.effort * PATIENT_EFFORT)

    def _evolve(self, enough: float, hints: Sequence[Machine] = ()) -> list[Machine]:
        """The best few machines with one more state than the elite, roughly climbed."""
        smaller = self.elite
        states = len(smaller[0].arms) + 1
        choices = states * (states - 1) * self.breeder.rows * self.bandit.arm_count
        brood, generations = self._plan(states)
        # Up to three states, the bound that follows usually finds whatever the search has missed.
        patience = self.effort * (10 * choices + (2000 if states > 3 else 0)) / brood
        elite = _best(
            [self._padded(known, states) for known in (smaller[0], *map(self.climbs.adopted, hints))]
        )
        stale, stubbornness = 0, 2 if self._untried(smaller[0]).any() else 6
        for generation in range(generations):
            starts = [self._breed(smaller, elite if generation else []) for _ in range(brood)]
            record = elite[0].value
            # Climbs are cut off before their peak, so the best machines keep climbing beside the new ones.
            elite = _best(self._scout(elite + starts))
            stale = 0 if elite[0].value > record + DISTINCT else stale + 1
            # While the new state has gained nothing, most climbs just fall back to the smaller machine.
            stuck = states > 2 and elite[0].value < smaller[0].value + DISTINCT
            if stale >= patience * (stubbornness if stuck else 1) or elite[0].value >= enough:
                break
        return elite

    def _breed(self, smaller: Sequence[Machine], elite: Sequence[Machine]) -> Machine:
        """A starting point with one more state than `smaller`: new, grown from those, or an edited elite."""
        breeder, states = self.breeder, len(smaller[0].arms) + 1
        source = breeder.pick(8)
        if source < (6 if states == 2 else 3):
            return breeder.ladder(states) if source % 2 else breeder.fresh(states)
        if source < 5 or not elite:
            return breeder.grown(self._favourite(smaller))
        return breeder.varied(self._favourite(elite))

    def _polishing_steps(self, states: int) -> int:
        affordable = self.effort * WORK_PER_SIZE / 8 / self.climbs.cost(states)
        return int(np.clip(affordable, SCOUTING_STEPS, POLISHING_STEPS))

    def _favourite(self, ranked: Sequence[Machine]) -> Machine:
        return ranked[int(self.breeder.random.random() ** 2 * len(ranked))]

    def _scout(self, machines: Sequence[Machine]) -> list[Machine]:
        return self.climbs.climb_all(machines, SCOUTING_STEPS, SCOUTING_PRECISION)

    @staticmethod
    def _padded(machine: Machine, states: int) -> Machine:
        """The same behaviour with this many states. The new ones are never reached."""
        size = len(machine.arms)
        padded = machine.select(np.append(np.arange(size), np.zeros(states - size, np.int64)))
        padded.moves[:, :, size:] = 0
        return padded


def _best(machines: Sequence[Machine]) -> list[Machine]:
    """The best few, one for each value, so that copies of one peak do not crowd out the rest."""
    kept: list[Machine] = []
    for machine in sorted(machines, key=lambda machine: -machine.value):
        if not kept or machine.value < kept[-1].value - DISTINCT:
            kept.append(machine)
    return kept[:ELITE]
