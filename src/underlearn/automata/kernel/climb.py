"""Local search over an automaton's probabilities. State 0 is the start.

A point lists the moves and then, if states have several slots, the plays. It is made of rows that sum to 1.
"""

import numpy as np

from underlearn.automata.kernel.blocks import Blocks
from underlearn.automata.kernel.chain import (
    Chain,
    arm_in_slot,
    copy,
    dot,
    fill,
    follow,
    new_chain,
    solve_right,
)
from underlearn.automata.kernel.compiler import kernel, step
from underlearn.automata.kernel.views import Floats1, Floats2, Floats3, Indices1, part
from underlearn.automata.probabilities import Floats, Indices
from underlearn.base.structs import Struct

# A step is accepted if it beats the worst of this many recent values.
MEMORY = 8
ROUNDING = 1e-15
# The moves after an arm that is never played still learn what is best, so that the arm is judged fairly.
TREMBLE = 1e-12


class Climber(Struct):
    """Work space for one climb at a time."""

    chain: Chain
    start: Floats1  # [state]
    weights: Floats1  # [lane]
    column: Floats2  # [state, lane]
    moves: Floats3  # [state, slot and payoff, next]: this and `plays` are views of `trial`
    plays: Floats2  # [state, slot]
    edges: Indices1  # [row]: where each row of a point begins, and last where the point ends
    usage: Floats1  # [row]: how often each row is used
    trial: Floats1  # this and the rest: [entry of a point]
    free: Floats1  # 1, or 0 for an entry that must stay at 0
    gradient: Floats1
    last_gradient: Floats1
    reach: Floats1
    direction: Floats1
    point: Floats1
    recent: Floats1  # [MEMORY]


def new_climber(blocks: Blocks, states: int, slots: int) -> Climber:
    """Work space for automata of `states` states."""
    _, _, payoffs, lanes = blocks.chances.shape
    edges = np.cumsum([0] + [states] * (states * slots * payoffs) + [slots] * (states if slots > 1 else 0))
    size = states * slots * payoffs * states
    both = np.ones(size + states * slots)
    by_entry = "free", "gradient", "last_gradient", "reach", "direction", "point"
    return Climber(
        chain=new_chain(states, lanes),
        start=np.eye(states)[0],
        weights=np.zeros(lanes),
        column=np.zeros((states, lanes)),
        moves=both[:size].reshape(states, -1, states),
        plays=both[size:].reshape(states, slots),
        edges=edges,
        usage=np.zeros(len(edges) - 1),
        trial=both[: edges[-1]],
        recent=np.zeros(MEMORY),
        **{name: np.ones(edges[-1]) for name in by_entry},
    )


@step
def _follow_block(work: Climber, blocks: Blocks, block: int, arms: Indices) -> float:
    """One block's part of the value of `trial`."""
    chances, means = blocks.chances[block], blocks.means[block]
    follow(work.chain, chances, means, arms, work.plays, work.moves, work.start, 1 - blocks.discount)
    return dot(blocks.prior[block], work.chain.values[0])


@step
def _weigh(weights: Floats, prior: Floats, visits: Floats, factor: Floats) -> float:
    """Set `weights` to prior_w·D_w[s]·factor_w, and return their sum."""
    total = 0.0
    for lane in range(len(prior)):
        weights[lane] = prior[lane] * visits[lane] * factor[lane]
        total += weights[lane]
    return total


@step
def _differentiate(work: Climber, blocks: Blocks, arms: Indices) -> float:
    """The value J of `trial`. Sets `usage`, and `gradient` up to a constant in each row.

    With g[s,k,y,t] = δ Σ_w prior_w·D_w[s]·p_w[a,y]·V_w[t], the slope in a move is plays[s,k]·g, and the
    slope in a play is (1−δ) Σ_w prior_w·D_w[s]·r_w[a] + Σ_y,t moves·g.
    """
    (states, slots), (_, arm_count, payoffs, _) = work.plays.shape, blocks.chances.shape
    gradient, usage, weights, value = work.gradient, work.usage, work.weights, 0.0
    move_rows = states * slots * payoffs
    fill(usage, 0.0)
    fill(gradient, 0.0)
    for block in range(len(blocks.prior)):
        value += _follow_block(work, blocks, block, arms)
        for s in range(states):
            prior, visits = blocks.prior[block], work.chain.visits[s]
            for k in range(slots):
                arm, share, worth = arm_in_slot(arms[s], k, arm_count), work.plays[s, k], 0.0
                share += TREMBLE * (slots > 1)
                for y in range(payoffs):
                    row = (s * slots + k) * payoffs + y
                    usage[row] += share * _weigh(weights, prior, visits, blocks.chances[block, arm, y])
                    for t in range(states):
                        slope = blocks.discount * dot(weights, work.chain.values[t])
                        gradient[row * states + t] += share * slope
                        worth += work.trial[row * states + t] * slope
                if slots > 1:
                    worth += (1 - blocks.discount) * _weigh(weights, prior, visits, blocks.means[block, arm])
                    gradient[move_rows * states + s * slots + k] += worth
                    usage[move_rows + s] += dot(prior, visits) / slots
    for row in range(len(usage)):
        level = 0.0
        for entry in range(work.edges[row], work.edges[row + 1]):
            level += gradient[entry] * work.trial[entry]
        for entry in range(work.edges[row], work.edges[row + 1]):
            gradient[entry] -= level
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
    slope = 0.0
    for row in range(len(work.usage)):
        begin, end, per_use = work.edges[row], work.edges[row + 1], 1 / (work.usage[row] + 1e-100)
        point, reach = part(work.point, begin, end), part(work.reach, begin, end)
        direction, gradient = part(work.direction, begin, end), part(work.gradient, begin, end)
        for t in range(len(point)):
            reach[t] = (point[t] + floor) * per_use * work.free[begin + t]
            direction[t] = point[t] + length * reach[t] * gradient[t]
        _project(direction, reach)
        for t in range(len(point)):
            direction[t] -= point[t]
            slope += direction[t] * gradient[t]
    copy(work.last_gradient, work.gradient)
    return slope


