"""From a job's configuration to the studies that it asks for."""

import functools
import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpu_cd.backend.choice import NAMES
from gpu_cd.cli.plugins import import_plugins
from gpu_cd.errors import InputError, flag, unknown, whole_number
from gpu_cd.simulation.boundary import BoundaryStudy, unused
from gpu_cd.simulation.driver import AnyStudy
from gpu_cd.simulation.recovery import RecoveryStudy
from gpu_cd.simulation.series import Shard
from gpu_cd.simulation.study import Study, axis, expand_grid

STATISTIC_OPTIONS = ("budget", "moves", "sizes", "tol", "iterations", "solver")


def _power_studies(cells: list[Any], config: dict[str, Any]) -> list[Any]:
    settings = itertools.product(*(axis(k, config[k]) for k in ("level", "seed", "p0_known")))
    shared = {key: config[key] for key in ("tests", "replicates", "calibration", "precision")}
    shared["options"] = {key: config[key] for key in STATISTIC_OPTIONS} | config["options"]
    studies = [
        Study.checked(cells, level=level, seed=seed, p0_known=known, **shared)
        for level, seed, known in settings
    ]
    if config["boundary"] is None:
        return studies
    return [
        BoundaryStudy.checked(study, config["boundary"], target, config["boundary_range"])
        for study in studies
        for target in axis("boundary_power", config["boundary_power"])
    ]


def _shard(config: dict[str, Any]) -> Shard:
    count = whole_number("shards", config["shards"], 1)
    if config["shard"] is None and count > 1:
        raise InputError(f"shards={count} needs a shard: add -m 'shard=range({count})'")
    if (number := whole_number("shard", config["shard"] or 0)) >= count:
        raise InputError(f"shard={number} needs shards to be more than that, not {count}")
    if count > 1 and not config["precision"] is config["boundary"] is None:
        raise InputError("shards need a fixed number of replicates, not precision or a boundary")
    return Shard(number, count)


@dataclass(frozen=True)
class Job:
    studies: list[AnyStudy]
    skipped: list[str]
    store: Path
    device: str
    threads: int | None
    report: bool
    shard: Shard
    dry_run: bool

    @classmethod
    def checked(cls, config: dict[str, Any]) -> "Job":
        import_plugins(config["plugins"])
        if not isinstance(config["store"], str | int) or config["store"] == "":
            raise InputError(f"store must be a folder's name, not {config['store']!r}")
        if config["device"] not in NAMES:
            raise unknown("device", config["device"], NAMES)
        if not isinstance(config["model"], dict):
            raise InputError("model must name a file in conf/model, such as model=planted")
        if (colored := config["model"].get("name") == "colored") and config["boundary"]:
            raise InputError("a boundary search needs tests, which the colored model has none of")
        cells, skipped = expand_grid(config["model"], functools.partial(unused, config["boundary"]))
        studies: list[Any]
        if colored:
            arguments = cells, config["estimators"], config["replicates"]
            seeds = axis("seed", config["seed"])
            studies = [
                RecoveryStudy.checked(*arguments, seed, config["budget"], config["precision"])
                for seed in seeds
            ]
        else:
            studies = _power_studies(cells, config)
        return cls(
            [study for study in studies if study.trials],
            [*skipped, *(line for study in studies for line in study.skipped)],
            Path(str(config["store"])).expanduser(),
            config["device"],
            None if config["threads"] is None else whole_number("threads", config["threads"], 1),
            flag("report", config["report"]),
            _shard(config),
            flag("dry_run", config["dry_run"]),
        )
