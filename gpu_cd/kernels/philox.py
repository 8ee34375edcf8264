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


def make_key(*parts: object) -> np.uint64:
    """A key for the stream that `parts` name."""
    digest = hashlib.sha256("/".join(map(str, parts)).encode()).digest()
    return np.uint64(int.from_bytes(digest[:8], "little"))


def philox(key: Any, c0: Any, c1: Any, c2: Any, c3: Any) -> tuple[Any, Any, Any, Any]:
    """Four uint32 from four counter words, held in the low halves of uint64 scalars or lanes."""
    k0, k1 = key & LOW, key >> HALF
    for _ in range(10):
        first, second = (c0 & LOW) * MULTIPLIER_0, (c2 & LOW) * MULTIPLIER_1
        c0, c1, c2, c3 = (second >> HALF) ^ c1 ^ k0, second, (first >> HALF) ^ c3 ^ k1, first
        k0, k1 = k0 + BUMP_0, k1 + BUMP_1
    return u32(c0), u32(c1), u32(c2), u32(c3)


def draw(key: Any, replicate: int, row: Any, column: Any, call: Any) -> tuple[Any, Any, Any, Any]:
    """The random words of one place in one replicate. `call` is below 2^16.

    `row`, `column` and `call` are all scalars or all lanes.
    """
    nothing = u64(row) & u64(0)  # gives the replicate the shape of `row`
    high = u64((replicate >> 32) << 16)
    return philox(key, u64(row), u64(column), nothing | u64(replicate), u64(call) | high)
