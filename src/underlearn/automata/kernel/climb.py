"""Local search over an automaton's transitions. Each state keeps its arm, and state 0 is the start."""

from typing import NamedTuple

import numpy as np

from underlearn.automata.bandit import Blocks
from underlearn.automata.kernel.chain import Chain, copy, dot, fill, follow, new_chain, solve_right
from underlearn.automata.kernel.compiler import kernel, step
from underlearn.automata.probabilities import Floats, Indices

# A step is accepted if it beats the worst of this many recent values.
MEMORY = 8
ROUNDING = 1e-15


class Climber(NamedTuple):
    """Work space for one climb at a time."""

    chain: Chain
    start: Floats  # [state]
    weights: Floats  # [lane]
    column: Floats  # [state, lane]
    usage: Floats  # [state, payoff]: how often each row of the transitions is used
    gradient: Floats  # this and the rest: [state, payoff, next]
    last_gradient: Floats
    reach: Floats
    direction: Floats
    point: Floats
    trial: Floats
    recent: Floats  # [MEMORY]


def new_climber(blocks: Blocks, states: int) -> Climber:
    """Work space for automata of `states` states."""
    _, _, payoffs, lanes = blocks.chances.shape
    gradient, last_gradient, reach, direction, point, trial = np.zeros((6, states, payoffs, states))
    return Climber(
        chain=new_chain(states, lanes),
        start=np.eye(states)[0],
        weights=np.zeros(lanes),
        column=np.zeros((states, lanes)),
        usage=np.zeros((states, payoffs)),
        gradient=gradient,
        last_gradient=last_gradient,
        reach=reach,
        direction=direction,
        point=point,
        trial=trial,
        recent=np.zeros(MEMORY),
    )


@step
def _weigh_row(work: Climber, prior: Floats, chance: Floats, s: int) -> None:
    """Set `weights` to prior_w·D_w[s]·p_w[arm(s),y]: the use that each world makes of one row."""
    for lane in range(len(prior)):
        work.weights[lane] = prior[lane] * work.chain.visits[s, lane] * chance[lane]


@kernel
def differentiate(work: Climber, blocks: Blocks, arms: Indices, moves: Floats) -> float:
    """The value J. Sets `usage`, and `gradient` up to a constant in each row.

    ∂J/∂T[s,y,t] = δ Σ_w prior_w·D_w[s]·p_w[arm(s),y]·V_w[t].
    """
    states, payoffs, _ = moves.shape
    values, weights, value = work.chain.values, work.weights, 0.0
    for s in range(states):
        fill(work.usage[s], 0.0)
        for y in range(payoffs):
            fill(work.gradient[s, y], 0.0)
    for block in range(len(blocks.prior)):
        prior, chances = blocks.prior[block], blocks.chances[block]
        follow(work.chain, chances, blocks.means[block], arms, moves, work.start, 1 - blocks.discount)
        value += dot(prior, values[0])
        for s in range(states):
            for y in range(payoffs):
                _weigh_row(work, prior, chances[arms[s], y], s)
                for lane in range(len(weights)):
                    work.usage[s, y] += weights[lane]
                for t in range(states):
                    work.gradient[s, y, t] += blocks.discount * dot(weights, values[t])
    for s in range(states):
        for y in range(payoffs):
            level = dot(work.gradient[s, y], moves[s, y])
            for t in range(states):
                work.gradient[s, y, t] -= level
    return value


@step
def _project(row: Floats, reach: Floats) -> None:
    """The distribution max(0, row − level·reach), which is nearest to `row` in the metric 1/reach."""
    level, last_count = -np.inf, -1
    for _ in range(len(row)):
        mass, give, count = -1.0, 0.0, 0
        for t in range(len(row)):
            if row[t] > level * reach[t]:
                mass, give, count = mass + row[t], give + reach[t], count + 1
        if count == last_count:
            break
        level, last_count = mass / give, count
    total = 0.0
    for t in range(len(row)):
        row[t] = max(0.0, row[t] - level * reach[t])
        total += row[t]
    for t in range(len(row)):
        row[t] /= total


@step
def _aim(work: Climber, length: float, floor: float) -> float:
    """Set `direction` to the projected gradient step of this length, and return the value's slope along it.

    An entry's step is divided by its row's usage, so rare rows move as fast as common ones, and grows with
    the entry, because a patient automaton cares about the ratios of its small probabilities.
    """
    states, payoffs, _ = work.point.shape
    slope = 0.0
    for s in range(states):
        for y in range(payoffs):
            point, reach, direction = work.point[s, y], work.reach[s, y], work.direction[s, y]
            per_use = 1 / (work.usage[s, y] + 1e-100)
            for t in range(states):
                reach[t] = (point[t] + floor) * per_use
                direction[t] = point[t] + length * reach[t] * work.gradient[s, y, t]
            _project(direction, reach)
            for t in range(states):
                direction[t] -= point[t]
                work.last_gradient[s, y, t] = work.gradient[s, y, t]
                slope += direction[t] * work.gradient[s, y, t]
    return slope


