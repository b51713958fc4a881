"""The beliefs that a learner with perfect memory can reach, one layer for each round."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from underlearn.automata.bandit import TIED_MEANS, Bandit
from underlearn.automata.kernel.backup import back_up
from underlearn.automata.probabilities import Floats, Indices, sum_by

# Two beliefs are one if two fixed random projections of them agree to this many parts.
KEY_RESOLUTION = 2.0**40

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
        opened, boost = np.zeros(1, np.int64), np.ones(1)
        layers, work, crowded = [], 0.0, False
        while len(opened):
            traits = seen[opened]
            played, eagerness = self._choices(traits)
            joint = _expect(beliefs, played, by_arm, columns, self.myopic)
            chances = joint[..., -1]
            after = joint / np.maximum(chances, 1e-300)[..., None]
            keys = _keys(after)
            # An arm that teaches nothing leaves the same choice, so it is played for ever or not at all.
            teaches = ((keys != _keys(traits)[:, None, None]) & (chances > 0)).any(axis=2)
            weights = bandit.discount * chances * teaches[..., None]
            gains = np.take_along_axis(traits, played, 1) * (1 - bandit.discount * teaches)
            live = np.flatnonzero(weights)
            _, first, child = np.unique(keys.ravel()[live], return_index=True, return_inverse=True)
            children = np.zeros(weights.shape, np.int64)
            children.ravel()[live] = child
            layers.append(Layer(seen[:, :-3], opened, boost, gains, weights, children))
            work += WORK_PER_LAYER + len(opened) * self.node_cost()

            eagerness = eagerness * teaches
            share = mass[:, None] * eagerness / np.maximum(eagerness.sum(axis=1, keepdims=True), 1e-300)
            mass = sum_by(child, (share[..., None] * weights).ravel()[live])
            node, choice, payoff = np.unravel_index(live[first], weights.shape)
            seen = after[node, choice, payoff]
            stakes = mass * self.doubt(seen[:, :-3])
            opened = np.flatnonzero(stakes > (negligible if work < budget else np.inf))
            crowded |= len(opened) > width
            kept, boost = _narrow(stakes[opened], width, random.random() if sample else None)
            opened = opened[kept]
            mass = mass[opened] * boost
            node, choice, payoff = node[opened], choice[opened], payoff[opened]
            beliefs = beliefs[node] * by_arm[played[node, choice], payoff]
            beliefs /= beliefs.sum(axis=1, keepdims=True)
            beliefs[beliefs < 1e-200] = 0  # subnormal numbers are slow
        closed = np.zeros((0, 1, 1))
        layers.append(Layer(seen[:, :-3], opened, boost, closed[:, 0], closed, closed.astype(np.int64)))
        return Graph(layers, work, crowded)

    def _choices(self, traits: Floats) -> tuple[Indices, Floats]:
        """The arms open to each belief, and a guess at how likely the learner is to play each."""
        means = traits[:, : self.bandit.arm_count]
        shortfall = means.max(axis=1, keepdims=True) - means
        if self.myopic:
            return (shortfall <= TIED_MEANS).argmax(axis=1)[:, None], np.ones((len(means), 1))
        # No experiment is worth more than learning which world is the true one.
        discount = self.bandit.discount
        worth = discount / (1 - discount) * self.doubt(traits[:, :-3])[:, None] + 1e-300
        return np.broadcast_to(np.arange(means.shape[1]), means.shape), (
            1 - np.minimum(shortfall, worth) / worth
        ) ** 4


def _expect(beliefs: Floats, played: Indices, by_arm: Floats, columns: Floats, myopic: bool) -> Floats:
    """Σ_w belief_w·p_w[arm,y]·columns_w by [belief, choice, payoff, column]."""
    joint = np.empty((*played.shape, by_arm.shape[1], columns.shape[1]))
    for arm, chances in enumerate(by_arm):
        rows, choice = (np.flatnonzero(played == arm), 0) if myopic else (slice(None), arm)
        chosen = beliefs[rows]
        for payoff, chance in enumerate(chances if len(chosen) else ()):
            if len(chosen) < columns.shape[1]:
                joint[rows, choice, payoff] = (chosen * chance) @ columns
            else:
                joint[rows, choice, payoff] = chosen @ (chance[:, None] * columns)
    return joint


def _keys(columns: Floats) -> Indices:
    projections = (columns[..., -3:-1] * KEY_RESOLUTION).astype(np.int64)
    return projections[..., 0] * 0x2545F4914F6CDD1D + projections[..., 1]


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
        unsure = np.ones(len(layer.traits), np.bool_)
        sampled = bool((layer.boost > 1).any())
        unsure[layer.opened] = sampled
        guesses = guess(layer.traits[unsure])
        values = np.empty((len(unsure), guesses.shape[1]))
        values[unsure] = guesses
        back_up(
            values, layer.opened, layer.gains, layer.weights, layer.children, later, np.empty(values.shape[1])
        )
        if sampled:
            values[layer.opened] += (values - guesses)[layer.opened] * (layer.boost[:, None] - 1)
        later = values if floor is None else np.maximum(values, floor, out=values)
    root: Floats = later[0]
    return root
