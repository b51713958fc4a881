"""What a manager reads of an audit: the headline, what was found, and what to do."""

from collections.abc import Iterator

from underlearn.auditing.results import DO_NOTHING, LEVEL, Audit
from underlearn.base.numbers import counted, listed, number, percent
from underlearn.report.auditing.terms import mean_outcome, policy_words, units

VERDICTS = {
    "no action": "No learning failure found",
    "borderline": "Borderline",
    "intervene": "Intervene",
    "too little data": "Too little data",
}
PROCESSES = {
    "blind": "one model that does not see the group",
    "pooled": "one model with an adjustment for each group",
    "separate": "a separate model for each group",
    "score": "your own score as it stands",
}


def _step(audit: Audit) -> str:
    return "selection" if audit.process["openings"] == 1 and audit.process["cutoff"] is None else "round"


def horizon(audit: Audit) -> str:
    return counted(audit.process["rounds"], _step(audit))


def _has_fix(audit: Audit) -> bool:
    return audit.recommended not in (None, DO_NOTHING)


def _raises_loss(audit: Audit) -> bool:
    losses = audit.policies.set_index("policy")["loss"]
    return _has_fix(audit) and bool(losses[str(audit.recommended)] > losses[DO_NOTHING])


def headline(audit: Audit) -> str:
    """The verdict, with all that must not be missed beside it."""
    caveats = {
        "groups fare differently": bool(audit.disparities),
        "the fix raises the loss": _raises_loss(audit),
    }
    beside = listed([caveat for caveat, holds in caveats.items() if holds])
    joint = "but" if audit.verdict == "no action" or _raises_loss(audit) else "and"
    is_spot = audit.verdict == "borderline" and len(audit.blind_spots)
    verdict = "There is a blind spot" if is_spot else VERDICTS[audit.verdict]
    return verdict + f", {joint} {beside}" * bool(beside) + ". Run a trial" * bool(audit.trial)


def findings(audit: Audit) -> Iterator[str]:
    """The process that was assumed, the verdict's grounds, and what stands beside it."""
    yield " ".join(_process(audit))
    yield audit.reason.removesuffix(" ".join(audit.disparities)).strip()
    yield from audit.disparities
    if audit.rejected and audit.rejected["mean"] is not None:
        mean, low, high = (
            mean_outcome(audit.question, audit.rejected[key]) for key in ("mean", "low", "high")
        )
        what = f"'{audit.question.good}'" if audit.question.good else f"in '{audit.question.outcome}'"
        yield (
            f"Those whom the rule turns down would have averaged {mean} {what} ({LEVEL:.0%} interval: "
            f"{low} to {high}), going by {counted(audit.rejected['outcomes'], 'drawn selection')}."
        )
    yield from audit.doubts


def _process(audit: Audit) -> Iterator[str]:
    process = audit.process
    is_plain = audit.question.group is None and process["model"] == "blind"
    yield f"This assumes that you select by {'one regression' if is_plain else PROCESSES[process['model']]}."
    if evidence := process["dependence"]:
        yield (
            f"That is because '{evidence['group']}' got {evidence['selected']:,.0f} past selections, where "
            f"others like them would have got {evidence['expected']:,.0f}. The cause may also be something "
            "outside the table."
        )
    if (risk := process["other_risk"]) is not None:
        other = PROCESSES[process["other_model"]]
        yield f"With {other} (--model), the highest risk would be {percent(risk)}."


def actions(audit: Audit) -> Iterator[str]:
    """The fix, and the trial that would settle a doubt."""
    if _has_fix(audit):
        yield " ".join(_fix(audit))
    elif audit.recommended and not audit.meets_target:
        yield "No policy was found that lowers the risk."
    if trial := audit.trial:
        yield (
            f"Run a trial. {trial['why']} Give {counted(trial['seats'], 'seat')} by lot to {trial['whom']}. "
            f"With a tenth of the seats, the answer takes {counted(trial['rounds'], _step(audit))}, and is "
            f"expected to cost {number(trial['cost'], 2)} {units(audit.question)} in all. 'underlearn advise "
            "--explore' makes such a draw among the candidates that you give it, and logs their chances."
        )


def _fix(audit: Audit) -> Iterator[str]:
    policies, name = audit.policies.set_index("policy"), str(audit.recommended)
    before, after = (policies.loc[each].to_dict() for each in (DO_NOTHING, name))
    goes_blind = audit.uses_group(DO_NOTHING) and not audit.uses_group(name)
    opening = (
        f"The cheapest {'blind ' * goes_blind}fix found is"
        if audit.meets_target
        else f"No {'blind ' * goes_blind}policy met the limit. The closest is"
    )
    cost, way = "needs no payments", "rises" if after["loss"] > before["loss"] else "falls"
    if after["payments"]:
        cost = f"needs payments worth {number(after['payments'])} {units(audit.question)} in all"
    yield f"{opening} '{name}': {policy_words(audit.recommended_mechanism(), _step(audit))}."
    yield (
        f"That takes the highest risk from {percent(before['risk'])} to {percent(after['risk'])}, and "
        f"{cost}. The loss from wrong choices over {horizon(audit)} {way} from "
        f"{number(before['loss'])} to {number(after['loss'])}."
    )
    if _raises_loss(audit) and goes_blind:
        yield "That allows for the groups really differing, which a blind model would never find out."
        safe = policies["loss"][policies["risk"] <= audit.max_risk]
        if len(safe) and audit.uses_group(other := str(safe.idxmin())):
            loss = number(safe.min())
            yield f"Where using the group is lawful, '{other}' meets the limit with a loss of {loss}."
    if audit.uses_group(name) and not all(map(audit.uses_group, policies.index)):
        yield "This fix uses the group, because no blind one met the limit."
