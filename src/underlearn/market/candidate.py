"""What a rule knows of a candidate, and later of a hire."""

from typing import Any, NamedTuple


class Candidate(NamedTuple):
    """What a rule can read of a candidate. Nothing here reveals the truth, and an unread field costs no time.

    Attributes
    ----------
    predicted : float
        The firm's prediction of the candidate's skill, x·θ̂, or a logistic firm's chance p.
    se : float
        The standard error of that prediction: `noise_sd` times `width`.
    width : float
        √(xᵀV⁻¹x). For a logistic firm, how far that much more log-odds would raise the chance.
    sampled : float
        The prediction under one draw of the coefficients from the posterior, made afresh each round.
    draw : float
        A uniform draw between 0 and 1 for this candidate.
    prepared : float
        What the rule's `prepare` step gave for this group in this round.
    group : int
        The group's position in the scenario, from 0.
    share : float
        The group's expected share of the candidates.
    hires : float
        The group's hires so far in this run.
    log_det : float
        log det(V/ridge): how much the group's record has taught.
    spread : float
        The standard deviation of predictions over the group's candidates, √(θ̂ᵀΣθ̂).
    round : int
        This round, from 1.
    horizon : int
        The last round.
    noise_sd : float
        The standard deviation of the unpredictable part of skill. For a logistic firm it is 1.
    coin : float
        A uniform draw between 0 and 1 for this round, the same for all its candidates.
    openings : float
        The most hires in a round. With a cutoff and no cap, it is the expected number of candidates.
    filled : float
        The seats filled by the end of this round, in all groups. With one hire a round, it is `round`. In
        cohorts it is all hires so far, plus as many as the firm's own predictions would bring now.
    best : float
        The largest `predicted` in this round, over all groups.
    bill : float
        The cost-saving subsidy paid before this round. In two stages it is the index subsidy.
    since_hire : float
        Rounds since the group's last hire: 1 if that was in the round before, and `round` if it had none.
    memory : float or tuple
        The rule's own numbers for this group, as `@rule(memory=..., update=...)` keeps them.
    rank : float
        1 for the round's best `predicted`, 2 for the next, and so on. Ties share the better rank.

    Examples
    --------
    >>> import underlearn as ul
    >>> @ul.rule
    ... def newcomer(candidate):
    ...     return 2 * candidate.se if candidate.hires < 10 else 0.0
    """

    predicted: float
    se: float
    width: float
    sampled: float
    draw: float
    prepared: float

    group: int
    share: float
    hires: float
    log_det: float
    spread: float

    round: int
    horizon: int
    noise_sd: float
    coin: float
    openings: float = 1.0
    filled: float = 1.0

    best: float = 0.0
    bill: float = 0.0
    since_hire: float = 1.0
    memory: Any = None
    rank: float = 1.0


PERSONAL_FIELDS = (*Candidate._fields[: Candidate._fields.index("group")], "rank")
"""The fields that a `prepare` step cannot know yet."""


class Hire(NamedTuple):
    """What a rule's `update` step can read of a hire whose outcome has arrived.

    Attributes
    ----------
    outcome : float
        The outcome as it is recorded, with any `rating_bias`.
    predicted : float
        The firm's prediction when it made the hire.
    se : float
        The standard error of that prediction.
    memory : float or tuple
        The rule's own numbers for the hire's group, as they stand.
    group : int
        The group's position in the scenario, from 0.
    share : float
        The group's expected share of the candidates.
    round : int
        The round of the hire, from 1.
    initial : bool
        Whether it was one of the initial hires.
    horizon : int
        The last round.
    noise_sd : float
        The standard deviation of the unpredictable part of skill. For a logistic firm it is 1.

    Examples
    --------
    >>> import underlearn as ul
    >>> def last_surprise(hire):
    ...     return hire.outcome - hire.predicted
    >>> @ul.rule(memory=0.0, update=last_surprise)
    ... def follow_up(candidate):
    ...     return abs(candidate.memory)
    """

    outcome: float
    predicted: float
    se: float
    memory: Any
    group: int
    share: float
    round: int
    initial: bool
    horizon: int
    noise_sd: float
