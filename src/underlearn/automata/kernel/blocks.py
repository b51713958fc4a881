"""Worlds as the kernels read them: one in each SIMD lane."""

import numpy as np

from underlearn.automata.kernel.views import Floats2, Floats3, Floats4
from underlearn.automata.probabilities import Floats
from underlearn.base.structs import Struct

# A block of this many worlds keeps a 16-state chain within the second-level cache.
BLOCK_LANES = 128


class Blocks(Struct):
    """Worlds of prior 0 pad the last block."""

    prior: Floats2  # [block, lane]
    chances: Floats4  # [block, arm, payoff, lane]
    means: Floats3  # [block, arm, lane]
    discount: float


def new_blocks(
    prior: Floats, chances: Floats, means: Floats, discount: float, most_lanes: int = BLOCK_LANES
) -> Blocks:
    """Arrays by world, in equal blocks of about `most_lanes` at most."""
    worlds = len(prior)
    count = -(-worlds // most_lanes)
    lanes = -(-worlds // count)
    if lanes > 4:
        lanes += -lanes % 8  # whole vectors are faster than a scalar remainder
    order = np.arange(count * lanes).reshape(count, lanes)
    prior = np.where(order < worlds, prior[order % worlds], 0.0)
    chances, means = (
        np.ascontiguousarray(np.moveaxis(table[order % worlds], 1, -1)) for table in (chances, means)
    )
    return Blocks(prior=prior, chances=chances, means=means, discount=discount)
