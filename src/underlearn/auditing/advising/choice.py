"""From the engine's round to the table of candidates: exact chances, the draw, and the user's units."""

import math

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from underlearn.auditing import lottery
from underlearn.auditing.advising.candidates import Candidates
from underlearn.auditing.advising.one_round import Round, Seats, play
from underlearn.auditing.fitting.predictor import Predictor
from underlearn.auditing.results import EXPLORING, LEVEL, TIED, TIED_FOR_SEAT
from underlearn.base.arrays import Array
from underlearn.market.rules.mechanisms import Mechanism


def choice_table(
    fit: Predictor, today: Candidates, mechanism: Mechanism, seats: Seats, seed: int
) -> pd.DataFrame:
    played = play(fit, today, mechanism, seats, seed)
    # A rule that fills seats in waves pays less to the second of two twins, whichever that happens to be.
    played = played._replace(bonus=pd.Series(played.bonus).groupby(today.twins).transform("max").to_numpy())
    index, hired, finalist = played.predicted + played.bonus, played.hired, played.finalist
    order = np.lexsort((-index, ~hired))
    chances = lottery.ranked_chances(order, index, hired.sum())
    marks = {TIED: (chances > 0) & (chances < 1)}
    marks[TIED_FOR_SEAT] = np.isin(index, np.intersect1d(index[finalist], index[~finalist])) & ~marks[TIED]
    if seats.explore:
        ordinary, chances = _exploring(played, order, seats)
        # The history's length differs from round to round, so one seed does not draw the same ranks in each.
        hired = lottery.draw(chances, order, [seed, fit.selections, len(index)])
        marks[EXPLORING] = hired & (ordinary == 0) & (chances < 1)
    extra = (np.where(marked, flag, "") for flag, marked in marks.items())
    return pd.DataFrame(
        {
            "candidate": today.names,
            "group": np.array(today.groups)[today.group],
            **_in_outcome_units(fit, played, hired, seats.bar(fit)),
            "finalist": finalist | hired,
            "hire": hired,
            "probability": chances,
            "rank": np.lexsort((~hired, -index)).argsort() + 1,
            "flags": ["; ".join(filter(None, flags)) for flags in zip(today.flags, *extra, strict=True)],
        }
    )


def _exploring(played: Round, order: NDArray[np.intp], seats: Seats) -> tuple[Array, Array]:
    """Each candidate's chance of an ordinary seat, and of any seat.

    Exploring seats displace the last of those chosen, unless a cutoff has left seats free for them.
    """
    index, chosen = played.predicted + played.bonus, int(played.hired.sum())
    wanted = max(chosen + 1, math.ceil(chosen / (1 - seats.explore) - 1e-9))
    total = min(wanted, seats.openings or len(index))
    ordinary_seats = chosen if total == wanted else min(chosen, round(total * (1 - seats.explore), 9))
    ordinary = lottery.ranked_chances(order, index, ordinary_seats)
    if total == len(index):
        return ordinary, np.ones(total)
    claims = lottery.appeal(index, played.se, index[order[max(chosen - 1, 0)]], 1 - ordinary)
    return ordinary, lottery.with_exploring(ordinary, claims, total - ordinary_seats)


def _in_outcome_units(
    fit: Predictor, played: Round, hired: NDArray[np.bool_], bar: float | None
) -> dict[str, Array]:
    """A bonus or payment counts in the candidate's favour, whichever way the outcome runs."""
    index, size = played.predicted, abs(fit.scale.unit)

    def outcomes(indexes: Array) -> Array:
        return np.asarray(fit.scale.outcomes(fit.link.expected(indexes)))

    reach = played.se * special.stdtrit(fit.degrees or np.inf, (1 + LEVEL) / 2)
    low, high = np.sort(outcomes(np.array([index - reach, index + reach])), axis=0)
    rival = np.maximum(index, index[~hired].max(initial=-np.inf if bar is None else bar))
    return {
        "predicted": outcomes(index),
        "se": size * played.se * fit.link.slope(index),
        "low": low,
        "high": high,
        "bonus": size * (fit.link.expected(index + played.bonus) - fit.link.expected(index)),
        "payment": np.abs(outcomes(rival) - outcomes(index)) * hired,
    }
