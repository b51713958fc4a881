"""Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011) for lanes."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from underlearn.market.kernel.simd.lanes import LANE_INDEX, WIDTH, LanesType, shuffled

LOW_WORD = 0xFFFFFFFF
MULTIPLIERS, KEY_STEPS = (0xD2511F53, 0xCD9E8D57), (0x9E3779B9, 0xBB67AE85)
PART = 8
"""Lanes that go through all the rounds together. The words of more would not fit in AVX2's registers."""
WORDS = LanesType(types.uint32)
LONG = ir.IntType(64)


def _spread(builder: Any, value: Any) -> Any:
    if value.type != LONG:
        return value
    empty = ir.Constant(ir.VectorType(LONG, PART), ir.Undefined)
    return shuffled(builder, builder.insert_element(empty, value, LANE_INDEX(0)), empty, [0] * PART)


def _rounds(builder: Any, key: Any, counter: list[Any]) -> list[Any]:
    """Each word rides in the low half of 64 bits, which is how SIMD multipliers take it.

    A word stays one number for as long as all lanes share it, which saves most of the first three rounds.
    """

    def xor(x: Any, y: Any) -> Any:
        return (
            builder.xor(x, y) if x.type == y.type else builder.xor(_spread(builder, x), _spread(builder, y))
        )

    def product(word: Any, multiplier: int) -> tuple[Any, Any]:
        whole = builder.mul(builder.and_(word, word.type(LOW_WORD)), word.type(multiplier))
        return builder.lshr(whole, whole.type(32)), whole

    (a, b, c, d), keys = counter, [key, builder.lshr(key, LONG(32))]
    for _ in range(10):
        (first_high, first), (second_high, second) = map(product, (a, c), MULTIPLIERS)
        a, b, c, d = xor(second_high, xor(b, keys[0])), second, xor(first_high, xor(d, keys[1])), first
        keys = [builder.add(key, LONG(step)) for key, step in zip(keys, KEY_STEPS, strict=True)]
    return [builder.trunc(_spread(builder, word), ir.VectorType(LANE_INDEX, PART)) for word in (a, b, c, d)]


@intrinsic
def philox(typing: Any, key: Any, counter: Any) -> Any:
    """Four lanes of words from a key of 64 bits and a counter of four whole numbers, or lanes of them."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def part(word: Any, kind: Any, start: int) -> Any:
            if not isinstance(kind, LanesType):
                return context.cast(builder, word, kind, types.int64)
            return builder.zext(
                shuffled(builder, word, word, range(start, start + PART)), ir.VectorType(LONG, PART)
            )

        given = list(zip(cgutils.unpack_tuple(builder, values[1]), counter, strict=True))
        halves = [_rounds(builder, values[0], [part(*word, start) for word in given]) for start in (0, PART)]
        joined = [shuffled(builder, low, high, range(WIDTH)) for low, high in zip(*halves, strict=True)]
        return context.make_tuple(builder, signature.return_type, joined)

    return types.UniTuple(WORDS, 4)(types.int64, counter), emit
