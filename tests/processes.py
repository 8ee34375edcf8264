"""`gpu-cd run` in a process of its own, with the statistics of faulty_plugin.py."""

import os
import subprocess
import sys
import time

from tests.examples import ROOT

# Chunks come far more often than usual, so that kills fall among the writes.
MAIN = """
import os, gpu_cd.cli.main, gpu_cd.store.store as store
store.CHUNK_SECONDS = float(os.environ.get("CHUNK_SECONDS", store.CHUNK_SECONDS))
gpu_cd.cli.main.main()
"""


def start(*arguments, **environment):
    command = [sys.executable, "-c", MAIN, "run", *arguments]
    command += ["plugins=[tests.faulty_plugin]", "report=false", "device=cpu"]
    variables = os.environ | {key: str(value) for key, value in environment.items()}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, cwd=ROOT, env=variables, **pipes)


def finish(process):
    """(exit status, stdout, stderr)"""
    try:
        out, err = process.communicate(timeout=300)
    finally:
        process.kill()
    return process.returncode, out, err


def run(*arguments, **environment):
    return finish(start(*arguments, **environment))


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)


def logged(folder):
    """A row (graphs, process, threads) for each call of `moody`."""
    lines = (folder / "log").read_text().splitlines() if (folder / "log").exists() else []
    return [tuple(map(int, line.split())) for line in lines]
