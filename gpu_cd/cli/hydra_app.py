"""Hydra: composing every job's configuration ahead of the work, then launching the jobs."""

import argparse
import contextlib
import copy
import os
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import hydra
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra._internal.utils import get_args_parser
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.utils import JobReturn, JobStatus
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from gpu_cd.backend.spread import visible_gpus
from gpu_cd.backend.threads import thread_count
from gpu_cd.errors import InputError, unknown

LAUNCHERS = ("basic", "joblib", "submitit")
_PACKAGE = Path(__file__).parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


def _outcome(job: JobReturn) -> Any:
    """As Hydra's own, without the line that it prints before a job's error."""
    if job.status == JobStatus.FAILED:
        raise job._return_value
    return job._return_value


@contextlib.contextmanager
def _as_hydra_expects(arguments: list[str]) -> Iterator[None]:
    """Hydra reads sys.argv, and Python 3.14's argparse rejects one of Hydra 1.3's help texts."""
    with (
        mock.patch.object(sys, "argv", ["gpu-cd run", *arguments]),
        mock.patch.object(argparse.ArgumentParser, "_check_help", lambda *_: None, create=True),
        mock.patch.dict(os.environ, HYDRA_FULL_ERROR="1"),  # lets our own errors through
        mock.patch.object(JobReturn, "return_value", JobReturn.return_value.getter(_outcome)),  # type: ignore[attr-defined]
    ):
        yield


def _keys(config: Any, prefix: str = "") -> Iterator[str]:
    for key, value in config.items():
        yield from _keys(value, f"{prefix}{key}.") if isinstance(value, dict) else [prefix + key]


def _explain(error: Exception, compose: Callable[[list[str]], DictConfig]) -> InputError:
    message = str(error).strip()
    if isinstance(error, MissingConfigException) and error.options and error.missing_cfg_file:
        group, _, name = error.missing_cfg_file.rpartition("/")
        return unknown(group, name, error.options)
    if misspelt := re.match(r"Could not override '([^']*)'", message):
        keys = [*_keys(OmegaConf.to_container(compose([]))), "model", "experiment"]
        if f"model.{misspelt[1]}" in keys:
            return InputError(f"unknown key {misspelt[1]!r}; did you mean 'model.{misspelt[1]}'?")
        return unknown("key", misspelt[1], keys)
    override = getattr(error, "override", None)
    return InputError((f"cannot read {override!r}: " if override else "") + message.splitlines()[0])


def plain(config: DictConfig) -> dict[str, Any]:
    return OmegaConf.to_container(config, resolve=True, throw_on_missing=True)  # type: ignore[return-value]


class Launch(NamedTuple):
    configs: list[dict[str, Any]]  # of each job; none if the arguments only ask for help
    overrides: list[list[str]]  # and its own arguments
    launcher: str = "basic"  # one of LAUNCHERS, or "other"
    n_jobs: int = 1  # as joblib counts them


def _workers() -> int:
    """For the workstation preset: a job for each GPU, or else for each core."""
    return len(visible_gpus()) or thread_count()


def _refuse_sweeps(overrides: list[Any]) -> None:
    """Without -m."""
    for override in overrides:
        key, _, values = override.input_line.partition("=")
        if override.is_sweep_override():
            raise InputError(
                f"{key}={values} has several values: write '{key}=[{values}]' for a grid in "
                "one job, or add -m for a job each"
            )
        if key == "hydra/launcher":
            raise InputError(f"{key}={values} needs -m, even for one job")


def compose_jobs(arguments: list[str]) -> Launch:
    OmegaConf.register_new_resolver("gpu_cd.workers", _workers, replace=True)
    with _as_hydra_expects(arguments):
        parser = get_args_parser()
        args, stray = parser.parse_known_args(arguments)
    if stray:
        raise InputError(f"unrecognized argument {stray[0]!r}; write key=value, after any options")
    if args.help or args.hydra_help or args.cfg or args.info or args.shell_completion:
        return Launch([], [])
    search = [f"hydra.searchpath=['{Path(args.config_dir).resolve()}']"] if args.config_dir else []

    def compose(overrides: list[str], with_hydra: bool = False) -> DictConfig:
        return hydra.compose(args.config_name or "config", [*overrides, *search], with_hydra)

    with hydra.initialize_config_dir(str(CONF / (args.config_path or "")), version_base="1.3"):
        try:
            parse = OverridesParser.create().parse_overrides
            single = [
                str(each.input_line)
                for each in parse(args.overrides)
                if not each.is_sweep_override()
            ]
            settings = compose(single, True).hydra
            multirun = args.multirun or settings.mode == RunMode.MULTIRUN
            preset = (settings.sweeper.get("params") or {}) if multirun else {}
            overrides = parse(
                [*(f"{key}={value}" for key, value in preset.items()), *args.overrides]
            )
            if not multirun:
                _refuse_sweeps(overrides)
            (jobs,) = BasicSweeper.split_arguments(copy.deepcopy(overrides), None)
            configs = [plain(compose(job)) for job in jobs]
            if not multirun:
                return Launch(configs, jobs)
            launcher, flags = (
                settings.launcher,
                [word for word in arguments if word not in args.overrides],
            )
            kind = next((kind for kind in LAUNCHERS if kind in launcher._target_), "other")
            return Launch(
                configs, [[*flags, *job] for job in jobs], kind, launcher.get("n_jobs", 1)
            )
        except (HydraException, OmegaConfBaseException) as error:
            raise _explain(error, compose) from error


def with_overrides(arguments: list[str], added: list[str]) -> list[str]:
    """Hydra takes its overrides as one run of words."""
    last = max(
        (k + 1 for k, word in enumerate(arguments) if re.match(r"[^-].*=", word)),
        default=len(arguments),
    )
    return [*arguments[:last], *added, *arguments[last:]]


def launch(task: Callable[[DictConfig], None], arguments: list[str]) -> None:
    with _as_hydra_expects(arguments):
        hydra.main(str(CONF), "config", version_base="1.3")(task)()