@kernel
def ascend(work: Climber, blocks: Blocks, arms: Indices, peak: Floats, steps: int, precision: float) -> float:
    """Spectral projected gradient ascent on the point `peak`, in place. Returns the value reached.

    It stops after `steps` more evaluations, or when several steps in a row promise less than `precision`.
    """
    point, trial, direction = work.point, work.trial, work.direction
    floor, longest = 0.1 * np.sqrt(1 - blocks.discount), 1e5 / (1 - blocks.discount)
    length, idle, share, slope = 1 / (1 - blocks.discount), 0, 0.0, 0.0
    best = value = worst = -np.inf
    copy(trial, peak)
    while True:
        reached = _differentiate(work, blocks, arms)
        if reached >= worst + 1e-4 * share * slope - ROUNDING:
            if share == 0:
                fill(work.recent, reached)
            else:
                length = min(_spectral_length(work, share, length), longest)
            copy(point, trial)
            value = worst = work.recent[steps % MEMORY] = reached
            if value >= best - ROUNDING:
                best = value
                copy(peak, point)
            if idle == 3:
                return best
            share, slope = 1.0, _aim(work, length, floor)
            idle = idle + 1 if slope < precision else 0
            for past in range(MEMORY):
                worst = min(worst, work.recent[past])
        else:  # the peak of the parabola through what is known, but at least a tenth of the way
            share *= max(0.1, 0.5 * share * slope / (value + share * slope - reached))
        if steps <= 0 or not slope > 0:
            return best
        steps -= 1
        for entry in range(len(point)):
            trial[entry] = max(0.0, point[entry] + share * direction[entry])


@step
def _spectral_length(work: Climber, share: float, length: float) -> float:
    """Barzilai and Borwein's step, from how the gradient changed over the last one."""
    distance, curvature = 0.0, 0.0
    for entry in range(len(work.point)):
        moved = share * work.direction[entry]
        distance += moved * moved / (work.reach[entry] + 1e-300)
        curvature += moved * (work.last_gradient[entry] - work.gradient[entry])
    return distance / curvature if curvature > 0 else 10 * length


@step
def _add_rewiring_gains(work: Climber, blocks: Blocks, block: int, arms: Indices) -> None:
    """Add to `gradient` one block's exact gain from sending row (s,y) to t in place of u.

    With N = A⁻¹ and p = δ·p_w[arm(s),y], the Sherman–Morrison formula makes it
    D[s]·p·(V[t] − V[u]) / (1 − p·(N[t,s] − N[u,s])).
    """
    states, payoffs, _ = work.moves.shape
    values, weights, column, discount = work.chain.values, work.weights, work.column, blocks.discount
    for s in range(states):
        for t in range(states):
            fill(column[t], 1.0 if t == s else 0.0)
        solve_right(work.chain, column)
        for y in range(payoffs):
            chance, row = blocks.chances[block, arms[s], y], s * payoffs + y
            _weigh(weights, blocks.prior[block], work.chain.visits[s], chance)
            u = 0
            while work.moves[s, y, u] == 0:
                u += 1
            for t in range(states):
                gain = 0.0
                for lane in range(len(weights)):
                    feedback = 1 - discount * chance[lane] * (column[t, lane] - column[u, lane])
                    gain += weights[lane] * (values[t, lane] - values[u, lane]) / feedback
                work.gradient[row * states + t] += discount * gain * work.free[row * states + t]


@kernel
def rewire(work: Climber, blocks: Blocks, arms: Indices, peak: Floats, steps: int, precision: float) -> float:
    """Steepest ascent among deterministic points, in place, one row a step. Returns the value reached."""
    states = len(arms)
    while True:
        copy(work.trial, peak)
        fill(work.gradient, 0.0)
        value = 0.0
        for block in range(len(blocks.prior)):
            value += _follow_block(work, blocks, block, arms)
            _add_rewiring_gains(work, blocks, block, arms)
        best = 0
        for entry in range(len(peak)):
            if work.gradient[entry] > work.gradient[best]:
                best = entry
        steps -= 1
        if steps <= 0 or not work.gradient[best] > precision:
            return value
        for t in range(states):
            peak[best - best % states + t] = t == best % states
