import re
import shlex

import pytest

from gpu_cd.statistics import STATISTICS
from tests.examples import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.stem)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for block in blocks(page, "python"):
        exec(block, {})
    assert (STATISTICS.pop("paths", None) is not None) == (page.stem == "python")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["commands", "colored"])
def test_command_examples_run(name, cli):
    for block in blocks(ROOT / "docs" / f"{name}.md", "sh"):
        for line in block.replace("\\\n", "").splitlines():
            assert cli(*shlex.split(line, comments=True)[1:])[0] == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
