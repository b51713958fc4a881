"""From a machine to the local peak above it, and to that peak's plainest form."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import count, pairwise
from threading import local

import numpy as np

from underlearn.automata.bandit import Bandit
from underlearn.automata.kernel.climb import Climber, ascend, new_climber, rewire
from underlearn.automata.machine import Kind, Machine, reachable
from underlearn.automata.probabilities import Floats
from underlearn.automata.workers import Spread, serially

POLISHING_PRECISION = 1e-17

# Work is counted in rough nanoseconds of one core, from sizes alone, so that results are reproducible.
WORK_PER_CALL = 2e8
WORK_PER_JOB = 4e6
MAX_WORK_PER_EVALUATION = 5e7


def _cost(worlds: int, rows: int, states: int) -> float:
    """The work of one evaluation, where each state has this many rows of moves."""
    return states**2 * (rows + states / 8) * (20 + worlds / 8)


def most_states(worlds: int, rows: int) -> int:
    """The largest size at which one evaluation is still quick."""
    return next(states for states in count(1) if _cost(worlds, rows, states + 1) > MAX_WORK_PER_EVALUATION)


class Climbs:
    """Climbs within one class. If an arrow has a `price`, no climb adds one, and values are net of them."""

    def __init__(self, bandit: Bandit, kind: Kind, price: float, spread: Spread) -> None:
        self.bandit, self.kind, self.price, self.spread = bandit, kind, price, spread
        self.blocks, self.slots, self._thread = bandit.blocks(), kind.slots(bandit.arm_count), local()
        self.cost = cache(partial(_cost, self.blocks.prior.size, self.slots * bandit.payoff_count))

    def widened(self, machine: Machine) -> Machine:
        """A machine of this class or a narrower one, in this class's form."""
        return machine.with_slots(self.slots) if self.kind is Kind.RANDOM_ARMS else machine

    def adopted(self, machine: Machine) -> Machine:
        """The same, valued at this price."""
        return self.climb(self.widened(machine), 0, 0.0)

    def climb(self, machine: Machine, steps: int, precision: float) -> Machine:
        """`machine` after at most `steps` steps uphill."""
        states, point, value = len(machine.arms), machine.point(), -np.inf
        work, climb = self._work(states), ascend
        if self.kind is Kind.DETERMINISTIC:
            climb, precision = rewire, max(precision, 1e-14)
        if self.price:
            machine = self._confined(machine, work)
            point = machine.point()
        # Compiled code cannot be interrupted, so a long climb is made of short calls.
        at_once = min(steps, max(4, int(WORK_PER_CALL / self.cost(states))))
        for _ in range(steps // at_once if steps else 1):
            before, value = value, climb(work, self.blocks, machine.arms, point, at_once, precision)
            if value <= before + precision:
                break
        machine = machine.at(point, value)
        if self.price:
            return machine._replace(
                value=value - self.price * machine.arrow_count(self.bandit.possible, work.start)
            )
        return machine

    def climb_all(self, machines: Sequence[Machine], steps: int, precision: float) -> list[Machine]:
        """`climb` for each, on several threads."""
        work = steps * self.cost(len(machines[0].arms))
        size = max(1, int(WORK_PER_JOB / work))
        jobs = [machines[first : first + size] for first in range(0, len(machines), size)]
        spread = self.spread if work < 2 * WORK_PER_CALL else serially
        done = spread(lambda job: [self.climb(machine, steps, precision) for machine in job], jobs)
        return [machine for job in done for machine in job]

    def world_values(self, machine: Machine) -> Floats:
        """The value in each world, if they fit one block."""
        self.climb(machine, 0, 0.0)
        return self._work(len(machine.arms)).chain.values[0, : len(self.bandit.prior)].copy()

    def pruned(self, machine: Machine, steps: int, precision: float) -> Machine:
        """`machine` without the arrows that do not earn their price, which a climb has no reason to drop."""
        while self.price:
            arrows, thinner = machine.arrows(self.bandit.possible), []
            for state, target in np.argwhere(arrows & (arrows.sum(axis=1, keepdims=True) > 1)):
                for heir in np.flatnonzero(arrows[state] & (np.arange(len(arrows)) != target)):
                    moves = machine.moves.copy()
                    moves[state, :, heir] += moves[state, :, target]
                    moves[state, :, target] = 0
                    thinner.append(machine._replace(moves=moves))
            best = (
                max(self.climb_all(thinner, steps, precision), key=lambda m: m.value) if thinner else machine
            )
            if best.value <= machine.value:
                break
            machine = best
        return machine

    def polished(self, machine: Machine, steps: int) -> Machine:
        """The local peak above `machine` to full precision, in its plainest form."""
        machine = self.trimmed(self.climb(self.widened(machine), steps, POLISHING_PRECISION))
        # A random choice that gains nothing over a sure one would only puzzle the reader.
        edges = self._work(len(machine.arms)).edges
        for begin, end in pairwise(edges):
            row = machine.point()[begin:end]
            for target in np.argsort(-row, kind="stable")[: min(2, np.count_nonzero(row)) * (row.max() < 1)]:
                point = machine.point()
                point[begin:end] = np.arange(len(row)) == target
                sure = self.climb(machine.at(point, -np.inf), 0, 0.0)
                if sure.value >= machine.value - 5e-16:
                    machine = sure
                    break
        return self.renamed(self.trimmed(machine))

    def renamed(self, machine: Machine) -> Machine:
        """Interchangeable arms in the problem's order, so that the answer does not vary with the seed."""
        twins, states = self.bandit.twins, len(machine.arms)
        if machine.plays is not None:
            machine = machine.turned((machine.arms + machine.plays.argmax(axis=1)) % len(twins))
        unused = {twin: iter(np.flatnonzero(twins == twin)) for twin in twins}
        names = np.zeros(len(twins), np.int64)
        for arm in dict.fromkeys([*machine.arms, *range(len(twins))]):
            names[arm] = next(unused[twins[arm]])
        if machine.plays is None:
            return machine._replace(arms=names[machine.arms])
        plain, order = machine.turned(0 * machine.arms), np.argsort(names)
        assert plain.plays is not None
        moves = plain.moves.reshape(states, len(twins), -1)[:, order].reshape(plain.moves.shape)
        return plain._replace(moves=moves, plays=plain.plays[:, order]).turned(names[machine.arms])

    def _work(self, states: int) -> Climber:
        """This thread's work space."""
        work: Climber | None = getattr(self._thread, "work", None)
        if work is None or len(work.start) != states:
            work = self._thread.work = new_climber(self.blocks, states, self.slots)
        return work

    def _confined(self, machine: Machine, work: Climber) -> Machine:
        """Keep the next climb to the arrows that `machine` has. Rows that are not in use must obey too."""
        arrows = machine.arrows(self.bandit.possible)[:, None]
        work.free[: machine.moves.size].reshape(machine.moves.shape)[:] = arrows
        first = np.eye(len(arrows))[arrows.argmax(axis=2)]
        strays = (machine.moves * ~arrows).any(axis=2, keepdims=True)
        return machine._replace(moves=np.where(strays, first, machine.moves))

    def trimmed(self, machine: Machine) -> Machine:
        """Only the states that are reached, in order. After a payoff that it never sees, a state stays."""
        states, rows, _ = machine.moves.shape
        work, used = self._work(states), machine.usable(self.bandit.possible)
        if not self.price:  # staying would count as an arrow if the arm can give that payoff at all
            ascend(work, self.blocks, machine.arms, machine.point(), 0, 0.0)
            used = used & (work.usage[: states * rows].reshape(states, rows) > 0)
        moves = np.where(used[:, :, None], machine.moves, np.eye(states)[:, None])
        return machine._replace(moves=moves).select(reachable(moves, used, work.start))
