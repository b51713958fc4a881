"""`@rule`: a plain function of one candidate becomes a mechanism."""

from collections.abc import Callable, Sequence
from typing import Any, overload

from underlearn.base.errors import InputError
from underlearn.market.rules.formula import Formula, Function, Start
from underlearn.market.rules.mechanisms import Mechanism, UserMechanism


class Rule(Formula):
    """A user's formula. Call it with parameters to get a mechanism."""

    def __call__(self, /, *unnamed: Any, **settings: Any) -> Mechanism:
        """The mechanism with these parameters, and optionally `start`, `until`, `budget` and `learning`."""
        if unnamed:
            remedy = f"Name them, as in {self.name}({next(iter(self.defaults), 'until')}=...)."
            raise InputError(f"rule '{self.name}' was given values without names", remedy)
        return UserMechanism.from_settings({**settings, "rule": self.name}, self)


@overload
def rule(bonus: Function, /) -> Rule: ...
@overload
def rule(
    *,
    prepare: Function | None = None,
    mandate: bool = False,
    log_odds: bool = False,
    memory: Start | Sequence[Start] | None = None,
    update: Function | None = None,
) -> Callable[[Function], Rule]: ...
def rule(
    bonus: Function | None = None,
    /,
    *,
    prepare: Function | None = None,
    mandate: bool = False,
    log_odds: bool = False,
    memory: Start | Sequence[Start] | None = None,
    update: Function | None = None,
) -> Rule | Callable[[Function], Rule]:
    """Turn `bonus(candidate, **parameters)` into a rule that runs inside the compiled engine.

    The firm hires the largest prediction plus bonus. If a bonus is negative, all of that round's bonuses
    rise until the lowest is zero.

    Parameters
    ----------
    bonus : callable, default=None
        A function of a `Candidate`, and of any numbers that you name. Leave it out to pass the other
        arguments, as in `@rule(mandate=True)`.
    prepare : callable, default=None
        A function with the same arguments that runs once per group and round. Its answer is
        `candidate.prepared`.
    mandate : bool, default=False
        Read the function's answer as a claim, not a bonus: the strongest positive claim is hired outright,
        and the firm is paid what that costs it.
    log_odds : bool, default=False
        With logistic firms, show the function predictions in log-odds and not as chances, and read its bonus
        in log-odds too. It changes nothing for linear firms.
    memory : float, str or tuple, default=None
        Keep a number for each group, or a tuple of numbers, as `candidate.memory`. Give the value at which it
        starts in each run, or the name of a parameter that holds that value.
    update : callable, default=None
        A function of a `Hire` and the same parameters. It runs when a hire's outcome arrives, and its answer
        is the new memory of that hire's group.

    Returns
    -------
    Rule
        Call it with values for its parameters, and optionally `start`, `until`, `budget` and `learning`,
        to get a mechanism.

    Examples
    --------
    >>> import underlearn as ul
    >>> @ul.rule
    ... def optimist(candidate, errors=1.0):
    ...     return errors * candidate.se
    >>> scenario = ul.Scenario.load(ul.example("hiring"), {"runs": 64})
    >>> result = ul.simulate(scenario.with_changes(mechanisms={"mine": optimist(errors=2.0, until=100)}))
    >>> result.estimate("mine", "index_subsidy").mean > 0
    True
    """

    def build(function: Function) -> Rule:
        return Rule(function, prepare, mandate, log_odds=log_odds, memory=memory, update=update)

    return build if bonus is None else build(bonus)
