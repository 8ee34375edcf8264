"""The tables of a store, whichever kinds of study it holds."""

import logging
from collections.abc import Sequence
from typing import Any

import pandas as pd

from gpu_cd.errors import InputError
from gpu_cd.simulation.recovery import RecoveryStudy, recovery_table
from gpu_cd.simulation.study import Study
from gpu_cd.simulation.table import power_table
from gpu_cd.store import Store

log = logging.getLogger(__name__)


def recorded_studies(store: Store) -> list[Study | RecoveryStudy]:
    studies: list[Study | RecoveryStudy] = []
    for description in store.studies():
        try:
            kind = RecoveryStudy if "estimators" in description else Study
            studies.append(kind.from_description(description))
        except InputError as error:
            log.warning("Left out a study that needs a plugin or a newer gpu_cd: %s", error)
    return studies


def tables(store: Store, studies: Sequence[Any]) -> list[pd.DataFrame]:
    """The power table and the recovery table, each if it has rows."""
    power = power_table(store, (study for study in studies if isinstance(study, Study)))
    recovery = recovery_table(
        store, (study for study in studies if isinstance(study, RecoveryStudy))
    )
    return [table for table in (power, recovery) if len(table)]


def joined(found: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(found, ignore_index=True) if found else pd.DataFrame()
