"""Setting up the source that draws a scenario's candidates, and checking that it can be simulated."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from underlearn.base.errors import InputError
from underlearn.market.engine.assembly import check_dates, check_state_size, new_pool
from underlearn.market.engine.rows import Rows
from underlearn.market.engine.runner import Source
from underlearn.market.kernel.draws import OUTPUTS, Purpose, stream
from underlearn.market.kernel.simd.compiler import Shape
from underlearn.market.kernel.simd.memory import lane_array
from underlearn.market.kernel.sources import STRETCH, drawn_source
from underlearn.market.kernel.state import DrawnSource
from underlearn.market.scenario import Scenario
from underlearn.market.spec.data import MarketData
from underlearn.market.spec.limits import MAX_CANDIDATES, MAX_ROUND_FEATURES, check_limit

BATCH_DRAWS = 256
"""A small market draws for many rounds at once, as far as the fastest cache holds them."""
LARGEST_UNIFORM = 1 - 2.0**-33


def _places(scenario: Scenario) -> int:
    """With multinomial arrivals, how many candidates a round has. Otherwise 0."""
    return round(scenario.population.candidates.sum()) if scenario.market.arrivals == "multinomial" else 0


def _arrival_cdfs(scenario: Scenario) -> list[NDArray[np.float64]]:
    """By group and slot, the chance that nobody fills it. There is a slot for every count a draw can give."""
    means = scenario.population.candidates
    if scenario.market.arrivals == "fixed":
        return [np.zeros(int(mean)) for mean in means]
    counts = [np.arange(mean + 8 * mean**0.5 + 16) for mean in means]
    if places := _places(scenario):
        shares = scenario.population.shares
        cdfs = [
            special.bdtr(count[:places], places, share) for count, share in zip(counts, shares, strict=True)
        ]
    else:
        cdfs = [special.pdtr(count, mean) for count, mean in zip(counts, means, strict=True)]
    return [cdf[: max(1, np.count_nonzero(cdf < LARGEST_UNIFORM))] for cdf in cdfs]


def check_simulable(scenario: Scenario) -> None:
    """Refuse what only a simulation minds: a replay takes its rounds and candidates from a table."""
    file, initial, finalists = scenario.file, scenario.initial_rounds, scenario.market.finalists or 0
    ends = {f"mechanisms.{name}.until": mechanism.until for name, mechanism in scenario.mechanisms.items()}
    for place, end in {"rounds": scenario.rounds, **ends}.items():
        if end is not None and end <= initial:
            remedy = f"Raise it above {initial}, or lower market.initial_hires."
            raise InputError(f"{end} does not exceed the {initial} initial hires", remedy, place, file)
    check_dates(scenario, scenario.rounds)
    candidates = scenario.population.candidates.sum()
    check_limit(candidates, MAX_CANDIDATES, "the count of candidates in a round", "Use fewer.", file)
    if scenario.market.arrivals != "poisson" and finalists > round(candidates):
        cause = f"{finalists} finalists are more than the {candidates:.0f} candidates"
        raise InputError(
            cause, f"Set it to {candidates:.0f} to interview everyone.", "market.finalists", file
        )
    slots = sum(map(len, _arrival_cdfs(scenario)))
    most, openings = _places(scenario) or slots, scenario.market.openings or 0
    if openings > most:
        cause = f"{openings:,} openings are more than the {most:,} candidates that a round can have"
        raise InputError(cause, f"Set it to {most:,} or less, or add candidates.", "market.openings", file)
    check_limit(
        slots * scenario.feature_count, MAX_ROUND_FEATURES, "candidates × features", "Use fewer.", file
    )
    check_state_size(scenario, slots, scenario.rounds)


def _for_the_round(purpose: Purpose, counts: Any, slot: int = 0) -> NDArray[np.int64]:
    """The names of this many streams for each group, above the slot that they serve."""
    names = np.concatenate([stream(purpose, group, np.arange(count)) for group, count in enumerate(counts)])
    return np.array([names, np.full_like(names, slot)], np.int64)


def _for_each_slot(purpose: Purpose, slots: NDArray[np.int64], each: int) -> NDArray[np.int64]:
    return np.array([_for_the_round(purpose, slots * each)[0], np.arange(slots.sum()).repeat(each)], np.int64)


class DrawnCandidates:
    """Makes each worker a source of its own, over tables that all share."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        data = scenario.data or MarketData()
        self.cdfs = _arrival_cdfs(scenario)
        self.slots = sum(map(len, self.cdfs))
        self.table = Rows(scenario)
        if data.truths:
            self.truths = np.ascontiguousarray(np.hstack([data.truths[name] for name in scenario.groups]))
        else:
            self.truths = scenario.population.coefficients.reshape(1, -1)

    def __call__(self) -> Source:
        scenario, market, resampled = self.scenario, self.scenario.market, len(self.table.rows) > 0
        slots = np.array([len(cdf) for cdf in self.cdfs], np.int64)
        interview_sd = scenario.by_group("interview_sd", market.interview_sd)
        pool = new_pool(scenario, slots, scenario.rounds, False, bool(interview_sd.any()), self.table.rows)
        uses_words = resampled or pool.varying or pool.binary
        normals = [
            _for_the_round(Purpose.NOISE, [1]),
            _for_each_slot(Purpose.INTERVIEW, slots, pool.interviewed),
            _for_each_slot(Purpose.FEATURE, slots, pool.feature_count * (not resampled)),
        ]
        others = [
            _for_the_round(Purpose.SUCCESS, [int(uses_words)]),
            _for_the_round(Purpose.ARRIVALS, np.full_like(slots, uses_words), self.slots),
            _for_each_slot(Purpose.ROW, slots, resampled),
            _for_the_round(Purpose.PLACE, [_places(scenario)]),
        ]
        streams, stream_slots = np.hstack(normals + others)
        batch_rounds = OUTPUTS << max(0, int(np.log2(BATCH_DRAWS / OUTPUTS / len(streams))))
        words = lane_array(batch_rounds, len(streams), dtype=np.uint32)
        by_group = market.initial_hires if isinstance(market.initial_hires, dict) else {}
        source = DrawnSource(
            pool=pool,
            interview_sd=interview_sd,
            initial_signal=market.initial_signal,
            initial_hires=scenario.initial_rounds,
            initial_by_group=bool(by_group),
            initial_ends=np.cumsum([by_group.get(name, 0) for name in scenario.groups]),
            initial_order=lane_array(len(pool.expected)),
            truth_count=len(self.truths),
            truths=self.truths,
            least_word=np.floor(np.concatenate(self.cdfs) * 2.0**32 + 0.5).astype(np.int64),
            places=_places(scenario),
            row_width=self.table.rows.shape[1],
            has_worth=len(self.table.worth) > 0,
            worth=self.table.worth,
            strides=self.table.strides,
            stride_count=len(self.table.strides),
            shuffle=lane_array(pool.group_count, 2),
            first_row=self.table.first_row,
            batch_rounds=batch_rounds,
            stream_count=len(streams),
            normal_count=sum(part.shape[1] for part in normals),
            streams=streams,
            stream_slots=stream_slots,
            may_fill=np.append(np.ones(self.slots, np.int64), 0),
            needed=np.zeros(len(streams), np.int64),
            words=words,
            normals=words.view(np.float32),
            halfway=lane_array(STRETCH, 2, dtype=np.float32),
        )
        return Source(
            drawn_source(
                Shape.of(pool.group_count, pool.feature_count),
                resampled,
                pool.varying,
                pool.binary and not pool.real,
                scenario.responds,
                pool.correlated and not resampled,
            ),
            source,
        )
