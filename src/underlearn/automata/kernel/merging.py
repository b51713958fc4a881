"""One round of a learner's beliefs: where each payoff of each choice leads, with equal beliefs merged."""

import numpy as np

from underlearn.automata.kernel.compiler import exact_step, kernel
from underlearn.automata.kernel.views import Floats1, Floats2, Floats3, Floats4, Indices1, Indices2, Indices3
from underlearn.automata.probabilities import Floats, Indices
from underlearn.base.structs import Struct

# Two beliefs are one if two fixed random projections of them agree to this many parts.
KEY_RESOLUTION = 2.0**40
UNUSED = -1


class Branches(Struct):
    """A belief is known by its columns: the expectations of its traits, of two projections, and of 1."""

    discount: float
    columns: Floats2  # [node, column]
    mass: Floats1  # [node]: its discounted probability
    played: Indices2  # [node, choice]
    eagerness: Floats2  # [node, choice]: in proportion to how likely the choice is
    joint: Floats4  # [choice, payoff, node, column]: the columns after a payoff, times its probability
    gains: Floats2  # this and the next two are filled in for a `Layer`
    weights: Floats3
    children: Indices3
    next_columns: Floats2  # this and the next three are filled in by child, in the order met
    next_mass: Floats1
    keys: Indices1
    origins: Indices1  # the first place in `children` that leads to it
    table: Indices1  # children by their keys' hash. Its size is a power of 2


def new_branches(
    discount: float, columns: Floats, mass: Floats, played: Indices, eagerness: Floats, joint: Floats
) -> Branches:
    """The arguments are the first fields of `Branches`."""
    choices, payoffs, nodes, width = joint.shape
    most = nodes * choices * payoffs
    return Branches(
        discount=discount,
        columns=columns,
        mass=mass,
        played=played,
        eagerness=eagerness,
        joint=joint,
        gains=np.empty((nodes, choices)),
        weights=np.empty((nodes, choices, payoffs)),
        children=np.zeros((nodes, choices, payoffs), np.int64),
        next_columns=np.empty((most, width)),
        next_mass=np.zeros(most),
        keys=np.empty(most, np.int64),
        origins=np.empty(most, np.int64),
        table=np.full(2 << most.bit_length(), UNUSED),
    )


@exact_step
def _key(columns: Floats, chance: float) -> int:
    last = len(columns) - 1
    one, other = columns[last - 2] / chance, columns[last - 1] / chance
    return int(one * KEY_RESOLUTION) * 0x2545F4914F6CDD1D + int(other * KEY_RESOLUTION)


@exact_step
def _weigh_choices(work: Branches, node: int) -> float:
    """Set the node's `gains` and `weights`. Returns its eagerness for the choices that teach something."""
    choices, payoffs, _, width = work.joint.shape
    columns, total = work.columns[node], 0.0
    for choice in range(choices):
        # An arm that teaches nothing leaves the same choice, so it is played for ever or not at all.
        onward, mean = 0.0, columns[work.played[node, choice]]
        for payoff in range(payoffs):
            joint = work.joint[choice, payoff, node]
            if joint[width - 1] > 0 and _key(joint, max(joint[width - 1], 1e-300)) != _key(columns, 1.0):
                onward = work.discount
                break
        for payoff in range(payoffs):
            work.weights[node, choice, payoff] = onward * work.joint[choice, payoff, node, width - 1]
        work.gains[node, choice] = mean * (1 - onward)
        work.eagerness[node, choice] *= onward > 0
        total += work.eagerness[node, choice]
    return total


@exact_step
def _child(work: Branches, joint: Floats, origin: int, count: int) -> int:
    """The number of the belief that `joint` stands for. If it is new, that is `count`."""
    chance, mask = max(joint[len(joint) - 1], 1e-300), len(work.table) - 1
    key = _key(joint, chance)
    slot = (key ^ (key >> 32)) & mask
    while work.table[slot] != UNUSED:
        if work.keys[work.table[slot]] == key:
            return int(work.table[slot])
        slot = (slot + 1) & mask
    work.table[slot], work.keys[count], work.origins[count] = count, key, origin
    for column in range(len(joint)):
        work.next_columns[count, column] = joint[column] / chance
    return count


@exact_step
def _branch(work: Branches, node: int, count: int) -> int:
    """Pass one node's mass on to its children. Returns the new count of children."""
    _, choices, payoffs = work.weights.shape
    total = max(_weigh_choices(work, node), 1e-300)
    for choice in range(choices):
        share = work.mass[node] * work.eagerness[node, choice] / total
        for payoff in range(payoffs):
            weight, origin = work.weights[node, choice, payoff], (node * choices + choice) * payoffs + payoff
            if weight > 0:
                child = _child(work, work.joint[choice, payoff, node], origin, count)
                count += child == count
                work.children[node, choice, payoff] = child
                work.next_mass[child] += share * weight
    return count


@kernel
def branch_out(work: Branches) -> int:
    """Fill in the round, and return how many distinct beliefs follow it."""
    count = 0
    for node in range(len(work.mass)):
        count = _branch(work, node, count)
    return count
