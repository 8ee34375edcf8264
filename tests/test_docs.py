"""Every example in the manual runs. Blocks marked `bash` need a cluster or a Docker engine."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.examples import ROOT

PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("experiments/*/*.md")),
]
# Run by other tests, by .ci/run or by hand, as they take minutes.
ELSEWHERE = re.compile(r"^(make|pip|python -m experiments)\b.*\n", re.MULTILINE)


def examples(page):
    found = re.findall(r"```(python|sh)\n(.*?)```", page.read_text(), re.DOTALL)
    return [(kind, rest) for kind, text in found if (rest := ELSEWHERE.sub("", text))]


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.stem)
def test_examples_run_in_order(page, tmp_path):
    """A Python block that starts with a file's name is saved under it."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for kind, text in examples(page):
        if named := re.match(r"# (\w+\.py)\n", text):
            (tmp_path / named[1]).write_text(text)
            continue
        command = [sys.executable, "-c"] if kind == "python" else ["bash", "-ec"]
        done = subprocess.run(
            [*command, text], cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True
        )
        assert done.returncode == 0, done.stderr.decode()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: f"{page.parent.name}/{page.stem}")
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (name, anchor)
