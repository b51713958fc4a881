"""A simulation at a glance: risks, regret and bills side by side, above the report's words and tables."""

import numpy as np

from underlearn import Result
from underlearn.explorer.charts import Chart, Line, Pen, line_chart, pen
from underlearn.explorer.markup import render
from underlearn.market.measures import MEASURES, defined_measures
from underlearn.report.market.findings import findings, run_to_inspect
from underlearn.report.market.panels import Selection
from underlearn.report.market.tables import TOO_RARE, costs_table, differences_tables, groups_table
from underlearn.report.market.terms import simulation_outline

_SIZE = (300, 220)
_GROUPS_DRAWN = 2
# The axis changes seldom, so that a bar's length can be followed as a slider moves.
_RISK_AXES = (0.1, 0.25, 0.5, 1.0)


def draw_comparison(result: Result) -> str:
    scenario, shown = result.scenario, Selection(result.scenario)
    pens = [pen(name, index) for index, name in enumerate(shown.mechanisms)]
    paying = [one for one in pens if scenario.mechanisms[one.name].pays]
    bill = scenario.bill
    risks = {
        group: [(one, result.estimate(one.name, "under_hired", group)) for one in pens]
        for group in sorted(scenario.groups, key=lambda name: scenario.groups[name].candidates)
    }
    highest = {group: max((risk.mean for _, risk in row if risk), default=0) for group, row in risks.items()}
    ranked = sorted(risks, key=lambda group: -highest[group])[:_GROUPS_DRAWN]
    drawn = {group: risks[group] for group in ranked if highest[group] or group == ranked[0]}
    return render(
        "comparison.html",
        outline=simulation_outline(scenario),
        pens=pens,
        risks=drawn,
        risk_axis=next(top for top in _RISK_AXES if top >= highest[ranked[0]]),
        too_rare=TOO_RARE,
        # Where groups respond, each mechanism has its own oracle, and only output compares them.
        loss=_gains(result, pens) if scenario.responds else _curves(result, "regret", pens),
        loss_caption=f"Output, less that of {pens[0].name}."
        if scenario.responds
        else MEASURES["regret"].definition,
        bill=_curves(result, bill, paying) if paying else None,
        findings=findings(result),
        inspect=run_to_inspect(result),
        tables=[groups_table(result), costs_table(result), *differences_tables(result)],
        terms={name: MEASURES[name] for name in defined_measures(scenario)},
        bill_measure=bill,
        omissions=shown.omissions(),
    )


def _lines(result: Result, measure: str, pens: list[Pen]) -> list[Line]:
    curves = result.curves(measure)
    names, rounds, means = (curves[column].to_numpy() for column in ("mechanism", "round", "mean"))
    return [Line(one, rounds[names == one.name], means[names == one.name]) for one in pens]


def _curves(result: Result, measure: str, pens: list[Pen]) -> Chart:
    return line_chart(f"{MEASURES[measure].title} so far", _lines(result, measure, pens), _SIZE)


def _gains(result: Result, pens: list[Pen]) -> Chart:
    """The outputs themselves are too large for a gap to show."""
    lines = _lines(result, "output", pens)
    gains = [line._replace(values=np.subtract(line.values, lines[0].values)) for line in lines]
    return line_chart("Output gained so far", gains, _SIZE)
