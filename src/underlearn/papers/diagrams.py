"""An automaton's diagram as a table with a row per arrow, and back."""

import pandas as pd

from underlearn.automata.diagram import Arrow, Diagram, State


def diagram_table(diagram: Diagram) -> pd.DataFrame:
    states = diagram.states
    rows = [
        (*states[source], states[target].name, label, sure) for source, target, label, sure in diagram.arrows
    ]
    return pd.DataFrame(rows, columns=["state", "arm", "start", "next_state", "after_payoffs", "sure"])


def table_diagram(table: pd.DataFrame) -> Diagram:
    """Every state has an arrow that leaves it, so the rows name them all."""
    rows = table.to_numpy().tolist()
    states = tuple(dict.fromkeys(State(*row[:3]) for row in rows))
    places = {state.name: place for place, state in enumerate(states)}
    return Diagram(states, tuple(Arrow(places[row[0]], places[row[3]], *row[4:]) for row in rows))
