"""Updating a rule's own numbers as outcomes arrive."""

from functools import cache
from math import inf
from typing import Any

from underlearn.market.candidate import Hire
from underlearn.market.kernel.door import apply_rule, note_fault
from underlearn.market.kernel.simd.calling import viewer
from underlearn.market.kernel.simd.compiler import compile_kernel, step
from underlearn.market.kernel.simd.lanes import absolute, any_lane, doubles, where
from underlearn.market.kernel.state import DOUBT, FORESEEN, GROUP, OUTCOME, WAS_INITIAL, Memory

as_memory = viewer(Memory)


@step
def place_in_ring(round_: int, length: int) -> int:
    """Most rings hold one round, and a division would cost more than the rest of a small update."""
    return round_ % length if length > 1 else 0


@cache
def rememberer(fingerprint: str, size: int) -> Any:
    """The kernel that tells the rule of each hire whose outcome is now in. In round 0 it starts a block."""

    def remember(address: Any, round_: int) -> None:
        memory = as_memory(address)
        pool, hired_in = memory.pool, round_ - memory.delay
        if round_ == 0:
            for group in range(pool.group_count):
                for index in range(size):
                    memory.numbers[group, index] = memory.start[group, index]
        if hired_in < 1:
            return
        at, total = place_in_ring(hired_in, memory.length), doubles(0.0)
        for place in range(memory.note_counts[at]):
            note = memory.notes[at, place]
            for group in range(pool.group_count):
                mine, numbers = note[GROUP] == group, memory.numbers[group]
                if pool.group_count > 2 and not any_lane(mine):
                    continue
                hire = Hire(
                    note[OUTCOME],
                    note[FORESEEN],
                    note[DOUBT],
                    numbers,
                    group,
                    pool.share[group],
                    hired_in,
                    any_lane(note[WAS_INITIAL] > 0.0),
                    pool.rounds,
                    memory.noise_sd,
                )
                updated = apply_rule(fingerprint, "update", hire, memory.parameters[group])
                for index in range(size):
                    numbers[index] = where(mine, updated[index], numbers[index])
                    total += numbers[index]
        if any_lane(~(absolute(total) < inf)):
            note_fault(pool, memory.fault, round_, total)

    return compile_kernel(remember, fingerprint, size)
