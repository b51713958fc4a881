"""What a rule knows of a candidate."""

from typing import NamedTuple


class Candidate(NamedTuple):
    """The argument of a rule. Nothing here reveals the truth, and a field that a rule never reads is free."""

    predicted: float
    """The firm's prediction of the candidate's skill, x·θ̂, or a logistic firm's chance p."""
    se: float
    """The standard error of that prediction: `noise_sd` times `width`."""
    width: float
    """√(xᵀV⁻¹x), times p(1 − p) for a logistic firm."""
    sampled: float
    """The prediction under one draw of the coefficients from the posterior, made afresh each round."""
    draw: float
    """A uniform draw between 0 and 1 for this candidate."""
    prepared: float
    """What the rule's `prepare` step gave for this group in this round."""

    group: int
    """The group's place in the scenario, from 0."""
    share: float
    """The group's expected share of the candidates."""
    hires: float
    """The group's hires so far in this run."""
    log_det: float
    """log det(V/ridge): how much the group's record has taught."""
    spread: float
    """The standard deviation of predictions over the group's candidates, √(θ̂ᵀΣθ̂)."""

    round: int
    """This round, from 1."""
    horizon: int
    """The last round."""
    noise_sd: float
    """The standard deviation of the unpredictable part of skill. For a logistic firm it is 1."""
    coin: float
    """A uniform draw between 0 and 1 for this round, the same for all its candidates."""
    openings: float = 1.0
    """The most hires in a round. With a cutoff and no cap, it is the expected number of candidates."""
    filled: float = 1.0
    """The seats filled by the end of this round, in all groups. With one hire a round, it is `round`.

    In cohorts it is all hires so far, plus as many as the firm's own predictions would bring now.
    """


PERSONAL_FIELDS = Candidate._fields[: Candidate._fields.index("group")]
"""The fields that a `prepare` step cannot know yet."""