@kernel
def ascend(
    work: Climber, blocks: Blocks, arms: Indices, moves: Floats, steps: int, precision: float
) -> float:
    """Spectral projected gradient ascent on `moves`, in place. Returns the value reached.

    It stops after `steps` evaluations, or when several steps in a row promise less than `precision`.
    """
    point, trial, direction = work.point, work.trial, work.direction
    floor = 0.1 * np.sqrt(1 - blocks.discount)
    copy(point, moves)
    best = value = differentiate(work, blocks, arms, point)
    fill(work.recent, value)
    length, idle = 1 / (1 - blocks.discount), 0
    while steps > 0 and idle < 3:
        slope = _aim(work, length, floor)
        if not slope > 0:
            break
        idle = idle + 1 if slope < precision else 0
        worst = value
        for past in work.recent:
            worst = min(worst, past)
        share = 1.0
        while True:
            for index in range(point.size):
                trial.flat[index] = max(0.0, point.flat[index] + share * direction.flat[index])
            reached = differentiate(work, blocks, arms, trial)
            steps -= 1
            if reached >= worst + 1e-4 * share * slope - ROUNDING:
                break
            if steps <= 0:
                return best
            # The peak of the parabola through what is known, but at least a tenth of the way.
            share *= max(0.1, 0.5 * share * slope / (value + share * slope - reached))
        distance, curvature = 0.0, 0.0
        for index in range(point.size):
            moved = share * direction.flat[index]
            distance += moved * moved / work.reach.flat[index]
            curvature += moved * (work.last_gradient.flat[index] - work.gradient.flat[index])
        length = min(distance / curvature if curvature > 0 else 10 * length, 1e5 / (1 - blocks.discount))
        copy(point, trial)
        value = work.recent[steps % MEMORY] = reached
        if value >= best - ROUNDING:
            best = value
            copy(moves, point)
    return best


@step
def _add_rewiring_gains(work: Climber, blocks: Blocks, block: int, arms: Indices, moves: Floats) -> None:
    """Add to `gradient` one block's exact gain from sending row (s,y) to t in place of u.

    With N = A⁻¹ and p = δ·p_w[arm(s),y], the Sherman–Morrison formula makes it
    D[s]·p·(V[t] − V[u]) / (1 − p·(N[t,s] − N[u,s])).
    """
    states, payoffs, _ = moves.shape
    values, weights, column, discount = work.chain.values, work.weights, work.column, blocks.discount
    for s in range(states):
        for t in range(states):
            fill(column[t], 1.0 if t == s else 0.0)
        solve_right(work.chain, column)
        for y in range(payoffs):
            chance = blocks.chances[block, arms[s], y]
            _weigh_row(work, blocks.prior[block], chance, s)
            u = 0
            while moves[s, y, u] == 0:
                u += 1
            for t in range(states):
                gain = 0.0
                for lane in range(len(weights)):
                    feedback = 1 - discount * chance[lane] * (column[t, lane] - column[u, lane])
                    gain += weights[lane] * (values[t, lane] - values[u, lane]) / feedback
                work.gradient[s, y, t] += discount * gain


@kernel
def rewire(
    work: Climber, blocks: Blocks, arms: Indices, moves: Floats, steps: int, precision: float
) -> float:
    """Steepest ascent among deterministic `moves`, in place, one row a step. Returns the value reached."""
    states, payoffs, _ = moves.shape
    while True:
        value = 0.0
        for index in range(moves.size):
            work.gradient.flat[index] = 0.0
        for block in range(len(blocks.prior)):
            chances, means = blocks.chances[block], blocks.means[block]
            follow(work.chain, chances, means, arms, moves, work.start, 1 - blocks.discount)
            value += dot(blocks.prior[block], work.chain.values[0])
            _add_rewiring_gains(work, blocks, block, arms, moves)
        best = 0
        for index in range(moves.size):
            if work.gradient.flat[index] > work.gradient.flat[best]:
                best = index
        steps -= 1
        if steps <= 0 or not work.gradient.flat[best] > precision:
            return value
        row = moves[best // states // payoffs, best // states % payoffs]
        fill(row, 0.0)
        row[best % states] = 1.0
