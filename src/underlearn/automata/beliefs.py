"""The beliefs that a learner with perfect memory can reach, one layer for each round."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from underlearn.automata.bandit import TIED_MEANS, Bandit
from underlearn.automata.kernel.backup import back_up
from underlearn.automata.kernel.merging import branch_out, new_branches
from underlearn.automata.probabilities import Floats, Indices

# Work is counted in rough nanoseconds of one core, from sizes alone, so that results are reproducible.
WORK_PER_LAYER = 1.5e5


class Layer(NamedTuple):
    """The distinct beliefs of one round. Only those in `opened` have their next round worked out."""

    traits: Floats  # [belief, trait]
    opened: Indices  # [node]
    boost: Floats  # [node]: one over the probability with which the node was opened
    gains: Floats  # [node, choice]: the discounted payoff that does not come from a later layer
    weights: Floats  # [node, choice, payoff]: δ times the payoff's probability
    children: Indices  # [node, choice, payoff]: a belief of the next layer


class Graph(NamedTuple):
    layers: list[Layer]
    work: float
    crowded: bool  # whether a wider graph would hold more


@dataclass(frozen=True)
class Learner:
    """Who walks the graph, and what is recorded of each belief.

    Attributes:
        traits: Numbers by [world, trait], the arms' means first. A belief is recorded as their expectation.
        doubt: From a belief's traits to how far its value is in doubt while it is not opened.
        myopic: Whether only the first arm of highest mean is played, or every arm is a choice.
    """

    bandit: Bandit
    traits: Floats
    doubt: Callable[[Floats], Floats]
    myopic: bool = False

    def node_cost(self) -> float:
        """The work of opening one belief. It is also at least the bytes kept, times three."""
        worlds, arms, payoffs = self.bandit.chances.shape
        traits = self.traits.shape[1] + 3
        outcomes = payoffs * (1 if self.myopic else arms)
        return float(4 * worlds + outcomes * (80 + traits * (20 + worlds / 12)))

    def unfold(self, width: int, negligible: float, budget: float, sample: bool = False) -> Graph:
        """Open the `width` beliefs of each round that matter most, or a weighted sample of that size.

        A belief matters by its doubt times its discounted probability. Opening ends when none matters more
        than `negligible`, or when the work passes `budget`.
        """
        bandit = self.bandit
        worlds = len(bandit.prior)
        random = np.random.default_rng(0)
        columns = np.column_stack([self.traits, random.random((worlds, 2)), np.ones(worlds)])
        by_arm = np.ascontiguousarray(bandit.chances.transpose(1, 2, 0))
        beliefs = bandit.prior[None]
        mass: Floats = np.ones(1)
        seen = beliefs @ columns
        opened, boost, doubts = np.zeros(1, np.int64), np.ones(1), self.doubt(seen[:, :-3])
        layers, work, crowded = [], 0.0, False
        while len(opened):
            traits = seen.take(opened, axis=0)
            played, eagerness = self._choices(traits, doubts[opened])
            joint = _expect(beliefs, played, by_arm, columns, self.myopic)
            branches = new_branches(bandit.discount, traits, mass, played, eagerness, joint)
            # In the order of their keys, which is as good as random, a systematic sample of beliefs is fair.
            order = np.argsort(branches.keys[: branch_out(branches)])
            places = np.zeros(len(order) + 1, np.int64)
            places[order] = np.arange(len(order))
            children = places.take(branches.children)
            layers.append(Layer(seen[:, :-3], opened, boost, branches.gains, branches.weights, children))
            work += WORK_PER_LAYER + len(opened) * self.node_cost()

            seen, mass = branches.next_columns.take(order, axis=0), branches.next_mass[order]
            doubts = self.doubt(seen[:, :-3])
            stakes = mass * doubts
            opened = np.flatnonzero(stakes > (negligible if work < budget else np.inf))
            crowded |= len(opened) > width
            kept, boost = _narrow(stakes[opened], width, random.random() if sample else None)
            opened = opened[kept]
            mass = mass[opened] * boost
            node, choice, payoff = np.unravel_index(branches.origins[order[opened]], children.shape)
            likelihoods = by_arm.reshape(-1, worlds).take(played[node, choice] * by_arm.shape[1] + payoff, 0)
            beliefs = beliefs.take(node, axis=0) * likelihoods
            beliefs /= beliefs.sum(axis=1, keepdims=True)
            beliefs[beliefs < 1e-200] = 0  # subnormal numbers are slow
        closed = np.zeros((0, 1, 1))
        layers.append(Layer(seen[:, :-3], opened, boost, closed[:, 0], closed, closed.astype(np.int64)))
        return Graph(layers, work, crowded)

    def _choices(self, traits: Floats, doubts: Floats) -> tuple[Indices, Floats]:
        """The arms open to each belief, and a guess at how likely the learner is to play each."""
        arms, discount = self.bandit.arm_count, self.bandit.discount
        means = np.ascontiguousarray(traits[:, :arms].T)  # NumPy reduces a short last axis slowly
        shortfall = means.max(axis=0) - means
        if self.myopic:
            return (shortfall <= TIED_MEANS).argmax(axis=0)[:, None], np.ones((len(traits), 1))
        # No experiment is worth more than learning which world is the true one.
        worth = discount / (1 - discount) * doubts + 1e-300
        eagerness = (1 - np.minimum(shortfall, worth) / worth) ** 4
        return np.tile(np.arange(arms), (len(traits), 1)), np.ascontiguousarray(eagerness.T)


def _expect(beliefs: Floats, played: Indices, by_arm: Floats, columns: Floats, myopic: bool) -> Floats:
    """Σ_w belief_w·p_w[arm,y]·columns_w by [choice, payoff, belief, column]."""
    joint = np.empty((played.shape[1], by_arm.shape[1], len(beliefs), columns.shape[1]))
    for arm, chances in enumerate(by_arm):
        rows = np.flatnonzero(played == arm) if myopic else None
        chosen = beliefs if rows is None else beliefs.take(rows, axis=0)
        if len(chosen) < columns.shape[1]:
            factors = chosen * chances[:, None], columns
        else:
            factors = chosen, chances[:, :, None] * columns
        if rows is None:
            np.matmul(*factors, out=joint[arm])
        else:
            joint[0][:, rows] = np.matmul(*factors)
    return joint


def _narrow(stakes: Floats, width: int, offset: float | None) -> tuple[Indices, Floats]:
    """The `width` largest stakes, or given a random offset a systematic sample, with each one's boost."""
    if len(stakes) <= width:
        return np.arange(len(stakes)), np.ones(len(stakes))
    if offset is None:
        return np.argpartition(-stakes, width)[:width], np.ones(width)
    chance = np.minimum(1, stakes * (width / stakes.sum()))
    kept = np.flatnonzero(np.diff(np.floor(np.cumsum(chance) + offset), prepend=0))
    return kept, 1 / chance[kept]


def work_back(graph: Graph, guess: Callable[[Floats], Floats], floor: Floats | None = None) -> Floats:
    """The value of the first belief in each lane, by backward induction.

    `guess` turns traits into values by [belief, lane] for beliefs that were not opened. `floor`, by lane,
    is a payoff for which the learner may retire at any time.
    """
    later = np.zeros((0, 1))
    for layer in reversed(graph.layers):
        is_unsure = np.ones(len(layer.traits), np.bool_)
        sampled = bool((layer.boost > 1).any())
        is_unsure[layer.opened] = sampled
        unsure = np.flatnonzero(is_unsure)
        guesses = guess(layer.traits.take(unsure, axis=0))
        values = np.empty((len(is_unsure), guesses.shape[1]))
        values[unsure] = guesses
        back_up(
            values, layer.opened, layer.gains, layer.weights, layer.children, later, np.empty(values.shape[1])
        )
        if sampled:
            values[layer.opened] += (values - guesses)[layer.opened] * (layer.boost[:, None] - 1)
        later = values if floor is None else np.maximum(values, floor, out=values)
    root: Floats = later[0]
    return root
