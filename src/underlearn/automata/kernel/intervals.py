"""Interval decision processes: each lane picks its own best transitions from one box, low ≤ T ≤ high."""

import numpy as np

from underlearn.automata.kernel.chain import (
    Chain,
    add_scaled,
    factor,
    fill,
    link,
    new_chain,
    reset,
    solve_right,
)
from underlearn.automata.kernel.compiler import step
from underlearn.automata.kernel.views import Floats1, Floats2, Floats3
from underlearn.automata.probabilities import Floats
from underlearn.base.structs import Struct

MAX_ROUNDS = 50


class Processes(Struct):
    """One decision process in each lane. Their best values are left in `chain.values`."""

    chain: Chain
    chances: Floats3  # [state, payoff, lane]; all zero in a state where the process stops
    rewards: Floats2  # [state, lane]
    ahead: (
        Floats3  # [state, other, lane]: 1 where the state ranks above the other, else 0. See `forget_ranking`
    )
    room: Floats1  # [lane]


def new_processes(chances: Floats, rewards: Floats) -> Processes:
    """Lanes from `chances` by [state, payoff, group, world] and `rewards` by [state, group, world]."""
    states, groups, worlds = rewards.shape
    lanes = groups * worlds + -(groups * worlds) % 8
    order = np.arange(lanes) % (groups * worlds)
    return Processes(
        chain=new_chain(states, lanes),
        chances=chances.reshape(states, -1, groups * worlds).take(order, axis=2),
        rewards=rewards.reshape(states, -1).take(order, axis=1),
        ahead=np.empty((states, states, lanes)),
        room=np.zeros(lanes),
    )


def forget_ranking(processes: Processes) -> None:
    """Rank the states by their numbers, so that what follows does not depend on what came before."""
    states = np.arange(len(processes.ahead))
    processes.ahead[:] = (states[:, None] < states)[:, :, None]


@step
def _rank(processes: Processes) -> float:
    """Rank the states by value, and return the most by which the values contradict the old ranking."""
    values, ahead, regret = processes.chain.values, processes.ahead, processes.room
    fill(regret, 0.0)
    for s in range(len(values)):
        for t in range(s):
            for lane in range(len(regret)):
                lead = values[s, lane] - values[t, lane]
                regret[lane] = max(regret[lane], lead * (1 - 2 * ahead[s, t, lane]))
                ahead[s, t, lane] = lead > 0
            for lane in range(len(regret)):
                ahead[t, s, lane] = 1 - ahead[s, t, lane]
    worst = 0.0
    for lane in range(len(regret)):
        worst = max(worst, regret[lane])
    return worst


@step
def _link_row(processes: Processes, low: Floats, high: Floats, s: int, y: int, discount: float) -> None:
    """Add one row's flows. Each next state gets its least, and the rest goes to the best states first."""
    chain, room, chance = processes.chain, processes.room, processes.chances[s, y]
    spare = 1.0
    for t in range(len(low)):
        spare -= low[t]
    for t in range(len(low)):
        if t == s or high[t] == 0:
            continue
        link(chain, s, t)
        flow, least, width = chain.flow[s, t], low[t], high[t] - low[t]
        if width == 0:
            add_scaled(flow, discount * least, chance)
            continue
        fill(room, spare)
        for u in range(len(low)):
            if u != t and high[u] > low[u]:
                add_scaled(room, low[u] - high[u], processes.ahead[u, t])
        for lane in range(len(room)):
            flow[lane] += discount * chance[lane] * (least + min(max(room[lane], 0.0), width))


@step
def maximise(processes: Processes, low: Floats, high: Floats, discount: float) -> float:
    """Policy iteration, from the last call's ranking. Returns the most that a value may fall short."""
    chain = processes.chain
    states, payoffs, _ = low.shape
    regret = 0.0
    for _ in range(MAX_ROUNDS):
        reset(chain, 1 - discount)
        for s in range(states):
            for y in range(payoffs):
                _link_row(processes, low[s, y], high[s, y], s, y, discount)
            fill(chain.values[s], 0.0)
            add_scaled(chain.values[s], 1 - discount, processes.rewards[s])
        factor(chain)
        solve_right(chain, chain.values)
        regret = _rank(processes)
        if regret < 2e-15:
            break
    return regret / (1 - discount)
