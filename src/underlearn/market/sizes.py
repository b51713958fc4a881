"""The sizes that suit the engine, for those who plan its work."""

from underlearn.market.kernel.simd.compiler import UNROLLED_FEATURES
from underlearn.market.kernel.simd.lanes import WIDTH

BLOCK_RUNS = WIDTH
"""Runs are done this many at a time, so part of a block costs as much as all of it."""
SHARED_KERNEL_FEATURES = UNROLLED_FEATURES + 1
"""Markets with at least this many features share their compiled code."""
