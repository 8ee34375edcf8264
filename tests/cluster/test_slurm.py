import pytest

from tests.processes import finish, logged, run, start, wait_until

CELLS = "model.N=20", "model.n=6", "tests=[moody,spectral]", "replicates=400"


@pytest.mark.slurm
def test_a_requeued_array_gives_the_local_table(slurm, tmp_path):
    status, expected, _ = run("model.p1=[0.3,0.6,0.9]", *CELLS, f"store={tmp_path / 'local'}")
    assert status == 0
    launcher = "-m", "hydra/launcher=slurm_cpu", "hydra.launcher.cpus_per_task=1"
    sweep = *launcher, "model.p1=0.3,0.6,0.9", *CELLS, f"store={tmp_path / 'shared'}"
    process = start(*sweep, FAULTS=tmp_path, SECONDS_EACH=0.01)
    wait_until(lambda: len(logged(tmp_path)) >= 4 or process.poll() is not None)
    job = slurm("squeue", "-h", "-t", "running", "-o", "%i").split()[0]
    slurm("scontrol", "requeue", job)
    wait_until(lambda: slurm("squeue", "-h", "-j", job, "-o", "%T") == "PENDING")
    assert "Restarts=1" in slurm("scontrol", "show", "job", job)
    slurm("scontrol", "update", f"JobId={job}", "StartTime=now")
    status, out, err = finish(process)
    assert (status, out) == (0, expected), err
    graphs, processes, _ = zip(*logged(tmp_path), strict=True)
    assert len(set(processes)) == 4
    assert sum(graphs) <= (2 + 3) * 400 + max(graphs)  # the null once, and one batch lost at most
