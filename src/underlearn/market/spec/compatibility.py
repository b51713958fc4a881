"""Refusing keys of a group or a learner that could not take effect in the market that holds them."""

from collections.abc import Mapping

from underlearn.base.errors import InputError
from underlearn.market.spec.data import MarketData, check_binary
from underlearn.market.spec.groups import Group, check_length
from underlearn.market.spec.learning import Learning
from underlearn.market.spec.limits import MAX_ROUNDS
from underlearn.market.spec.market import Market

NOISE_RATIO = 1e6
"""Beyond this factor between two groups' noise, weighing their outcomes together would lose all digits."""


def _refuse_first(place: str, *faults: tuple[object, str, str, str]) -> None:
    """Each fault is whether it holds, its key, its cause and its remedy."""
    for holds, key, cause, remedy in faults:
        if holds:
            raise InputError(cause, remedy, f"{place}.{key}")


def check_group(
    group: Group, place: str, market: Market, learning: Learning, data: MarketData, d: int
) -> None:
    change, response, binary = group.change, group.response, market.outcome == "binary" or data.binary
    check_length(group.prior_mean, d, f"{place}.prior_mean")
    check_length(change and change.coefficients, d, f"{place}.change.coefficients")
    for key in ("mean", "coefficients"):
        check_length(response and getattr(response, key), d, f"{place}.response.{key}")
    noise, remove, kind = group.noise_sd, "Remove the key.", "real" if data.outcomes else "0/1"
    no_truth = "real outcomes leave no place for a truth that moves"
    _refuse_first(
        place,
        (noise and binary, "noise_sd", "the noise of a 0/1 outcome follows from its chance", remove),
        (
            noise and not noise / NOISE_RATIO <= market.noise_sd <= noise * NOISE_RATIO,
            "noise_sd",
            f"firms cannot weigh it against the market's noise of {market.noise_sd:g}",
            f"Keep the two within a factor of {NOISE_RATIO:,.0f}.",
        ),
        (
            group.interview_sd and (binary or data.outcomes),
            "interview_sd",
            f"{kind} outcomes have no part that interviews reveal",
            remove,
        ),
        (
            group.prior_mean is not None and learning.group_blind,
            "prior_mean",
            "a group-blind learner has one prior for all groups",
            "Set learning.prior_mean, or turn learning.group_blind off.",
        ),
        (change and data.outcomes, "change", no_truth, remove),
        (response and data.outcomes, "response", no_truth, remove),
        (
            response and response.mean is not None and data.applicants,
            "response.mean",
            "the candidates are rows of the scenario's data",
            "Let only the coefficients respond.",
        ),
    )


def check_learning(
    learning: Learning, place: str, market: Market, groups: Mapping[str, Group], data: MarketData, d: int
) -> None:
    """`learning` is the whole learner of the scenario or of one mechanism."""
    for key in ("ridge", "prior_mean", "deviation_sd"):
        check_length(getattr(learning, key), d, f"{place}.{key}")
    logistic = learning.model == "logistic"
    _refuse_first(
        place,
        (data.log_odds and not logistic, "model", "the history is in log-odds", 'Set it to "logistic".'),
        (
            logistic and not (market.outcome == "binary" or data.binary),
            "model",
            "a logistic model needs 0/1 outcomes",
            'Set market.outcome = "binary", or leave the model linear.',
        ),
        (
            logistic and any(group.rating_bias for group in groups.values()),
            "model",
            "a rating bias makes outcomes other than 0 and 1",
            "Leave the model linear, or remove rating_bias.",
        ),
        (
            logistic and (learning.firms or 1) > 1 and learning.window not in (None, MAX_ROUNDS),
            "window",
            "logistic firms with private records cannot forget",
            "Remove window or firms, or leave the model linear.",
        ),
        (
            learning.sharing and not learning.firms,
            "sharing",
            "all firms share one record already",
            "Set firms, to give each its own.",
        ),
        (
            learning.subtract_interview and not market.finalists,
            "subtract_interview",
            "nobody is interviewed",
            "Set market.finalists.",
        ),
    )
    for name, rows in data.history.items() if logistic and not data.log_odds else ():
        remedy = "Logistic firms need the past hires themselves, and not a factor of them."
        check_binary(rows[:, -1], remedy, f"data.history.{name}")
