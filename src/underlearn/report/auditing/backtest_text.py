"""A backtest in words and tables, for the terminal and the page alike."""

from collections.abc import Iterator

from underlearn.auditing.backtesting.policies import FULL_KNOWLEDGE, RANDOM
from underlearn.auditing.backtesting.results import Backtest
from underlearn.auditing.results import DO_NOTHING
from underlearn.base.numbers import counted, listed, number, percent, to_error, with_error
from underlearn.market.estimates import Estimate
from underlearn.report.auditing.terms import other_notes, rows_of
from underlearn.report.terminal import TextTable

HEADLINES = {
    "exploring pays": "Exploring would have paid",
    "doing nothing wins": "Doing nothing wins",
    "no clear difference": "Doing nothing is as good as exploring",
}
LIMITS = (
    "The intervals cover the luck of the draws, not that of the table: another sample of people would give "
    "somewhat different figures.",
    "The table must hold all kinds of applicant. If it holds only people who were selected, it cannot show "
    "what exploring would find; use an audit.",
    "Recorded outcomes are taken as true, so this cannot show that discrimination is present or absent.",
)
NAMED_GROUPS, NEARLY_ALL = 3, 0.9


def backtest_headline(found: Backtest) -> str:
    return "No way of exploring was tried" if found.best is None else HEADLINES[found.verdict]


def gain_title(found: Backtest) -> str:
    """What a gain is measured in."""
    name = found.question.outcome
    if found.question.cutoff is not None:
        return "total surplus over the cutoff"
    return (
        f"mean '{name}'" if found.question.good is None else f"share with '{name}' = '{found.question.good}'"
    )


def _interval(estimate: Estimate, sign: int = 1) -> str:
    low, high = sorted([sign * estimate.low, sign * estimate.high])
    return f"{to_error(low, estimate.se)} to {to_error(high, estimate.se)}"


def _with_error(estimate: Estimate) -> str:
    return with_error(estimate.mean, estimate.se)


def backtest_findings(found: Backtest) -> Iterator[str]:
    """Whether exploring paid, how much, and for whom."""
    knowing, random = (found.estimate(name, "gain") for name in (FULL_KNOWLEDGE, RANDOM))
    if found.best is not None:
        gain = found.estimate(found.best, "gain")
        sign, verb = (1, "improves") if gain.mean >= 0 else (-1, "worsens")
        opening = "Against doing nothing," if found.verdict == "exploring pays" else "The best rival,"
        yield (
            f"{opening} '{found.best}'{'' if found.verdict == 'exploring pays' else ','} {verb} the "
            f"{gain_title(found)} by {to_error(abs(gain.mean), gain.se)} "
            f"(95% interval {_interval(gain, sign)})."
        )
        yield from _in_proportion(found, gain, knowing, random)
    if random.low > 0:
        yield f"Even '{RANDOM}' gains {to_error(random.mean, random.se)} over doing nothing."
    if knowing.low > 0:
        yield f"Full knowledge would gain {to_error(knowing.mean, knowing.se)} over doing nothing."
    else:
        yield "Doing nothing already matches the same learner fitted to the whole table."
    yield from _for_whom(found)
    yield from found.doubts


def _in_proportion(found: Backtest, gain: Estimate, knowing: Estimate, random: Estimate) -> Iterator[str]:
    distance, question = knowing.mean - random.mean, found.question
    if found.estimate(FULL_KNOWLEDGE, "hires").mean > NEARLY_ALL * question.rounds * question.pool_size:
        yield "Even full knowledge selects nearly everyone, so predictions have little to decide."
    elif distance <= 2 * (knowing.se + random.se):
        yield "These features hardly predict the outcome: even full knowledge is no better than chance."
    else:
        share = percent(abs(gain.mean) / distance)
        yield f"That is {share} of the distance from random selection to full knowledge."


def _for_whom(found: Backtest) -> Iterator[str]:
    if found.best is None or found.question.group is None:
        return
    changes = {name: found.estimate(found.best, "extra_hires", name) for name in found.groups["group"]}
    clear = [
        name for name, change in changes.items() if change.low * change.high > 0 and abs(change.mean) >= 0.5
    ]
    clauses = [
        f"'{name}' {number(abs(changes[name].mean), 2)} {'more' if changes[name].mean > 0 else 'fewer'}"
        for name in sorted(clear, key=lambda name: -abs(changes[name].mean))[:NAMED_GROUPS]
    ]
    total = number(found.estimate(DO_NOTHING, "hires").mean)
    if clauses:
        yield f"Of about {total} selections, '{found.best}' gives {listed(clauses)}."
    else:
        yield f"Under '{found.best}', no group clearly gains or loses a selection."


def backtest_tables(found: Backtest) -> Iterator[TextTable]:
    has_cutoff = found.question.cutoff is not None
    measures = {"Mean outcome": "outcome"} | (
        {"Selected": "hires", "Surplus": "surplus"} if has_cutoff else {}
    )
    gains = {name: found.estimate(name, "gain") for name in found.policies if name != DO_NOTHING}
    yield TextTable(
        "Policies",
        ["Policy", *measures, "Gain", "95% interval"],
        [
            [
                name,
                *(_with_error(found.estimate(name, measure)) for measure in measures.values()),
                *(
                    [to_error(gains[name].mean, gains[name].se), _interval(gains[name])]
                    if name in gains
                    else ["", ""]
                ),
            ]
            for name in found.policies
        ],
        f"Means over {counted(found.question.runs, 'run')}, ± one standard error. A gain is the "
        f"improvement on doing nothing in the {gain_title(found)}, on the same draws. 'do nothing' selects "
        "the best predicted, and learns as it goes. 'full knowledge' is the same learner fitted to the "
        "whole table.",
    )
    if found.question.group is not None:
        yield TextTable(
            "Each group's share of the selections",
            ["Group", "Applicants", *found.policies],
            [
                [row.group, percent(row.applicant_share)]
                + [percent(found.estimate(name, "share", row.group).mean) for name in found.policies]
                for row in rows_of(found.groups)
            ],
        )


def backtest_blocks(found: Backtest) -> Iterator[TextTable | str]:
    """All that the command prints."""
    yield f"{backtest_headline(found)}. {' '.join(backtest_findings(found))}"
    yield from backtest_tables(found)
    yield " ".join(other_notes(found))
    yield " ".join(LIMITS)
