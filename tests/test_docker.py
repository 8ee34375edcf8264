import tomllib

import pytest
from packaging.requirements import Requirement

from tests.examples import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


@pytest.mark.parametrize("name", ["requirements", "cuda12", "cuda13"])
def test_the_images_pins_meet_the_projects_requirements(name):
    lines = (ROOT / "docker" / f"{name}.txt").read_text().splitlines()[1:]
    pins = dict(line.split("==") for line in lines)
    wanted = PROJECT["optional-dependencies"].get(name, PROJECT["dependencies"])
    for requirement in map(Requirement, wanted):
        assert pins[requirement.name] in requirement.specifier
