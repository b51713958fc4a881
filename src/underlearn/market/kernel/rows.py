"""Candidates as rows of a table."""

from underlearn.market.kernel.draws import Purpose, one_of, stream, uniform
from underlearn.market.kernel.simd.compiler import step
from underlearn.market.kernel.simd.lanes import HALF, WIDTH, Lanes, doubles, floor, transposed, words
from underlearn.market.kernel.simd.memory import Lanes1, pick, pick_fours, piece, registers, tail
from underlearn.market.kernel.state import DrawnSource, Pool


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
def draw_rows(source: DrawnSource, group: int, phase: int) -> None:
    """Find the rows of a group's candidates, and look up their worth if the table has it."""
    pool = source.pool
    for slot in range(pool.first[group], pool.stop[group]):
        chance = uniform(source.words[phase, source.normal_count + 1 + pool.group_count + slot])
        row = random_row(source, group, chance)
        pool.row_starts[slot] = words(row * source.row_width)
        if source.has_worth:
            pool.expected[slot] = pick(source.worth, row, 0)


@step
def copy_row(pool: Pool, slot: int, x: Lanes1, d: int) -> None:
    """Copy the d features of a slot's row into x."""
    starts, whole = tail(pool.row_starts, slot), d - d % 4
    for lane in range(0, WIDTH, HALF):
        xs = piece(x, lane, HALF)
        for j in range(0, whole, 4):
            xs[j], xs[j + 1], xs[j + 2], xs[j + 3] = transposed(
                pick_fours(tail(pool.rows, j), starts, lane, HALF)
            )
        if d > whole:
            xs[whole], second, third, _ = transposed(pick_fours(tail(pool.rows, whole), starts, lane, HALF))
            if d > whole + 1:
                xs[whole + 1] = second
            if d > whole + 2:
                xs[whole + 2] = third


@step
def features_of(pool: Pool, slot: int, from_table: bool, spare: Lanes1) -> Lanes1:
    """A candidate's features. For a large pool, reading the table again beats keeping a copy."""
    if not from_table:
        kept: Lanes1 = pool.features[slot]
        return kept
    copy_row(pool, slot, spare, pool.feature_count)
    return spare


@step
def lay_like_rows(coefficients: Lanes1, laid: Lanes1, d: int) -> None:
    """Arrange coefficients for `row_dot`, padded with zeros to a multiple of four."""
    for j in range(d + 3):
        laid[j] = coefficients[j] if j < d else doubles(0.0)
    for j in range(0, d, 4):
        laid[j], laid[j + 1], laid[j + 2], laid[j + 3] = transposed(
            (laid[j], laid[j + 1], laid[j + 2], laid[j + 3])
        )


@step
def row_dot(pool: Pool, slot: int, laid: Lanes1, d: int) -> Lanes:
    """x·θ straight from the table. Only the four partial sums are transposed, and not the row."""
    starts, total = tail(pool.row_starts, slot), registers(1, laid)
    total[0] = -0.0
    for lane in range(0, WIDTH, HALF):
        weights, sums = piece(laid, lane, HALF), piece(total, lane, HALF)
        a = b = c = e = sums[0]
        for j in range(0, d, 4):
            fours = pick_fours(tail(pool.rows, j), starts, lane, HALF)
            a, b = a + fours[0] * weights[j], b + fours[1] * weights[j + 1]
            c, e = c + fours[2] * weights[j + 2], e + fours[3] * weights[j + 3]
        a, b, c, e = transposed((a, b, c, e))
        sums[0] = (a + b) + (c + e)
    return total[0]
