"""From a job's configuration to the studies that it asks for."""

import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpu_cd.backend.choice import NAMES
from gpu_cd.cli.plugins import import_plugins
from gpu_cd.errors import InputError, flag, unknown, whole_number
from gpu_cd.simulation.recovery import RecoveryStudy
from gpu_cd.simulation.study import Study, axis, expand_grid

STATISTIC_OPTIONS = ("budget", "moves", "sizes", "tol", "iterations", "solver")


def _power_studies(cells: list[Any], config: dict[str, Any]) -> list[Study]:
    settings = itertools.product(*(axis(k, config[k]) for k in ("level", "seed", "p0_known")))
    shared = {key: config[key] for key in ("tests", "replicates", "calibration")}
    shared["options"] = {key: config[key] for key in STATISTIC_OPTIONS} | config["options"]
    return [
        Study.checked(cells, level=level, seed=seed, p0_known=known, **shared)
        for level, seed, known in settings
    ]


@dataclass(frozen=True)
class Job:
    studies: list[Study | RecoveryStudy]
    skipped: list[str]
    store: Path
    device: str
    threads: int | None
    report: bool

    @classmethod
    def checked(cls, config: dict[str, Any]) -> "Job":
        import_plugins(config["plugins"])
        if not isinstance(config["store"], str | int) or config["store"] == "":
            raise InputError(f"store must be a folder's name, not {config['store']!r}")
        if config["device"] not in NAMES:
            raise unknown("device", config["device"], NAMES)
        if not isinstance(config["model"], dict):
            raise InputError("model must name a file in conf/model, such as model=planted")
        cells, skipped = expand_grid(config["model"])
        studies: list[Any]
        if config["model"]["name"] == "colored":
            arguments = cells, config["estimators"], config["replicates"]
            seeds = axis("seed", config["seed"])
            studies = [RecoveryStudy.checked(*arguments, seed, config["budget"]) for seed in seeds]
        else:
            studies = _power_studies(cells, config)
        return cls(
            [study for study in studies if study.trials],
            [*skipped, *(line for study in studies for line in study.skipped)],
            Path(str(config["store"])).expanduser(),
            config["device"],
            None if config["threads"] is None else whole_number("threads", config["threads"], 1),
            flag("report", config["report"]),
        )
