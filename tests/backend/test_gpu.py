import re

import numpy as np
import pandas as pd
import pytest

import gpu_cd as cd
from gpu_cd.backend import choice
from gpu_cd.kernels import all_kernels
from tests.emulator import EmulatedGpu, KernelFault, compiler
from tests.emulator.arrays import FakeCupy

KERNELS = all_kernels()
each_kernel = pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name)


def unguarded(*args, **keywords):
    device = EmulatedGpu(*args, **keywords)
    device._verified = set(KERNELS)
    return device


def named(name):
    return next(kernel for kernel in KERNELS if kernel.name == name)


@each_kernel
def test_known_answer(kernel, device):
    assert kernel.known_answer(device)


@pytest.mark.slow
@each_kernel
@pytest.mark.parametrize(
    "architecture, narrow", [("sm_80", True), ("sm_90", True), ("sm_90", False)]
)
def test_compiles_without_spills(kernel, architecture, narrow, emulated):
    assert kernel.known_answer(emulated)
    source = compiler.transpile(
        kernel.body, compiler.signature(emulated.launched[kernel.body], narrow)
    )
    spills = re.findall(r"(\d+) bytes spill", compiler.resource_report(source, architecture))
    assert spills and set(spills) == {"0"}


@pytest.mark.slow
@each_kernel
@pytest.mark.parametrize("sanitizer", ["thread", "address,undefined"])
def test_sanitizers_find_nothing(kernel, sanitizer, emulated):
    assert kernel.known_answer(unguarded(sanitizer))


@pytest.mark.slow
@pytest.mark.parametrize("sanitizer", ["thread", "address,undefined"])
def test_sanitizers_find_nothing_when_a_block_takes_several_graphs(sanitizer, emulated, layout):
    graphs = cd.PlantedSubgraph(70, 40, 0.1, 0.6).sample(5, device=unguarded(sanitizer))
    for name in ("spectral", "signed_triangles", "sgnq", "search_scan"):
        assert np.isfinite(cd.compute(name, graphs, n=4, moves=40).value).all()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sample_bits", "top_eigenvalue"])
def test_thread_sanitizer_sees_a_removed_barrier(name, emulated):
    device = unguarded("thread", lambda code: code.replace("__syncthreads();", "", 1))
    with pytest.raises(KernelFault, match="data race"):
        named(name).known_answer(device)


@pytest.mark.slow
def test_address_sanitizer_sees_short_shared_memory(emulated):
    device = unguarded("address,undefined", lambda code: code.replace("[4096];", "[100];"))
    with pytest.raises(KernelFault, match="heap-buffer-overflow"):
        named("square").known_answer(device)


def test_a_faulty_compiler_gives_an_error_every_time_and_never_a_table(emulated):
    device = EmulatedGpu(edit=lambda code: code.replace("__popc(", "__popc(~1u & "))
    for _ in range(2):
        with pytest.raises(cd.DeviceError, match="bit_degrees gave a wrong answer"):
            cd.power(cd.PlantedSubgraph(20, 5, 0.2, 0.9), ["max_degree"], 20, device=device)


def test_a_kernel_that_does_not_compile_is_named(emulated):
    device = EmulatedGpu(edit=lambda code: code + "nonsense")
    with pytest.raises(cd.DeviceError, match="sample_bits failed on its known-answer case"):
        cd.ErdosRenyi(5, 0.5).sample(1, device=device)


@pytest.mark.parametrize("p0_known", [True, False])
def test_power_table_equals_the_cpu(gpu, p0_known):
    model = cd.PlantedSubgraph(37, 9, 0.2, 0.8)
    tests = ["max_degree", "degree_variance", "w2_top", "spectral", "signed_triangles"]
    on_cpu, on_gpu = (
        cd.power(model, tests, 25, p0_known=p0_known, device=device) for device in ("cpu", gpu)
    )
    pd.testing.assert_frame_equal(on_cpu, on_gpu, rtol=1e-5)


def test_only_per_graph_results_come_back(emulated):
    model = cd.PlantedSubgraph(150, 20, 0.1, 0.5)
    for _ in range(2):  # the first round runs the known-answer cases
        emulated.xp._downloaded = 0
        graphs = model.sample(3, device=emulated)
        for name in ("degree_variance", "w2_top", "spectral", "signed_triangles"):
            cd.compute(name, graphs)
    assert emulated.xp._downloaded == 3 * 10 * 8


def test_the_stand_in_offers_only_what_cupy_has(emulated):
    import cupy

    def check(fake, real):
        for name in (name for name in dir(fake) if not name.startswith("_")):
            assert hasattr(real, name), name
            if not callable(getattr(fake, name)):
                check(getattr(fake, name), getattr(real, name))

    check(FakeCupy(), cupy)
    with pytest.raises(TypeError):
        np.asarray(FakeCupy().zeros((2,), int))


@pytest.mark.parametrize(
    "packages, failure, cause",
    [
        ([], ImportError("cupy"), "CuPy is not installed"),
        (["cupy-cuda12x", "cupy-cuda13x"], ImportError("x"), "conflict"),
        (["cupy-cuda13x"], RuntimeError("cudaErrorInsufficientDriver"), "too old for cupy-cuda13x"),
    ],
)
def test_an_unusable_gpu_is_explained_and_never_replaced(
    packages, failure, cause, monkeypatch, cli
):
    def fail():
        raise failure

    monkeypatch.setattr(choice, "open_gpu", fail)
    monkeypatch.setattr(choice, "cupy_packages", lambda: packages)
    monkeypatch.setattr(choice, "gpu_present", lambda: True)
    monkeypatch.setattr(choice, "find_gpu", choice.find_gpu.__wrapped__)
    with pytest.raises(cd.DeviceError, match=cause):
        cd.ErdosRenyi(5, 0.5).sample(1, device="gpu")
    status, out, _ = cli("doctor")
    assert status == 1 and cause in out


def test_doctor_runs_every_kernel_on_the_gpu(gpu, monkeypatch, cli):
    monkeypatch.setattr(choice, "find_gpu", lambda: gpu)
    status, out, _ = cli("doctor")
    assert status == 0 and out.count(" ok ") == 2 * len(KERNELS)
