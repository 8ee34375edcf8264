"""W², per graph, left on the device."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import gpu_cd as cd
from experiments.benchmarks.sampling import SIZES
from experiments.benchmarks.timing import Row, seconds


def finished(call: Any, *args: Any) -> float:
    return float(call(*args)[-1, -1, -1])


def rows(device: Any) -> Iterator[Row]:
    xp, on_gpu = device.xp, device.name == "gpu"
    for N in SIZES:
        count = device.batch_size(4 * N * N)
        graphs = cd.ErdosRenyi(N, 0.1).sample(count, device=device)
        W = xp.asarray(graphs.to_dense().astype(np.float32))
        peers = {
            "float32 W @ W": seconds(partial(finished, xp.matmul, W, W), count),
            "float32 W @ W.T": seconds(partial(finished, xp.matmul, W, W.swapaxes(1, 2)), count),
        }
        ours = partial(finished, graphs.layout.square) if on_gpu else partial(cd.w2, graphs)
        yield Row(
            f"N={N}", seconds(ours, count), peers, (3 if N == 1024 else None) if on_gpu else 8
        )
