"""Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011): random words as a function of a counter."""

import hashlib
from typing import Any

import numpy as np

from gpu_cd.backend.dialect import u32, u64

LOW = np.uint64(0xFFFFFFFF)
HALF = np.uint64(32)
MULTIPLIER_0, MULTIPLIER_1 = np.uint64(0xD2511F53), np.uint64(0xCD9E8D57)
BUMP_0, BUMP_1 = np.uint64(0x9E3779B9), np.uint64(0xBB67AE85)

REPLICATE_LIMIT = 1 << 48
Words = tuple[Any, Any, Any, Any]


def make_key(*parts: object) -> np.uint64:
    """A key for the stream that `parts` name."""
    digest = hashlib.sha256("/".join(map(str, parts)).encode()).digest()
    return np.uint64(int.from_bytes(digest[:8], "little"))


def _round(key: Any, number: int, c0: Any, c1: Any, c2: Any, c3: Any) -> Words:
    k0, k1 = key + u64(number) * BUMP_0, (key >> HALF) + u64(number) * BUMP_1
    first, second = (c0 & LOW) * MULTIPLIER_0, (c2 & LOW) * MULTIPLIER_1
    return (second >> HALF) ^ c1 ^ k0, second, (first >> HALF) ^ c3 ^ k1, first


def _five_rounds(key: Any, done: int, c0: Any, c1: Any, c2: Any, c3: Any) -> Words:
    """Written out, so that the compiler lifts what the first rounds share out of loops."""
    c0, c1, c2, c3 = _round(key, done, c0, c1, c2, c3)
    c0, c1, c2, c3 = _round(key, done + 1, c0, c1, c2, c3)
    c0, c1, c2, c3 = _round(key, done + 2, c0, c1, c2, c3)
    c0, c1, c2, c3 = _round(key, done + 3, c0, c1, c2, c3)
    return _round(key, done + 4, c0, c1, c2, c3)


def draw_wide(key: Any, replicate: int, row: Any, column: Any, call: Any) -> Words:
    """`draw`, with each word in the low half of a uint64 whose high half means nothing."""
    high = u64((replicate >> 32) << 16)
    c0, c1, c2, c3 = _five_rounds(key, 0, u64(row), u64(column), u64(replicate), u64(call) | high)
    return _five_rounds(key, 5, c0, c1, c2, c3)


def draw(key: Any, replicate: int, row: Any, column: Any, call: Any) -> Words:
    """Four uint32 for one place in one replicate; lanes if an argument is. `call` is below 2^16."""
    a, b, c, d = draw_wide(key, replicate, row, column, call)
    return u32(a), u32(b), u32(c), u32(d)
