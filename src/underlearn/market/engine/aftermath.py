"""Setting up the optional steps that follow a hire: amending its lesson, and telling the rule of it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from underlearn.market.engine.priors import waiting_rounds
from underlearn.market.kernel import state
from underlearn.market.kernel.debriefing import Noting, debriefer
from underlearn.market.kernel.scoring import Variant
from underlearn.market.kernel.simd.memory import lane_array
from underlearn.market.kernel.state import Debrief, Memory, Pool, Record
from underlearn.market.rules.compiling import CompiledRule
from underlearn.market.rules.formula import Formula
from underlearn.market.rules.mechanisms import Mechanism
from underlearn.market.scenario import Scenario


def _new_memory(
    rule: Formula, pool: Pool, record: Record, parameters: NDArray[Any], fault: NDArray[Any]
) -> Memory:
    start = np.empty((pool.group_count, len(rule.memory_starts)))
    for at, value in enumerate(rule.memory_starts):
        start[:, at] = parameters[:, list(rule.defaults).index(value)] if isinstance(value, str) else value
    length = waiting_rounds(record.delay, pool.rounds)
    return Memory(
        pool=pool,
        start=start,
        numbers=lane_array(*start.shape),
        parameters=parameters,
        noise_sd=record.belief.noise_sd,
        delay=record.delay,
        length=length,
        note_counts=np.zeros(length, np.int64),
        notes=lane_array(length, pool.openings, state.NOTE_CELLS),
        fault=fault,
    )


def aftermath(
    scenario: Scenario,
    mechanism: Mechanism,
    compiled: CompiledRule,
    variant: Variant,
    pool: Pool,
    record: Record,
    slots: NDArray[Any],
    parameters: NDArray[Any],
    fault: NDArray[Any],
) -> dict[str, Any]:
    """The fields of `Policy` for these steps. One that is off has no kernel, and any struct for its state."""
    fields: dict[str, Any] = {
        "debrief": 0,
        "debriefing": pool,
        "remember": 0,
        "memory": pool,
        "remembered": pool.truth,
    }
    rule, learning, noting = mechanism.formula, scenario.learning_of(mechanism), None
    if rule and rule.update:
        kernel, memory = compiled.rememberer(), _new_memory(rule, pool, record, parameters, fault)
        needs_width = "se" in compiled.update_reads
        noting = Noting(variant.own, variant.shared, needs_width, variant.log_odds and not rule.log_odds)
        fields |= {"remember": kernel.address, "memory": memory, "remembered": memory.numbers}
    rating_bias = scenario.by_group("rating_bias")
    distorts = bool(
        rating_bias.any() or pool.unequal_noise or learning.subtract_interview or record.firms > 1
    )
    if distorts or noting:
        fields["debrief"] = debriefer(variant.shape, distorts, noting).address
        fields["debriefing"] = Debrief(
            pool=pool,
            record=record,
            memory=fields["memory"],
            slots=slots,
            rating_bias=rating_bias,
            subtracts_interview=learning.subtract_interview,
            sharing=learning.sharing,
        )
    return fields
