"""The Markov chain that an automaton follows in each world, and linear solves with A = I − δP.

The elimination is Grassmann, Taksar and Heyman's: a pivot is the sum of what leaves its state, so nothing
is subtracted and no digits are lost as δ → 1. All lanes share one pattern of zeros, which is skipped.
"""

from typing import Any

import numpy as np

from underlearn.automata.kernel.compiler import kernel, step
from underlearn.automata.kernel.views import Flags2, Floats2, Floats3
from underlearn.automata.probabilities import Floats, Indices
from underlearn.base.structs import Struct


class Chain(Struct):
    """Work space for one chain in each lane."""

    flow: Floats3  # [state, next, lane]: δP off the diagonal, and after `factor` the factors of A
    leak: Floats2  # [state, lane]: the row sums of A
    linked: Flags2  # [state, next]: where `flow` is in use
    values: Floats2  # [state, lane]
    visits: Floats2  # [state, lane]


def new_chain(states: int, lanes: int) -> Chain:
    """Work space for `lanes` chains of `states` states."""
    leak, values, visits = np.zeros((3, states, lanes))
    flow, linked = np.zeros((states, states, lanes)), np.zeros((states, states), np.bool_)
    return Chain(flow=flow, leak=leak, linked=linked, values=values, visits=visits)


@step
def fill(out: Floats, value: float) -> None:
    for lane in range(len(out)):
        out[lane] = value


@step
def copy(out: Any, source: Any) -> None:
    for index in range(len(out)):
        out[index] = source[index]


@step
def add_scaled(out: Floats, scale: float, a: Floats) -> None:
    for lane in range(len(out)):
        out[lane] += scale * a[lane]


@step
def add_product(out: Floats, a: Floats, b: Floats) -> None:
    for lane in range(len(out)):
        out[lane] += a[lane] * b[lane]


@step
def multiply(out: Floats, a: Floats) -> None:
    for lane in range(len(out)):
        out[lane] *= a[lane]


@step
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for lane in range(len(a)):
        total += a[lane] * b[lane]
    return total


@step
def link(chain: Chain, s: int, t: int) -> None:
    """Bring the flow from s to t into use. It starts at zero."""
    if not chain.linked[s, t]:
        chain.linked[s, t] = True
        fill(chain.flow[s, t], 0.0)


@step
def reset(chain: Chain, leak: float) -> None:
    """Remove every link, and let each state leak 1 − δ."""
    for s in range(len(chain.leak)):
        fill(chain.leak[s], leak)
        for t in range(len(chain.leak)):
            chain.linked[s, t] = False


@step
def factor(chain: Chain) -> None:
    """A = LU in place. The diagonal of `flow` takes the reciprocal pivots."""
    flow, leak, linked = chain.flow, chain.leak, chain.linked
    states = len(leak)
    for k in range(states):
        pivot = flow[k, k]
        for lane in range(len(pivot)):
            pivot[lane] = leak[k, lane]
        for t in range(k + 1, states):
            if linked[k, t]:
                add_scaled(pivot, 1.0, flow[k, t])
        for lane in range(len(pivot)):
            pivot[lane] = 1 / pivot[lane]
        for s in range(k + 1, states):
            if linked[s, k]:
                multiply(flow[s, k], pivot)
                add_product(leak[s], flow[s, k], leak[k])
                for t in range(k + 1, states):
                    if linked[k, t] and t != s:
                        link(chain, s, t)
                        add_product(flow[s, t], flow[s, k], flow[k, t])


@step
def solve_right(chain: Chain, x: Floats) -> None:
    """x ← A⁻¹x: from each state's reward to each state's value."""
    flow, linked, states = chain.flow, chain.linked, len(x)
    for s in range(states):
        for k in range(s):
            if linked[s, k]:
                add_product(x[s], flow[s, k], x[k])
    for s in range(states - 1, -1, -1):
        for k in range(s + 1, states):
            if linked[s, k]:
                add_product(x[s], flow[s, k], x[k])
        multiply(x[s], flow[s, s])


@step
def solve_left(chain: Chain, x: Floats) -> None:
    """x ← xA⁻¹: from a start distribution to each state's discounted visits."""
    flow, linked, states = chain.flow, chain.linked, len(x)
    for s in range(states):
        for k in range(s):
            if linked[k, s]:
                add_product(x[s], flow[k, s], x[k])
        multiply(x[s], flow[s, s])
    for s in range(states - 1, -1, -1):
        for k in range(s + 1, states):
            if linked[k, s]:
                add_product(x[s], flow[k, s], x[k])


@step
def arm_in_slot(first: int, slot: int, arm_count: int) -> int:
    """A state's slots hold the arms in a ring, from its `first`."""
    return first + slot - arm_count * (first + slot >= arm_count)


@step
def follow(
    chain: Chain,
    chances: Floats,
    means: Floats,
    arms: Indices,
    plays: Floats,
    moves: Floats,
    start: Floats,
    leak: float,
) -> None:
    """Set `values` V = (1−δ)A⁻¹r and `visits` D = start·A⁻¹ in one block of worlds, where `leak` is 1 − δ.

    State s plays the arm a in its slot k with probability plays[s,k]. A state with a fixed arm has one slot.
    P[s,t] = Σ_k plays[s,k] Σ_y chances[a,y]·moves[s,(k,y),t], and r[s] = Σ_k plays[s,k]·means[a].
    """
    states, slots = plays.shape
    arm_count, payoffs, _ = chances.shape
    reset(chain, leak)
    for s in range(states):
        fill(chain.values[s], 0.0)
        fill(chain.visits[s], start[s])
        for k in range(slots):
            arm = arm_in_slot(arms[s], k, arm_count)
            add_scaled(chain.values[s], leak * plays[s, k], means[arm])
            for y in range(payoffs):
                for t in range(states):
                    move = plays[s, k] * moves[s, k * payoffs + y, t]
                    if move > 0 and t != s:
                        link(chain, s, t)
                        add_scaled(chain.flow[s, t], (1 - leak) * move, chances[arm, y])
    factor(chain)
    solve_right(chain, chain.values)
    solve_left(chain, chain.visits)


@kernel
def follow_once(
    chain: Chain,
    chances: Floats,
    means: Floats,
    arms: Indices,
    plays: Floats,
    moves: Floats,
    start: Floats,
    leak: float,
) -> None:
    """`follow`, for Python to call."""
    follow(chain, chances, means, arms, plays, moves, start, leak)
