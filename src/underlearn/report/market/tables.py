"""A simulation's comparison tables, for the terminal and the report alike."""

from collections.abc import Sequence
from itertools import product

from underlearn.base.numbers import UNDEFINED, counted, number, percent, with_error
from underlearn.market.estimates import Estimate
from underlearn.market.measures import FEWEST_ORACLE_HIRES, RISKS, TITLES, defined_measures
from underlearn.market.results import Result
from underlearn.report.market.terms import NOTABLE, cost_measures
from underlearn.report.terminal import TextTable

TOO_RARE = "too rare to assess"


def costs_table(result: Result) -> TextTable:
    """Regret and bills, and the output in cohorts or where groups respond."""
    return _means_table(result, "Costs", cost_measures(result.scenario))


def disparities_table(result: Result) -> TextTable:
    """The two measures of disparity between groups."""
    return _means_table(result, "Disparities", ["demographic_disparity", "equalized_odds_disparity"])


def _means_table(result: Result, title: str, measures: Sequence[str]) -> TextTable:
    scenario = result.scenario
    shown = [measure for measure in measures if measure in defined_measures(scenario)]
    rows = [
        [name, *(_with_error(result.estimate(name, measure)) for measure in shown)]
        for name in scenario.mechanisms
    ]
    note = "Means at the last round, ± one standard error." if scenario.runs > 1 else ""
    if any(UNDEFINED in row[1:] for row in rows):
        note += f" {UNDEFINED}: not defined for this mechanism."
    return TextTable(title, ["Mechanism", *(TITLES[measure] for measure in shown)], rows, note.strip())


def _with_error(estimate: Estimate | None) -> str:
    return with_error(estimate.mean, estimate.se) if estimate else UNDEFINED


def groups_table(result: Result) -> TextTable:
    """Each group's hires and risks under each mechanism."""
    scenario, rows, left_out = result.scenario, [], []
    risks, counts = ("under_hired", "never_hired"), ("hires", "oracle_hires")
    for group in scenario.groups:
        for index, name in enumerate(scenario.mechanisms):
            hires = (number(result.values(name, count, group).mean()) for count in counts)
            under, never = (result.estimate(name, risk, group) for risk in risks)
            rows.append(["" if index else group, name, _risk(under), _risk(never), *hires])
        if under and under.runs < scenario.runs:
            left_out.append(f"{counted(scenario.runs - under.runs, 'run')} for {group}")
    note = "Shares of runs with exact 95% intervals, and mean hires."
    if left_out:
        note += (
            f" Under-hiring leaves out runs where the oracle made under {FEWEST_ORACLE_HIRES} hires: "
            f"{', '.join(left_out)}."
        )
    headers = ["Group", "Mechanism", *(TITLES[name] for name in (*risks, *counts))]
    return TextTable("Groups", headers, rows, note, text_columns=2)


def is_dropped_later(result: Result, name: str, group: str) -> bool:
    """Whether the group is often dropped in runs that `never_hired` misses."""
    dropped, never = (result.values(name, risk, group).mean() for risk in ("dropped", "never_hired"))
    return len(result.scenario.groups) > 1 and bool(dropped - never >= NOTABLE)


def any_dropped_later(result: Result) -> bool:
    scenario = result.scenario
    return any(is_dropped_later(result, *pair) for pair in product(scenario.mechanisms, scenario.groups))


def dropping_tables(result: Result) -> list[TextTable]:
    """Whether each group is still hired late on. There is no table with one group, or in an old folder."""
    scenario, rows = result.scenario, []
    for group in scenario.groups:
        for index, name in enumerate(scenario.mechanisms):
            dropped, last = (result.estimate(name, measure, group) for measure in ("dropped", "last_hire"))
            if dropped and last:
                rows.append(["" if index else group, name, _risk(dropped), number(last.mean)])
    note = f"Dropped: no hire after round {scenario.rounds // 2:,}. "
    note += "Last hire: its mean round."
    headers = ["Group", "Mechanism", TITLES["dropped"], TITLES["last_hire"]]
    return [TextTable("Late hiring", headers, rows, note, 2)] if rows and len(scenario.groups) > 1 else []


def _risk(risk: Estimate | None) -> str:
    if risk is None:
        return TOO_RARE
    return f"{percent(risk.mean)} ({percent(risk.low)[:-1]}–{percent(risk.high)[:-1]})"


def differences_tables(result: Result) -> list[TextTable]:
    """Every other mechanism less the first, paired run by run. There is no table with one mechanism."""
    baseline, *others = result.scenario.mechanisms
    if not others:
        return []
    rows, loss = [], "output" if result.scenario.responds else "regret"
    measures = [loss, *["under_hired"] * (len(result.scenario.groups) > 1)]
    for name in others:
        wanted = [row for one in measures for row in result.difference(name, measure=one).to_dict("records")]
        for index, change in enumerate(wanted):
            is_risk = change["measure"] in RISKS
            what = f"Under-hired: {change['group']}" if is_risk else TITLES[loss]
            mean, low, high = (_signed(change[key], is_risk) for key in ("mean", "low", "high"))
            interval = UNDEFINED if low == UNDEFINED else f"{low} to {high}"
            rows.append(
                ["" if index else name, what, *((mean, interval) if change["runs"] else (TOO_RARE, ""))]
            )
    headers = ["Mechanism", "Measure", "Change", "95% interval"]
    same = "has the same luck" if result.scenario.responds else "meets the same candidates"
    note = f"Paired: every mechanism {same}. Risks change in percentage points."
    return [TextTable(f"Change from {baseline}", headers, rows, note, text_columns=2)]


def _signed(value: float, is_share: bool) -> str:
    return ("+" if value > 0 else "") + (percent(value)[:-1] if is_share else number(value))
