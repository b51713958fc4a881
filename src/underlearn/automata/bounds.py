"""Branch and bound over every automaton of one size: a tree of boxes for each way to give states arms."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from underlearn.automata.bandit import Bandit
from underlearn.automata.kernel.boxes import examine_halves, new_examiner
from underlearn.automata.machine import SAME_VALUE, Machine
from underlearn.automata.probabilities import Floats, Indices
from underlearn.automata.workers import Spread
from underlearn.base.progress import Progress

MAX_BOX_BYTES = 256 * 2**20
MAX_LABELLINGS = 5000

# Work is counted in rough nanoseconds of one core, from sizes alone, so that results are reproducible.
WORK_PER_JOB = 3e6
WORK_PER_ROUND = 3e5
MAX_WORK_PER_BOX = 3e7
JOBS_PER_ROUND = 32


class Boxes(NamedTuple):
    """Boxes by [box, low or high, entry], with the bound on each and the entry to split next."""

    edges: NDArray[np.float32]
    bounds: Floats
    splits: Indices

    def take(self, which: Indices | slice) -> "Boxes":
        return Boxes(self.edges[which], self.bounds[which], self.splits[which])

    def above(self, cutoff: float) -> "Boxes":
        return self.take(np.flatnonzero(self.bounds > cutoff))


class Worlds(NamedTuple):
    """The worlds in which it matters which of some arms is played, and the value of all the others."""

    prior: Floats  # [world]
    chances: Floats  # [arm, payoff, world]
    means: Floats  # [arm, world]
    settled: float


def labellings(twins: Indices, states: int) -> Iterator[Indices]:
    """Each way to give the states arms, up to the names of later states and of interchangeable arms."""
    previous_twin = {
        arm: np.flatnonzero(twins[:arm] == twin)[-1] for arm, twin in enumerate(twins) if twin != arm
    }

    def counts(first: int, so_far: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
        left = states - 1 - sum(so_far)
        if left == 0:
            yield so_far
        elif len(so_far) < len(twins):
            twin = previous_twin.get(len(so_far), first)
            for count in range(left if twin == first else min(left, so_far[twin]), -1, -1):
                yield from counts(first, (*so_far, count))

    for first in np.unique(twins):
        for later in counts(first, ()):
            yield np.append(first, np.repeat(np.arange(len(later)), later)).astype(np.int64)


class Tree:
    """The open boxes of one labelling. A slot whose bound no longer passes the cutoff is free."""

    def __init__(self, arms: Indices, possible: NDArray[np.bool_], ceiling: float) -> None:
        # The row of a payoff that cannot occur is fixed, so that it is never split.
        fixed = ~possible[arms][:, :, None] & (np.arange(len(arms)) == 0)
        edges = np.array([fixed, fixed | possible[arms][:, :, None]], np.float32).reshape(1, 2, -1)
        self.arms, self.top = arms, ceiling
        self.boxes = Boxes(edges, np.array([ceiling]), np.array([-1]))

    def pop(self, most: int, cutoff: float, lowest_first: bool) -> Boxes:
        """Take out some boxes: each twice, once for each half, except the whole box at the root."""
        bounds = self.boxes.bounds
        live = np.flatnonzero(bounds > cutoff)
        count = min(most, max(32, len(live) // 8), len(live))
        chosen = live[np.argpartition(bounds[live] if lowest_first else -bounds[live], count - 1)[:count]]
        popped = self.boxes.take(np.repeat(chosen, 1 + (self.boxes.splits[chosen] >= 0)))
        bounds[chosen] = -np.inf
        return popped

    def push(self, boxes: Boxes, cutoff: float) -> None:
        """Store the boxes that pass `cutoff`."""
        boxes, size = boxes.above(cutoff), len(self.boxes.bounds)
        free = np.flatnonzero(self.boxes.bounds <= cutoff)
        if len(free) < len(boxes.bounds):
            added = max(len(boxes.bounds), size // 2)
            self.boxes = self.boxes.take(np.arange(size + added) % size)
            self.boxes.bounds[size:] = -np.inf
            free = np.append(free, np.arange(size, size + added))
        slots = free[: len(boxes.bounds)]
        self.boxes.edges[slots], self.boxes.bounds[slots], self.boxes.splits[slots] = boxes
        self.top = float(self.boxes.bounds.max())


@dataclass
class Allowance:
    """A fixed amount of work, and beyond it any work that fits in some seconds."""

    work: float
    seconds: float = 0.0
    progress: Progress | None = None
    began: float = field(default_factory=time.monotonic)

    def remains(self) -> bool:
        spent = time.monotonic() - self.began
        if self.progress and self.seconds:
            self.progress(min(1, spent / self.seconds))
        return self.work > 0 or spent < self.seconds


@dataclass
class Prover:
    """Bounds the value of all automata, or all deterministic ones, of at most `states` states.

    Attributes:
        best: The best machine known. A better point met on the way is given to `polish`, and replaces it.
        tolerance: No effort goes into a bound nearer than this to the best value.
    """

    bandit: Bandit
    states: int
    deterministic: bool
    best: Machine
    polish: Callable[[Machine], Machine]
    tolerance: float
    spread: Spread

    def __post_init__(self) -> None:
        worlds, _, payoffs = self.bandit.chances.shape
        self._box_cost = self.states**3 * (payoffs + self.states / 4) * (80 + 6 * worlds)
        self._worlds_for = lru_cache(16)(partial(_telling_worlds, self.bandit))

    def bound(self, ceiling: float, allowance: Allowance, target: float = -np.inf) -> float:
        """A bound that is at most `ceiling`. The work stops once the bound is down to `target`."""
        if self._box_cost > MAX_WORK_PER_BOX or ceiling <= self._cutoff(target):
            return ceiling
        most = int(min(MAX_LABELLINGS, (allowance.work + 1e9 * allowance.seconds) / WORK_PER_ROUND))
        roots = list(islice(labellings(self.bandit.twins, self.states), most + 1))
        if len(roots) > most:
            return ceiling
        bound = self._sweep(roots, ceiling, target, allowance, depth_first=False)
        # Time is left only if memory ran out. Going depth first needs little, but must be told what to prove.
        while self._cutoff(target) < bound < ceiling and allowance.remains():
            ceiling, goal = bound, max(target, 0.8 * bound + 0.2 * self.best.value)
            bound = self._sweep(roots, ceiling, goal, allowance, depth_first=True)
        return bound

    def _cutoff(self, floor: float) -> float:
        return max(floor, self.best.value + self.tolerance)

    def _sweep(
        self, roots: list[Indices], ceiling: float, floor: float, allowance: Allowance, depth_first: bool
    ) -> float:
        """Split boxes until none is above `floor`, which is the highest bound of any box given up."""
        trees = [Tree(arms, self.bandit.possible, ceiling) for arms in roots]
        per_job = 2 * max(1, int(WORK_PER_JOB / self._box_cost / 2))
        per_round = max(1, int(JOBS_PER_ROUND * WORK_PER_JOB / self._box_cost / 2))
        while allowance.remains():
            floor = self._cutoff(floor)
            trees = [tree for tree in trees if tree.top > floor]
            if not trees:
                break
            tree = trees[0] if depth_first else max(trees, key=lambda tree: tree.top)
            boxes = tree.pop(per_round, floor, depth_first)
            jobs = [
                boxes.take(slice(first, first + per_job)) for first in range(0, len(boxes.bounds), per_job)
            ]
            worlds = self._worlds_for(tuple(np.unique(tree.arms)))
            found = self.spread(partial(self._examine, worlds, tree.arms, floor), jobs)
            allowance.work -= WORK_PER_ROUND + self._box_cost * len(boxes.bounds)
            champion = max(found, key=lambda machine: machine.value)
            if champion.value > self.best.value + SAME_VALUE:
                self.best = self.polish(champion)
            floor = max(floor, boxes.bounds[boxes.splits < 0].max(initial=floor))
            tree.push(boxes, floor)
            if sum(tree.boxes.edges.nbytes for tree in trees) > MAX_BOX_BYTES:
                floor = _shed(trees, floor)
        return float(min(ceiling, max([floor, self.best.value, *(tree.top for tree in trees)])))

    def _examine(self, worlds: Worlds, arms: Indices, cutoff: float, boxes: Boxes) -> Machine:
        """Halve and bound `boxes` in place, and return the best machine met."""
        used = np.unique(arms, return_inverse=True)[1]
        chances, means = worlds.chances.take(used, axis=0), worlds.means.take(used, axis=0)
        work = new_examiner(worlds.prior, chances, means, arms, self.bandit.discount, self.deterministic)
        value = examine_halves(work, boxes.edges, boxes.bounds, boxes.splits, cutoff, worlds.settled)
        return Machine(arms, work.champion, value)


def _telling_worlds(bandit: Bandit, arms: tuple[int, ...]) -> Worlds:
    seen = bandit.restricted(arms)
    matters = np.ptp(seen.means, axis=1) > 0
    matters[0] |= not matters.any()
    chances, means = (np.moveaxis(table[matters], 0, -1) for table in (seen.chances, seen.means))
    return Worlds(seen.prior[matters], chances, means, float(seen.prior[~matters] @ seen.means[~matters, 0]))


def _shed(trees: list[Tree], floor: float) -> float:
    """Give up the lower half of the boxes, and return the new floor."""
    bounds = np.concatenate([tree.boxes.bounds for tree in trees])
    floor = max(floor, float(np.median(bounds)))
    for tree in trees:
        tree.boxes = tree.boxes.above(floor)
    return floor
