"""A simulation's comparison tables, for the terminal and the report alike."""

from collections.abc import Sequence

from underlearn.base.numbers import UNDEFINED, counted, number, percent, with_error
from underlearn.market.estimates import Estimate
from underlearn.market.measures import FEWEST_ORACLE_HIRES, RISKS, TITLES, defined_measures
from underlearn.market.results import Result
from underlearn.report.market.terms import cost_measures
from underlearn.report.terminal import TextTable

TOO_RARE = "too rare to assess"


def costs_table(result: Result) -> TextTable:
    """Regret and bills, and in cohorts the output."""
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


def _risk(risk: Estimate | None) -> str:
    if risk is None:
        return TOO_RARE
    return f"{percent(risk.mean)} ({percent(risk.low)[:-1]}–{percent(risk.high)[:-1]})"


def differences_tables(result: Result) -> list[TextTable]:
    """Every other mechanism less the first, paired run by run. There is no table with one mechanism."""
    baseline, *others = result.scenario.mechanisms
    if not others:
        return []
    groups = list(result.scenario.groups) if len(result.scenario.groups) > 1 else []
    rows = []
    for name in others:
        changes = result.difference(name).to_dict("records")
        wanted = [change for change in changes if change["measure"] == "regret"]
        wanted += [
            change for change in changes if change["measure"] == "under_hired" and change["group"] in groups
        ]
        for index, change in enumerate(wanted):
            is_risk = change["measure"] in RISKS
            what = f"Under-hired: {change['group']}" if is_risk else TITLES["regret"]
            mean, low, high = (_signed(change[key], is_risk) for key in ("mean", "low", "high"))
            interval = UNDEFINED if low == UNDEFINED else f"{low} to {high}"
            rows.append(
                ["" if index else name, what, *((mean, interval) if change["runs"] else (TOO_RARE, ""))]
            )
    headers = ["Mechanism", "Measure", "Change", "95% interval"]
    note = "Paired: every mechanism meets the same candidates. Risks change in percentage points."
    return [TextTable(f"Change from {baseline}", headers, rows, note, text_columns=2)]


def _signed(value: float, is_share: bool) -> str:
    return ("+" if value > 0 else "") + (percent(value)[:-1] if is_share else number(value))
