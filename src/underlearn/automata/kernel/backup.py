"""One step of dynamic programming over beliefs."""

from underlearn.automata.kernel.chain import add_scaled, fill
from underlearn.automata.kernel.compiler import kernel
from underlearn.automata.probabilities import Floats, Indices


@kernel
def back_up(
    values: Floats,
    nodes: Indices,
    gains: Floats,
    weights: Floats,
    children: Indices,
    later: Floats,
    scratch: Floats,
) -> None:
    """values[nodes[n]] = max over choices a of gains[n,a] + Σ_y weights[n,a,y]·later[children[n,a,y]]."""
    _, choices, payoffs = weights.shape
    for n in range(len(nodes)):
        value = values[nodes[n]]
        for a in range(choices):
            fill(scratch, gains[n, a])
            for y in range(payoffs):
                if weights[n, a, y] > 0:
                    add_scaled(scratch, weights[n, a, y], later[children[n, a, y]])
            for lane in range(len(value)):
                value[lane] = scratch[lane] if a == 0 else max(value[lane], scratch[lane])
