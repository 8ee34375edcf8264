import multiprocessing
import os
import platform
import subprocess
import sys
import threading

import pytest

import gpu_cd as cd
from gpu_cd.backend.threads import parallel_map, thread_count
from tests.examples import ROOT


def test_parallel_map_keeps_order_and_nests_inline():
    cd.set_threads(3)
    found = list(parallel_map(lambda k: (k, thread_count(), threading.get_ident()), range(50)))
    assert [row[:2] for row in found] == [(k, 1) for k in range(50)]
    assert threading.get_ident() not in {row[2] for row in found}


def edge_total(seed):
    return int(cd.ErdosRenyi(300, 0.2).sample(200, seed, device="cpu").edges.sum())


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_use_threads():
    cd.set_threads(2)
    expected = edge_total(1)
    context = multiprocessing.get_context("fork")
    child = context.Process(target=lambda: os._exit(edge_total(1) != expected), daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 processors")
@pytest.mark.parametrize("name, features", [("haswell", "+avx2,+popcnt,+bmi"), ("generic", "")])
def test_kernels_give_the_same_answers_on_older_processors(name, features, tmp_path):
    settings = {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": features, "NUMBA_CACHE_DIR": tmp_path}
    command = [sys.executable, "-m", "gpu_cd", "doctor", "--device", "cpu"]
    done = subprocess.run(
        command, env=os.environ | settings, cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
