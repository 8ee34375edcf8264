"""The sampler of docs/models.md, a pair at a time."""

import math

import numpy as np
from scipy import stats

MASK = 2**32 - 1


def philox(counter, key):
    (a, b, c, d), (k0, k1) = counter, key
    for _ in range(10):
        first, second = 0xD2511F53 * a, 0xCD9E8D57 * c
        a, b, c, d = (second >> 32) ^ b ^ k0, second & MASK, (first >> 32) ^ d ^ k1, first & MASK
        k0, k1 = (k0 + 0x9E3779B9) & MASK, (k1 + 0xBB67AE85) & MASK
    return a, b, c, d


def erdos_renyi(N, p, key, replicate):
    def draw(row, column, call):
        counter = row, column, replicate & MASK, call | (replicate >> 32) << 16
        return philox(counter, (key & MASK, key >> 32))

    rare = min(p, 1 - p)
    digits = math.floor(256 * rare) if rare >= 1 / 32 else 0
    lower = np.zeros((N, N), int)
    for u in range(N):
        for word in range(u // 32 + 1):
            places = draw(u, word, 1) + draw(u, word, 0)
            for v in range(32 * word, min(u, 32 * word + 32)):
                uniform = sum((~bits >> v % 32 & 1) << k for k, bits in enumerate(places))
                lower[u, v] = uniform < digits

    rate, side = math.log1p(-digits / 256) - math.log1p(-rare), 1
    while side < 2**32 and rate * side**2 < (64 if side < N else 1):
        side *= 2
    for row in range(-(-N // side) if rate else 0):
        for column in range(row + 1):
            high, low, _, _ = draw(row, column, 2)
            for point in range(
                int(stats.poisson.ppf((high + low / 2**32) / 2**32, rate * side**2))
            ):
                words = draw(row, column, 3 + point // 64 * 32 + point % 32)[point // 32 % 2 * 2 :]
                u, v = row * side + words[0] % side, column * side + words[1] % side
                if v < u < N:
                    lower[u, v] = 1
    graph = lower + lower.T
    return 1 - np.eye(N, dtype=int) - graph if p > 0.5 else graph
