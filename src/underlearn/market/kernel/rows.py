"""Candidates as rows of a table."""

from underlearn.market.kernel.draws import Purpose, one_of, stream
from underlearn.market.kernel.simd.compiler import step
from underlearn.market.kernel.simd.lanes import Lanes, floor
from underlearn.market.kernel.simd.memory import Lanes1, pick, pick_four
from underlearn.market.kernel.state import DrawnSource


@step
def split_rows(source: DrawnSource) -> None:
    """Give each run its own order of a group's n rows: place i holds row (stride·i + shift) mod n."""
    pool = source.pool
    for group in range(pool.group_count):
        rows = source.first_row[group + 1] - source.first_row[group]
        choice = one_of(pool.seed, pool.run[0], stream(Purpose.SPLIT, group, 0), source.stride_count)
        source.shuffle[group, 0] = pick(source.strides, choice, group)
        source.shuffle[group, 1] = one_of(pool.seed, pool.run[0], stream(Purpose.SPLIT, group, 1), rows)


@step
def random_row(source: DrawnSource, group: int, chance: Lanes) -> Lanes:
    """Any row of the group. With a holdout, the first half of the run's order teaches and the rest counts."""
    start, rows = source.first_row[group], source.first_row[group + 1] - source.first_row[group]
    if not source.pool.holdout:
        return floor(start + chance * rows)
    half = (rows + 1) // 2
    place = floor(half + chance * (rows - half) if source.pool.held_out[0] else chance * half)
    row = place * source.shuffle[group, 0] + source.shuffle[group, 1]
    return start + row - floor((row + 0.5) * (1.0 / rows)) * rows


@step
def copy_row(source: DrawnSource, row: Lanes, x: Lanes1, d: int) -> Lanes:
    """Copy the row's d features into x. Gives the number after them: the real outcome, if there is one."""
    whole = d - d % 4
    for j in range(0, whole, 4):
        x[j], x[j + 1], x[j + 2], x[j + 3] = pick_four(source.rows, row, j)
    first, second, third, fourth = pick_four(source.rows, row, whole)
    if d == whole:
        return first
    x[whole] = first
    if d == whole + 1:
        return second
    x[whole + 1] = second
    if d == whole + 2:
        return third
    x[whole + 2] = third
    return fourth
