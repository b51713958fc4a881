"""Branch and bound over every automaton of one size: a tree of boxes for each layout."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from threading import get_ident
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from underlearn.automata.bandit import Bandit
from underlearn.automata.kernel.boxes import examine_halves
from underlearn.automata.kernel.examiner import Examiner, new_examiner
from underlearn.automata.kernel.intervals import forget_ranking
from underlearn.automata.layouts import NO_ARM, Layout, free_layouts, lined_layouts, priced_layouts
from underlearn.automata.machine import SAME_VALUE, Kind, Machine
from underlearn.automata.probabilities import Floats, Indices
from underlearn.automata.workers import Spread
from underlearn.base.progress import Progress

MAX_BOX_BYTES = 256 * 2**20
MAX_LAYOUTS = 5000

# Work is counted in rough nanoseconds of one core, from sizes alone, so that results are reproducible.
WORK_PER_JOB = 3e6
WORK_PER_ROUND = 3e5
MAX_WORK_PER_BOX = 3e7
JOBS_PER_ROUND = 32
# Work spaces that are kept. Each holds about six bytes for each unit of work on one box.
MOST_KEPT, WORK_KEPT = 256, 5e6

Root = tuple[Layout, float]  # with a first bound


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
    chances: Floats  # [arm, payoff, world]; a last arm stands for none, and surely gives the first payoff
    means: Floats  # [arm, world]
    settled: float


class Tree:
    """The open boxes of one layout. A slot whose bound no longer passes the cutoff is free."""

    def __init__(self, layout: Layout, whole: NDArray[np.float32], ceiling: float) -> None:
        self.layout, self.top = layout, ceiling
        self.boxes = Boxes(whole.reshape(1, 2, -1), np.array([ceiling]), np.array([-1]))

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
    """Bounds the value, less `price` for each arrow, of a class of automata with at most `states` states.

    Attributes:
        best: The best machine known. A better point met on the way is given to `polish`, and replaces it.
        tolerance: No effort goes into a bound nearer than this to the best value.
    """

    bandit: Bandit
    states: int
    kind: Kind
    best: Machine
    polish: Callable[[Machine], Machine]
    tolerance: float
    spread: Spread
    price: float = 0.0

    def __post_init__(self) -> None:
        worlds, arms, payoffs = self.bandit.chances.shape
        if self.kind is Kind.RANDOM_ARMS and not np.ptp(self.bandit.chances, axis=1).any():
            self.kind = Kind.FIXED_ARMS  # if arms differ only in pay, the value is linear in the plays
        nodes = self.states * (1 + arms) if self.kind is Kind.RANDOM_ARMS else self.states
        self._box_cost = self.states * nodes**2 * (payoffs + self.states / 4) * (80 + 6 * worlds)
        self._worlds_for = lru_cache(16)(partial(_telling_worlds, self.bandit))

    def bound(self, ceilings: Floats, allowance: Allowance, target: float = -np.inf) -> float:
        """A bound, given `ceilings` by size on the value alone. Work stops once it is down to `target`."""
        ceiling = max(self.best.value, ceilings[self.states] - 2 * self.price)
        if self._box_cost > MAX_WORK_PER_BOX or ceiling <= self._cutoff(target):
            return float(ceiling)
        roots, left_out = self._roots(ceilings, allowance, self._cutoff(target))
        if left_out >= ceiling:
            return float(ceiling)
        target = max(target, left_out)
        bound = self._sweep(roots, ceiling, target, allowance, depth_first=False)
        # Time is left only if memory ran out. Going depth first needs little, but must be told what to prove.
        while self._cutoff(target) < bound < ceiling and allowance.remains():
            ceiling, goal = bound, max(target, 0.8 * bound + 0.2 * self.best.value)
            bound = self._sweep(roots, ceiling, goal, allowance, depth_first=True)
        return bound

    def _cutoff(self, floor: float) -> float:
        return max(floor, self.best.value + self.tolerance)

    def _roots(self, ceilings: Floats, allowance: Allowance, cutoff: float) -> tuple[list[Root], float]:
        """As many layouts as can be examined, each with a first bound, and a bound on those left out."""
        most = min(MAX_LAYOUTS, (allowance.work + 1e9 * allowance.seconds) / WORK_PER_ROUND)
        roots: list[Root] = []
        for layout in self._layouts():
            rest = float(ceilings[self.states] - self.price * layout.arrows)
            if rest <= cutoff or len(roots) >= most / (2 if self.price else 1):
                return roots, rest
            roots.append((layout, float(ceilings[layout.states] - self.price * layout.arrows)))
        return roots, -np.inf

    def _sweep(
        self, roots: list[Root], ceiling: float, floor: float, allowance: Allowance, depth_first: bool
    ) -> float:
        """Split boxes until none is above `floor`, which is the highest bound of any box given up."""
        trees = [
            Tree(layout, layout.whole_box(self.bandit, self._worlds(layout).chances), min(ceiling, first))
            for layout, first in roots
        ]
        tops, sizes = np.array([tree.top for tree in trees] + [-np.inf]), np.zeros(len(trees))
        per_job = 2 * max(1, int(WORK_PER_JOB / self._box_cost / 2))
        per_round = max(1, int(JOBS_PER_ROUND * WORK_PER_JOB / self._box_cost / 2))
        # In a small problem, making the work space takes longer than a round's boxes do.
        examiner_for = lru_cache(int(min(MOST_KEPT, WORK_KEPT / self._box_cost)))(self._new_examiner)
        while allowance.remains() and tops.max() > (floor := self._cutoff(floor)):
            chosen = np.argmax(tops > floor if depth_first else tops)
            tree = trees[chosen]
            boxes = tree.pop(per_round, floor, depth_first)
            jobs = [
                boxes.take(slice(first, first + per_job)) for first in range(0, len(boxes.bounds), per_job)
            ]
            found = self.spread(partial(self._examine, examiner_for, tree, floor), jobs)
            allowance.work -= WORK_PER_ROUND + self._box_cost * len(boxes.bounds)
            champion = max(found, key=lambda machine: machine.value)
            if champion.value > self.best.value + SAME_VALUE:
                self.best = max(self.best, self.polish(champion), key=lambda machine: machine.value)
            floor = max(floor, boxes.bounds[boxes.splits < 0].max(initial=floor))
            tree.push(boxes, floor)
            tops[chosen], sizes[chosen] = tree.top, tree.boxes.edges.nbytes
            if sizes.sum() > MAX_BOX_BYTES:
                floor = _shed(trees, floor)
                sizes[:] = [tree.boxes.edges.nbytes for tree in trees]
        return float(min(ceiling, max(floor, self.best.value, tops.max())))

    def _worlds(self, layout: Layout) -> Worlds:
        """The worlds that matter to a layout, as each of its nodes sees them."""
        arms = range(self.bandit.arm_count) if layout.order else sorted(set(layout.arms) - {NO_ARM})
        worlds = self._worlds_for(tuple(arms))
        held = np.where(layout.arms == NO_ARM, -1, np.searchsorted(arms, layout.arms))
        return worlds._replace(chances=worlds.chances[held], means=worlds.means[held])

    def _layouts(self) -> Iterator[Layout]:
        if self.price:
            return priced_layouts(self.bandit, self.kind, self.states)
        two_worlds = np.count_nonzero(np.ptp(self.bandit.means, axis=1)) == 2
        lined = two_worlds and self.kind is not Kind.DETERMINISTIC
        return (lined_layouts if lined else free_layouts)(self.bandit, self.kind, self.states)

    def _examine(
        self,
        examiner_for: Callable[[Tree, int], tuple[Examiner, float]],
        tree: Tree,
        cutoff: float,
        boxes: Boxes,
    ) -> Machine:
        """Halve and bound `boxes` in place, and return the best machine met."""
        work, settled = examiner_for(tree, get_ident())
        forget_ranking(work.ranges)
        forget_ranking(work.races)
        value = examine_halves(work, boxes.edges, boxes.bounds, boxes.splits, cutoff, settled)
        return tree.layout.machine(work.champion.copy(), value)

    def _new_examiner(self, tree: Tree, thread: int) -> tuple[Examiner, float]:
        """One thread's work space for a layout, and the part of the value that no move can change."""
        layout, worlds = tree.layout, self._worlds(tree.layout)
        prior, discount = worlds.prior, self.bandit.discount
        if layout.random_arms:  # a round is two steps of the chain, and only the second pays
            discount = discount**0.5
            prior = prior * (1 + discount) / discount
        nodes = layout.sorts(self.bandit.twins), layout.allowed, layout.entered_from
        order, is_sure = np.array(layout.order, np.int64), self.kind is Kind.DETERMINISTIC
        work = new_examiner(prior, worlds.chances, worlds.means, *nodes, order, discount, is_sure)
        return work, worlds.settled - self.price * layout.arrows


def _telling_worlds(bandit: Bandit, arms: tuple[int, ...]) -> Worlds:
    seen = bandit.restricted(arms)
    matters = np.ptp(seen.means, axis=1) > 0
    matters[0] |= not matters.any()
    chances, means = (
        np.ascontiguousarray(np.moveaxis(np.insert(table[matters], len(arms), 0, axis=1), 0, -1))
        for table in (seen.chances, seen.means)
    )
    chances[-1, 0] = 1
    settled = float(seen.prior[~matters] @ seen.means[~matters, 0])
    return Worlds(seen.prior[matters], chances, means, settled)


def _shed(trees: list[Tree], floor: float) -> float:
    """Give up the lower half of the boxes, and return the new floor."""
    bounds = np.concatenate([tree.boxes.bounds for tree in trees])
    floor = max(floor, float(np.median(bounds)))
    for tree in trees:
        tree.boxes = tree.boxes.above(floor)
    return floor
