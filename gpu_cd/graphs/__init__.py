"""Batches of graphs, and the models that sample them."""

from gpu_cd.graphs.batch import GraphBatch
from gpu_cd.graphs.colored import ColoredSBM
from gpu_cd.graphs.convert import as_batch
from gpu_cd.graphs.erdos_renyi import ErdosRenyi
from gpu_cd.graphs.model import MODELS, Model, register_model
from gpu_cd.graphs.planted import PlantedSubgraph

__all__ = [
    "MODELS",
    "ColoredSBM",
    "ErdosRenyi",
    "GraphBatch",
    "Model",
    "PlantedSubgraph",
    "as_batch",
    "register_model",
]
