"""Groups that change: a truth that moves on a given round, and investment that follows hope."""

from functools import cache
from typing import Any

from underlearn.market.kernel.simd.calling import known, viewer
from underlearn.market.kernel.simd.compiler import Shape, compile_kernel, step
from underlearn.market.kernel.simd.lanes import doubles, where
from underlearn.market.kernel.state import World

as_world = viewer(World)


@step
def start_world(world: World) -> None:
    pool = world.pool
    for group in range(pool.group_count):
        world.hope[group], world.hires_seen[group] = 1.0, 0.0
        for j in range(pool.feature_count):
            world.normal[group, j] = pool.truth[group, j]


@step
def update_hopes(world: World) -> None:
    """h += rate·(the group's share of the last round's hires / its share of the candidates − h)."""
    pool, hires = world.pool, doubles(0.0)
    for group in range(pool.group_count):
        hires += world.hires[group] - world.hires_seen[group]
    each = 1.0 / hires
    for group in range(pool.group_count):
        if not pool.initial[0]:
            treatment = (world.hires[group] - world.hires_seen[group]) * each * (1.0 / pool.share[group])
            world.hope[group] += where(hires > 0.0, world.rate[group] * (treatment - world.hope[group]), 0.0)
        world.hires_seen[group] = world.hires[group]


@cache
def evolver(shape: Shape) -> Any:
    """The kernel that sets each group's mean and θ for the coming round. In round 0 it starts a block."""
    groups, features = shape

    def evolve(address: Any, round_: int) -> None:
        world = as_world(address)
        pool = world.pool
        known(pool.group_count, groups)
        known(pool.feature_count, features)
        if round_ == 0:
            start_world(world)
            return
        for group in range(pool.group_count):
            if round_ == world.change_round[group]:
                for j in range(pool.feature_count):
                    pool.truth[group, j] = world.normal[group, j] = world.changed[group, j]
        if not world.responds:
            return
        update_hopes(world)
        for group in range(pool.group_count):
            despair = max(1.0 - world.hope[group], 0.0)
            for j in range(pool.feature_count):
                mean, normal = pool.mean[group, j], world.normal[group, j]
                pool.present_mean[group, j] = mean - despair * (mean - world.low_mean[group, j])
                if world.has_low[group]:
                    pool.truth[group, j] = normal - despair * (normal - world.low[group, j])

    return compile_kernel(evolve, shape)
