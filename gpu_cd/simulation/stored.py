"""The tables of a store, whichever kinds of study it holds."""

import logging
from collections.abc import Sequence
from typing import Any

import pandas as pd

from gpu_cd.errors import InputError
from gpu_cd.simulation.boundary import BoundaryStudy, Unfinished, boundary_table
from gpu_cd.simulation.recovery import RecoveryScorer, RecoveryStudy
from gpu_cd.simulation.scorer import Scorer
from gpu_cd.simulation.study import Study
from gpu_cd.simulation.table import PowerScorer
from gpu_cd.simulation.trial import Trial
from gpu_cd.statistics import STATISTICS
from gpu_cd.store import Store, content_id, memo
from gpu_cd.version import __version__

log = logging.getLogger(__name__)


def recorded_studies(store: Store) -> list[Any]:
    studies = []
    for description in store.studies.read().values():
        kind: Any = RecoveryStudy if "estimators" in description else Study
        try:
            studies.append(
                (BoundaryStudy if "boundary" in description else kind).from_description(description)
            )
        except (InputError, TypeError) as error:
            log.warning("Left out a study that needs a plugin or a newer gpu_cd: %s", error)
    return studies


def scorer_for(study: Any, store: Store) -> Scorer:
    return RecoveryScorer(store) if isinstance(study, RecoveryStudy) else PowerScorer(store)


def _memo_key(studies: Sequence[Any]) -> str:
    versions = {name: statistic.version for name, statistic in STATISTICS.items()}
    return content_id([__version__, versions, sorted({study.id for study in studies})])


def remembered(store: Store, studies: Sequence[Any]) -> list[pd.DataFrame] | None:
    """The tables, if a run has finished just these studies and its chunks are intact."""
    table = memo.recall(store.root, _memo_key(studies))
    return None if table is None else [table]


def tables(store: Store, studies: Sequence[Any], just_run: bool = False) -> list[pd.DataFrame]:
    """The power, recovery and boundary tables, each if it has rows."""
    if not just_run and (found := remembered(store, studies)):
        return found
    powers, skipped = PowerScorer(store), set(store.skipped.names())

    def probe(trial: Trial) -> dict[str, Any] | None:
        if powers.finished_part(trial) is trial:
            return powers.row(trial)
        if trial.key not in skipped:
            raise Unfinished
        return None

    def only(kind: type) -> list[Any]:
        return [study for study in studies if isinstance(study, kind)]

    found = [
        powers.table(only(Study)),
        RecoveryScorer(store).table(only(RecoveryStudy)),
        boundary_table(only(BoundaryStudy), probe),
    ]
    if just_run and powers.complete and len(only(Study)) == len(studies):
        memo.remember(store.root, _memo_key(studies), found[0], store.chunks_read)
    return [table for table in found if len(table)]


def joined(found: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(found, ignore_index=True) if found else pd.DataFrame()
