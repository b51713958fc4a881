"""The policies that a backtest compares: three yardsticks, and the ways of exploring that are on trial."""

from collections.abc import Iterable, Mapping
from types import NoneType
from typing import Any

import numpy as np

from underlearn.auditing.results import DO_NOTHING
from underlearn.base.arguments import check_type
from underlearn.base.errors import InputError, suggest
from underlearn.market.rules.loading import RuleSources, load_rules
from underlearn.market.rules.mechanisms import BUILT_IN, Mechanism, as_mechanism, built_in_spelling

RANDOM, FULL_KNOWLEDGE = "random", "full knowledge"
YARDSTICKS = (DO_NOTHING, RANDOM, FULL_KNOWLEDGE)
USUAL = ("ucb", "information")

Policies = str | Iterable[Any] | Mapping[str, Any] | None


def policies_on_trial(policies: Policies, rules: RuleSources) -> dict[str, Mechanism]:
    """The mechanisms by name. Names of yardsticks are passed over, since those always take part."""
    if not np.iterable(policies):
        check_type(policies, NoneType, "a list or a dictionary of names, mechanisms or rules", "policies")
    own = load_rules(rules)
    if policies is None:
        policies = [*USUAL, *own]
    if isinstance(policies, str):
        policies = policies.split(",")
    named = policies.items() if isinstance(policies, Mapping) else ((None, each) for each in policies)
    found: dict[str, Mechanism] = {}
    for name, policy in named:
        if name is None and isinstance(policy, str) and _is_yardstick(policy):
            continue
        mechanism = _from_text(policy.strip(), own) if isinstance(policy, str) else as_mechanism(policy)
        name = str(name or (policy.strip() if isinstance(policy, str) else mechanism.rule))
        if name in found or _is_yardstick(name):
            remedy = "Name each once. In Python, give a dictionary of names and policies."
            raise InputError(f"two policies are called '{name}'", remedy, "policies")
        if mechanism.reserves_seats:
            cause = (
                f"'{name}' reserves seats for an interview, and a table does not say what interviews reveal"
            )
            raise InputError(cause, "Try 'quota', which reserves selections.", "policies")
        found[name] = mechanism.for_advice()
    return found


def _is_yardstick(name: str) -> bool:
    return built_in_spelling(name) in map(built_in_spelling, YARDSTICKS)


def _from_text(text: str, own: Mapping[str, Any]) -> Mechanism:
    """From a rule's name, with an optional strength as in "ucb:2"."""
    if text in own:
        return as_mechanism(own[text])
    name, _, strength = text.partition(":")
    if (kind := BUILT_IN.get(built_in_spelling(name))) is None:
        remedy = f"{suggest(name, [*BUILT_IN, *YARDSTICKS, *own])} A rule of your own needs --rules."
        raise InputError(f"there is no policy '{name}'", remedy, "policies")
    if not strength:
        return kind.from_document({})
    try:
        number = float(strength)
    except ValueError:
        raise InputError(f"'{strength}' is not a strength", "Write it as in ucb:2.", "policies") from None
    if kind.strength_key is None:
        raise InputError(f"'{name}' has no strength", "Leave it out.", "policies")
    return kind.from_document({kind.strength_key: number})
