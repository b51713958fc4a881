"""Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011) for lanes."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from underlearn.market.kernel.simd.lanes import FOURS, WIDTH, LanesType, repeated, shuffled

LOW_WORD = 0xFFFFFFFF
MULTIPLIERS, KEY_STEPS = (0xD2511F53, 0xCD9E8D57), (0x9E3779B9, 0xBB67AE85)
WORDS = LanesType(types.uint32)
WORD, LONG = ir.IntType(32), ir.IntType(64)
PAIRS = ir.VectorType(LONG, WIDTH // 2)


def _is_shared(word: Any) -> bool:
    return bool(word.type == WORD)


def _crossed(builder: Any, word: Any) -> Any:
    """With the middle two of every four lanes changing places."""
    if _is_shared(word):
        return word
    return shuffled(builder, word, word, (start + at for start in FOURS for at in (0, 2, 1, 3)))


def _product(builder: Any, word: Any, multiplier: int) -> tuple[Any, Any]:
    """Its high word, `_crossed` because one instruction gathers it in that order, and its low word."""
    low = builder.mul(word, word.type(multiplier))
    if _is_shared(word):
        whole = builder.mul(builder.zext(word, LONG), LONG(multiplier))
        return builder.trunc(builder.lshr(whole, LONG(32)), WORD), low
    pairs = builder.bitcast(word, PAIRS)
    even, odd = (
        builder.bitcast(builder.mul(half, PAIRS(multiplier)), word.type)
        for half in (builder.and_(pairs, PAIRS(LOW_WORD)), builder.lshr(pairs, PAIRS(32)))
    )
    highs = (start + at for start in FOURS for at in (1, 3, WIDTH + 1, WIDTH + 3))
    return shuffled(builder, even, odd, highs), low


def _rounds(builder: Any, key: Any, counter: list[Any]) -> list[Any]:
    """The lanes of b and d are always crossed against those of a and c, so no round needs to sort them.

    A word stays one number for as long as all lanes share it, which saves most of the first three rounds.
    """

    def spread(word: Any) -> Any:
        return repeated(builder, word) if _is_shared(word) else word

    def xor(x: Any, y: Any) -> Any:
        return builder.xor(x, y) if x.type == y.type else builder.xor(spread(x), spread(y))

    a, b, c, d = counter
    b, d = _crossed(builder, b), _crossed(builder, d)
    keys = [builder.trunc(half, WORD) for half in (key, builder.lshr(key, LONG(32)))]
    for _ in range(10):
        first_high, first = _product(builder, a, MULTIPLIERS[0])
        second_high, second = _product(builder, c, MULTIPLIERS[1])
        a, b, c, d = xor(second_high, xor(b, keys[0])), second, xor(first_high, xor(d, keys[1])), first
        keys = [builder.add(key, WORD(step)) for key, step in zip(keys, KEY_STEPS, strict=True)]
    return [spread(word) for word in (a, _crossed(builder, b), c, _crossed(builder, d))]


@intrinsic
def philox(typing: Any, key: Any, counter: Any) -> Any:
    """Four lanes of words from a key of 64 bits and a counter of four whole numbers, or lanes of them."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def narrowed(word: Any, kind: Any) -> Any:
            if isinstance(kind, LanesType):
                return builder.trunc(word, context.get_value_type(WORDS))
            return context.cast(builder, word, kind, types.uint32)

        given = list(map(narrowed, cgutils.unpack_tuple(builder, values[1]), counter))
        return context.make_tuple(builder, signature.return_type, _rounds(builder, values[0], given))

    return types.UniTuple(WORDS, 4)(types.int64, counter), emit
