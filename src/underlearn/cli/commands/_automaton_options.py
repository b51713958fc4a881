"""What `automaton` and `sweep` share: which automata are searched."""

from typing import Annotated

import typer

Deterministic = Annotated[bool, typer.Option("--deterministic", help="Allow an automaton no random moves.")]
RandomArms = Annotated[
    bool, typer.Option("--random-arms", help="Let each state of an automaton pick its arm at random.")
]
ArrowCost = Annotated[
    float | None,
    typer.Option(metavar="C", help="The cost of each arrow from a state to one that can follow it."),
]
Tolerance = Annotated[
    float | None,
    typer.Option(
        help="The gap to an automaton's bound that counts as optimal. Default: 1e-6 of the payoffs' range."
    ),
]
