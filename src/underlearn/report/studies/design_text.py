"""A design in words and tables."""

import math
from collections.abc import Sequence

from underlearn.base.numbers import UNDEFINED, counted, listed, number, percent, with_error
from underlearn.market.measures import FEWEST_ORACLE_HIRES, TITLES
from underlearn.report.market.terms import NEVER_ADDED, market_outline
from underlearn.report.terminal import TextTable, one_of
from underlearn.studies.design.recommendation import Design, Option, describe
from underlearn.studies.design.settings import POOLING


def design_blocks(design: Design) -> list[str | TextTable]:
    """What the terminal shows."""
    return [
        f"{design_outline(design)}.",
        families_table(design),
        frontier_table(design),
        *design_findings(design),
    ]


def design_outline(design: Design) -> str:
    scenario = design.scenario
    size = f"{counted(len(design.search), 'setting')} tried in {counted(design.runs, 'run')}"
    return f"{size} of {counted(scenario.rounds, 'round')}; {market_outline(scenario)}; seed {scenario.seed}"


def bill_title(design: Design) -> str:
    return TITLES[f"{design.goal.bill}_subsidy"]


def efficiency(design: Design, option: Option) -> tuple[str, float, float]:
    """What compares mechanisms beside risk and bill: its title, and the option's mean and standard error."""
    if design.goal.by_output(design.scenario):
        return "Gain in output", 0.0 - option.excess_regret.mean, option.excess_regret.se
    return "Regret", option.regret.mean, option.regret.se


def _named(option: Option) -> str:
    settings = describe(option.mechanism)
    return f"{option.family} ({settings})" if settings else option.family


def _risk_clause(design: Design, option: Option) -> str:
    group, risk = max(option.risks.items(), key=lambda item: item[1].high)
    return (
        f"{group} is {TITLES[design.goal.risk].lower()} in {percent(risk.mean)} of "
        f"{counted(risk.runs, 'fresh run')} (upper limit {percent(risk.high)})"
    )


def _outcome(design: Design, option: Option) -> str:
    costs = f"regret is {number(option.regret.mean)}"
    if design.goal.by_output(design.scenario) and option.output:
        gain = f"output gains {number(-option.excess_regret.mean)}"
        costs = f"output is {number(option.output.mean)}" if option == design.baseline else gain
    costs += (
        f" and the {bill_title(design).lower()} is {number(option.bill.mean)}" if option.bill.mean else ""
    )
    return f"{_risk_clause(design, option)}; {costs}" if option.risks else costs


def design_findings(design: Design) -> list[str]:
    """The verdict first, then what supports it and what it leaves out."""
    goal, best, baseline = design.goal, design.best, design.baseline
    worse = "less output" if goal.by_output(design.scenario) else "more regret"
    superlative = "cheapest" if goal.aim == "bill" else "most productive"
    limit = {None: f", with no {worse} than laissez-faire's", math.inf: ""}.get(
        goal.max_regret, f", with regret of at most {number(goal.max_regret)}"
    )
    who = "every group that can be assessed" if design.too_rare else "every group"
    target = f"a risk of at most {100 * goal.max_risk:.4g}% for {who}{limit}"
    unaided = f"With no intervention, {_outcome(design, baseline)}."
    if design.verdict == "cannot assess":
        paragraphs = ["No group can be assessed. Use more rounds, or --risk never_hired."]
    elif design.verdict == "do nothing":
        paragraphs = [f"Do nothing: the market already meets the target, {target}.", unaided]
    elif best:
        needless = f" That meets the target too, but with {worse}." if baseline.confirmed else ""
        paragraphs = [
            f"Use {_named(best)}. It is the {superlative} mechanism found that meets the target, {target}.",
            f"With it, {_outcome(design, best)}. {unaided}{needless}",
        ]
    else:
        paragraphs = [f"Nothing that was tried meets this target, {target}.", *_near_miss(design)]
    if design.too_rare:
        paragraphs.append(
            f"Too rare to assess: {listed(design.too_rare)}. In over nine runs of ten even the oracle makes "
            f"fewer than {FEWEST_ORACLE_HIRES} such hires. Nothing is promised for them, "
            "and they may still be at risk."
        )
    return paragraphs + [NEVER_ADDED] * bool(best and best.bill.mean)


def _near_miss(design: Design) -> list[str]:
    closest = design.closest or design.baseline
    options = ["a higher --max-risk"]
    if design.goal.max_regret != math.inf:
        options.append("--max-regret inf" if design.scenario.responds else "a higher --max-regret")
    if not design.scenario.learning.pooling and POOLING not in design.families:
        options.append("--consider-pooling")
    advice = (
        "Its estimate is on target, but too uncertain to confirm: more --effort may confirm it."
        if closest.on_target
        else f"Try {', or '.join(options)}."
    )
    others = (
        [] if closest == design.baseline else [f"With no intervention, {_outcome(design, design.baseline)}."]
    )
    return [f"The nearest is {_named(closest)}: {_outcome(design, closest)}. {advice}", *others]


def families_table(design: Design) -> TextTable:
    note = (
        "Each family's best setting that seemed to meet the target, or else its nearest miss, "
        f"on fresh runs. Risk is how often the worst group is {TITLES[design.goal.risk].lower()}, the bill "
        f"is the {bill_title(design).lower()}, and ± is one standard error. Marks: * the answer; "
        "? on target, but its upper limit is not; × off target."
    )
    return _table(design, "The best of each family", [design.baseline, *design.families.values()], note)


def frontier_table(design: Design) -> TextTable:
    note = "No other option measured on fresh runs is better in every column at once."
    return _table(design, "The frontier", design.frontier, note)


def _table(design: Design, title: str, options: Sequence[Option], note: str) -> TextTable:
    def row(option: Option) -> list[str]:
        mark = "*" if option == design.best else "" if option.confirmed else "?" if option.on_target else "×"
        risks = [percent(option.risk.mean), percent(option.risk.high)] if option.risk else [UNDEFINED] * 2
        costs = [with_error(*efficiency(design, option)[1:]), with_error(option.bill.mean, option.bill.se)]
        return [f"{_named(option)} {mark if option.risk else ''}".strip(), *risks, *costs]

    # Short headers keep a row's bill beside its risk in a terminal of 80 columns.
    headers = ["Mechanism", "Risk", "Upper limit", efficiency(design, design.baseline)[0], "Bill"]
    rules = one_of(name for option in options for name in option.family.split(" + "))
    return TextTable(title, headers, [*map(row, options)], note, names=rf"(?:^|(?<=\+ )){rules}(?= |$)")
