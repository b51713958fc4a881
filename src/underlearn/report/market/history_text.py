"""One history in words and tables: a run of a simulation, or a replay."""

import pandas as pd

from underlearn.base.numbers import counted, number
from underlearn.market.decisions import Decisions, Trace
from underlearn.market.measures import FEWEST_ORACLE_HIRES, TITLES, TOTALS
from underlearn.report.market.terms import NEVER_ADDED, OWN_ORACLES, market_outline, mechanism_with_rule
from underlearn.report.terminal import TextTable

_GROUPS_TOLD = 3


def rounds_of(history: Decisions, mechanism: str) -> pd.DataFrame:
    """One mechanism's rows of `history.rounds`."""
    return history.rounds[history.rounds["mechanism"] == mechanism]


def history_blocks(history: Decisions) -> list[str | TextTable]:
    """What the terminal shows."""
    heading = f"{history_title(history)}: {history_outline(history)}."
    tables = [totals_table(history), hires_table(history), decisions_table(history, 15)]
    return [heading, *history_findings(history), *(table for table in tables if table.rows)]


def history_title(history: Decisions) -> str:
    return f"Run {history.run}, round by round" if isinstance(history, Trace) else "Replay of given rounds"


def history_outline(history: Decisions) -> str:
    return f"{counted(int(history.rounds['round'].max()), 'round')}; {market_outline(history.scenario)}"


def history_findings(history: Decisions) -> list[str]:
    """A paragraph for each mechanism: how near it came to the oracle, and how any group was shut out."""
    paragraphs = [_story(history, name) for name in history.scenario.mechanisms]
    pays = any(mechanism.pays for mechanism in history.scenario.mechanisms.values())
    if history.scenario.market.finalists and (history.summary()["regret"] < 0).any():
        paragraphs.append(
            "Regret can be negative in two stages, since the oracle shortlists before the interviews."
        )
    return [
        *paragraphs,
        *[OWN_ORACLES] * history.scenario.responds,
        "This is one history: it shows what can happen, not how often." + f" {NEVER_ADDED}" * pays,
    ]


def hires_of(history: Decisions, mechanism: str) -> pd.DataFrame:
    """One mechanism's rows of `history.hires()`."""
    hires = history.hires()
    return hires[hires["mechanism"] == mechanism]


def _story(history: Decisions, name: str) -> str:
    free, ideal = (
        hires[~hires["initial"]] for hires in (hires_of(history, name), history.oracle_hires(name))
    )
    opening = f"Under {mechanism_with_rule(history.scenario, name)},"
    if free.empty and ideal.empty:
        return f"{opening} firms made no hire of their own choosing."
    agreed, regret = len(free.merge(ideal, on=["round", "position"])), rounds_of(history, name)["regret"]
    sentences = [
        f"{opening} firms hired the same candidate as an oracle that knows the truth in {agreed:,} of "
        f"{counted(len(free), 'free choice')}, for a regret of {number(regret.iloc[-1])}."
    ]
    if history.scenario.in_cohorts:
        sentences = [
            f"{opening} firms made {counted(len(free), 'hire')} after the initial rounds. An oracle that "
            f"knows the truth made {len(ideal):,}, and they had {agreed:,} in common. "
            f"Regret was {number(regret.iloc[-1])}."
        ]
    elif len(ideal) != len(free):
        sentences.append(f"The oracle made {counted(len(ideal), 'hire')}.")
    if history.scenario.market.count_initial:
        sentences.append("The regret includes that of the initial hires.")
    if history.scenario.responds:
        sentences.append(f"Output came to {number(rounds_of(history, name)['output'].iloc[-1])}.")
    hires, deserved = free["group"].value_counts(), ideal["group"].value_counts()
    neglected = [
        str(group)
        for group, count in deserved.items()
        if count >= FEWEST_ORACLE_HIRES and 2 * hires[str(group)] < count
    ]
    for group in neglected[:_GROUPS_TOLD]:
        fate = "under-hired" if hires[group] else "locked out"
        sentences.append(
            f"The group {group} was {fate}, with {counted(int(hires[group]), 'hire')} after the initial "
            f"rounds against the oracle's {deserved[group]:,}. {_how(history, name, group, ideal)}"
        )
    if len(neglected) > _GROUPS_TOLD:
        sentences.append(f"Under-hiring also befell {counted(len(neglected) - _GROUPS_TOLD, 'other group')}.")
    return " ".join(sentences)


