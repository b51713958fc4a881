"""Setting up groups that change during a run."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from underlearn.market.kernel.simd.memory import lane_array
from underlearn.market.kernel.state import Pool, World
from underlearn.market.scenario import Scenario


def evolves(scenario: Scenario) -> bool:
    return any(group.change or group.response for group in scenario.groups.values())


def meetings(scenario: Scenario) -> list[Scenario]:
    """The scenario in parts whose mechanisms meet the same candidates: one each, if groups respond."""
    if not scenario.responds:
        return [scenario]
    return [scenario.model_copy(update={"mechanisms": dict([one])}) for one in scenario.mechanisms.items()]


def new_world(scenario: Scenario, pool: Pool, hires: NDArray[Any]) -> World:
    groups, d = scenario.population.coefficients.shape
    change_round, has_low = np.zeros((2, groups), np.int64)
    rate, changed, low, low_mean = (
        np.zeros(groups),
        np.zeros((groups, d)),
        np.zeros((groups, d)),
        pool.mean.copy(),
    )
    for at, group in enumerate(scenario.groups.values()):
        if group.change:
            change_round[at], changed[at] = group.change.round, group.change.coefficients
        if response := group.response:
            rate[at], has_low[at], low[at] = (
                response.rate,
                bool(response.coefficients),
                response.coefficients or 0,
            )
            low_mean[at] = low_mean[at] if response.mean is None else response.mean
    return World(
        pool=pool,
        change_round=change_round,
        changed=changed,
        normal=lane_array(groups, d),
        responds=scenario.responds,
        rate=rate,
        low_mean=low_mean,
        has_low=has_low,
        low=low,
        hope=lane_array(groups),
        hires=hires,
        hires_seen=lane_array(groups),
    )
