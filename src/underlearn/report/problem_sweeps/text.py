"""A sweep of a problem as tables and sentences."""

from itertools import groupby

import numpy as np

from underlearn.automata.diagram import name_payoffs
from underlearn.automata.rules import rule_of
from underlearn.base.numbers import counted, listed, number
from underlearn.report.automata.terms import class_text, value_text
from underlearn.report.terminal import TextTable
from underlearn.studies.sweep.grid import value_text as key_text
from underlearn.studies.sweep.regions import ProblemSweep

MAX_PRINTED_POINTS, MAX_RULES, MAX_CHANGES = 60, 40, 8
_LETTERS = "xyz"


def blocks(swept: ProblemSweep) -> list[str | TextTable]:
    """What the command prints."""
    points = [points_table(swept)] if len(swept.points) <= MAX_PRINTED_POINTS else []
    return [*points, rules_table(swept), *findings(swept)]


def outline(swept: ProblemSweep) -> str:
    states = swept.search.get("states")
    size = f" with at most {counted(states, 'state')}" if states else ""
    return f"{counted(len(swept.points), 'point')}: the best {class_text(swept.automaton_class)}{size}"


def is_priced(swept: ProblemSweep) -> bool:
    return bool((swept.array("net_value") != swept.array("value")).any())


def varied_payoffs(swept: ProblemSweep) -> dict[int, str]:
    """A letter for each payoff that differs between points, by its position."""
    vary = swept.grid.vary
    ends = [
        {key: end(values) for key, values in vary.items() if key.startswith("payoffs")} for end in (min, max)
    ]
    lowest, highest = (swept.problem.with_changes(end).payoffs for end in ends)
    moved = np.flatnonzero(np.not_equal(lowest, highest)).tolist()
    return {
        at: _LETTERS[count] if len(moved) <= len(_LETTERS) else f"x{at}" for count, at in enumerate(moved)
    }


def first_points(swept: ProblemSweep) -> dict[int, int]:
    """For each rule, the first point that has it."""
    rules, firsts = np.unique(swept.array("rule"), return_index=True)
    return dict(zip(rules.tolist(), firsts.tolist(), strict=True))


def rule_texts(swept: ProblemSweep) -> dict[int, str]:
    """The first few rules by the moves that leave each state: "A: 0, x? → B; B: 0 → A". A ? marks chance."""
    letters, texts = varied_payoffs(swept), {}
    for rule, point in list(first_points(swept).items())[:MAX_RULES]:
        problem, automaton = swept.problem_at(point), swept.automaton_at(point)
        seen = [
            letters.get(at, name) for at, name in enumerate(problem.signals or name_payoffs(problem.payoffs))
        ]
        moves, names, parts = rule_of(problem, automaton), automaton.state_names, []
        rows = [move[:3] for move in moves]
        leaving = sorted((move for move in moves if move[0] != move[3]), key=lambda move: (move[0], move[3]))
        for state, own in groupby(leaving, lambda move: move[0]):
            mixed, arrows = len(automaton.mixes[state]) > 1, []
            for target, causes in groupby(own, lambda move: move[3]):
                after = (
                    f"{problem.arm_names[arm]} " * mixed
                    + seen[payoff]
                    + "?" * (rows.count((state, arm, payoff)) > 1)
                    for _, arm, payoff, _ in causes
                )
                arrows.append(f"{', '.join(after)} → {names[target]}")
            parts.append(f"{names[state]}: {' and '.join(arrows)}")
        texts[rule] = "; ".join(parts) or f"always {names[0]}"
    return texts


def rules_table(swept: ProblemSweep) -> TextTable:
    counts, firsts, texts = np.bincount(swept.array("rule").ravel()), first_points(swept), rule_texts(swept)
    rows = [
        [
            str(rule),
            text,
            *(str(swept.points[firsts[rule]][key]) for key in ("states_used", "arrows")),
            f"{counts[rule]:,}",
        ]
        for rule, text in texts.items()
    ]
    note = "A rule starts in its first state, and stays where no move is listed. A ? marks a random move."
    note += "".join(f" {letter} is payoffs[{at}]." for at, letter in varied_payoffs(swept).items())
    if len(firsts) > len(rows):
        note += f" These are the first {len(rows)} of {len(firsts):,} rules."
    return TextTable("Rules", ["Rule", "Moves", "States", "Arrows", "Points"], rows, note, text_columns=2)


def points_table(swept: ProblemSweep, most: int = MAX_PRINTED_POINTS) -> TextTable:
    numbers = {"Value": "value", "Loss": "loss"} | ({"Less cost": "net_value"} if is_priced(swept) else {})
    rows = [
        [
            *map(key_text, swept.grid.values(at).values()),
            "optimal" if point["optimal"] else "best found",
            str(point["rule"]),
            *(value_text(swept.problem, point[key]) for key in numbers.values()),
        ]
        for at, point in enumerate(swept.points[:most])
    ]
    note = "The loss is against perfect memory."
    if len(swept.points) > most:
        note += f" These are the first {most:,} points. The folder's tables have them all."
    headers = [*swept.grid.vary, "Status", "Rule", *numbers]
    return TextTable(outline(swept), headers, rows, note, text_columns=len(swept.grid.vary) + 1)


def findings(swept: ProblemSweep) -> list[str]:
    """The result in plain sentences."""
    total, kind = len(swept.points), class_text(swept.automaton_class, "automata")
    if unproved := total - int(swept.array("optimal").sum()):
        verdict = (
            f"At {unproved:,} of {counted(total, 'point')}, the automaton is only the best found among "
            f"{kind}: another might do better by up to {number(swept.array('gap').max(), 2)}. "
            "--certify SECONDS works on each bound."
        )
    else:
        verdict = f"At every point, a numerical bound shows that the automaton is the best among {kind}."
    worst = int(swept.array("loss").argmax())
    where = listed([f"{key} = {key_text(value)}" for key, value in swept.grid.values(worst).items()])
    loss = value_text(swept.problem, swept.points[worst]["loss"])
    sentences = [
        verdict,
        *_changes(swept),
        f"The loss against perfect memory is greatest, {loss}, at {where}.",
    ]
    if wider := int(np.isfinite(swept.array("random_arms_value")).sum()):
        sentences.append(
            f"At {counted(wider, 'point')}, states that pick arms at random earn more. Add --random-arms."
        )
    if total > MAX_PRINTED_POINTS:
        sentences.append(
            f"--json and --out give all {total:,} points, and --out draws where each rule is best."
        )
    return sentences


def _changes(swept: ProblemSweep) -> list[str]:
    if len(swept.grid.vary) > 1:
        return []
    ((key, values),) = swept.grid.vary.items()
    order = np.argsort(values, kind="stable")
    changes = np.flatnonzero(np.diff(swept.array("rule")[order]))
    if not len(changes):
        return ["One rule is best throughout."]
    places = [
        f"between {key_text(values[order[at]])} and {key_text(values[order[at + 1]])}" for at in changes
    ]
    if len(places) > MAX_CHANGES:
        return [f"Along {key}, the rule changes {len(places):,} times."]
    return [f"Along {key}, the rule changes {listed(places)}."]