def _how(history: Decisions, name: str, group: str, ideal: pd.DataFrame) -> str:
    """The outcomes that firms saw from a group, and what they then predicted for it."""
    hired = hires_of(history, name)
    hired = hired[hired["group"] == group]
    last = 0 if hired.empty else int(hired["round"].iloc[-1])
    record = "It was never hired at all."
    shown, foreseen = ("success rate", "chance") if history.scenario.binary else ("mean skill", "skill")
    if last:
        record = (
            f"Its {counted(len(hired), 'hire')}, the last in round {last:,}, showed a {shown} of "
            f"{number(hired['skill'].mean())} where {number(hired['expected'].mean())} was to be expected."
        )
    traits = history.scenario.groups[group]
    if last and traits.rating_bias:
        record += f" Each outcome was recorded with a bias of {traits.rating_bias:+g}."
    if traits.taste:
        record += f" Firms add a taste of {traits.taste:+g} to what they predict for it."
    everyone = history.candidates
    missed = everyone[(everyone["mechanism"] == name) & (everyone["group"] == group)].merge(
        ideal[["round", "position"]]
    )
    predicted, truth = missed.loc[~missed["hired"], ["predicted", "expected"]].mean()
    return (
        f"{record} Where firms passed over the oracle's choice from this group, they predicted a "
        f"{foreseen} of {number(predicted)} on average, and the truth was {number(truth)}."
    )


def totals_table(history: Decisions) -> TextTable:
    """Each mechanism's regrets and bills."""
    summary = history.summary()
    totals = [
        total
        for total in TOTALS
        if summary[total].notna().any()
        and (total != "output" or history.scenario.in_cohorts or history.scenario.responds)
    ]
    rows = [
        [str(row["mechanism"]), *(number(row[total]) for total in totals)]
        for row in summary.to_dict("records")
    ]
    return TextTable("Costs", ["Mechanism", *(TITLES[total] for total in totals)], rows)


def hires_table(history: Decisions) -> TextTable:
    """Each group's hires by each mechanism and by the oracle."""
    names = list(history.scenario.mechanisms)
    choices = [*(hires_of(history, name) for name in names), history.oracle_hires()]
    counts = [hires["group"].value_counts() for hires in choices]
    rows = [[group, *(f"{count[group]:,}" for count in counts)] for group in history.scenario.groups]
    return TextTable("Hires", ["Group", *names, _oracle_title(history)], rows)


def decisions_table(history: Decisions, limit: int) -> TextTable:
    """Who was hired in each of the first `limit` rounds in which firms chose."""
    names = list(history.scenario.mechanisms)
    rounds = rounds_of(history, names[0])
    free = rounds.loc[~rounds["initial"], "round"]
    choices = [*(hires_of(history, name) for name in names), history.oracle_hires()]
    in_cohorts = history.scenario.in_cohorts
    rows = [
        [f"{round_:,}", *(_who(hires[hires["round"] == round_], in_cohorts) for hires in choices)]
        for round_ in free[:limit]
    ]
    cells = (
        f"The hires from each group: {' + '.join(history.scenario.groups)}"
        if in_cohorts
        else "The hire's group and position in the round, from 0"
    )
    note = f"{cells}. Initial hires are not listed."
    if not isinstance(history, Trace):
        note += " Rounds count from 1, in the order of the table's numbers."
    if len(free) > limit:
        note += f" The first {limit} of {len(free):,} rounds; a result folder's tables hold all."
    return TextTable("Decisions", ["Round", *names, _oracle_title(history)], rows, note)


def _who(hires: pd.DataFrame, in_cohorts: bool) -> str:
    if in_cohorts:
        return " + ".join(f"{count:,}" for count in hires["group"].value_counts(sort=False))
    parts = [f"{group} #{position}" for group, position in hires[["group", "position"]].to_numpy()]
    return ", ".join(parts) or "nobody"


def _oracle_title(history: Decisions) -> str:
    return f"Oracle of {next(iter(history.scenario.mechanisms))}" if history.scenario.responds else "Oracle"
