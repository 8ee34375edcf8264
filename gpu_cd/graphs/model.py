"""What every random graph model shares."""

import abc
import dataclasses
from typing import Any, ClassVar, TypeVar

from gpu_cd.backend.choice import get_device
from gpu_cd.backend.device import Device
from gpu_cd.errors import InputError, TooLarge, unknown, whole_number
from gpu_cd.graphs import choice
from gpu_cd.graphs.batch import GraphBatch
from gpu_cd.graphs.layout import Layout, Replicates
from gpu_cd.kernels.philox import REPLICATE_LIMIT


class Model(abc.ABC):
    """A frozen dataclass of parameters. A graph is a function of (seed, model, replicate)."""

    name: ClassVar[str]
    vectors: ClassVar[tuple[str, ...]] = ()  # parameters whose value is itself a list
    N: int

    @abc.abstractmethod
    def draw(self, replicates: Replicates) -> GraphBatch: ...

    @property
    @abc.abstractmethod
    def density(self) -> float:
        """The expected fraction of pairs that are joined."""

    @property
    def layout(self) -> type[Layout]:
        return choice.choose_layout(self.N, self.density)

    def bytes_per_graph(self) -> int:
        return self.layout.bytes_per_graph(self.N, self.density)

    def sample(
        self,
        count: int,
        seed: int = 0,
        start: int = 0,
        device: str | Device = "auto",
        stream: str = "",
    ) -> GraphBatch:
        """Replicates start, ..., start + count - 1. Each named `stream` is independent."""
        count, start = whole_number("count", count), whole_number("start", start)
        if start + count > REPLICATE_LIMIT:
            raise InputError(f"replicate numbers must stay below 2^48, not reach {start + count}")
        chosen = get_device(device)
        chosen.require(count * self.bytes_per_graph(), f"{count} graph(s) at N={self.N}")
        if self.N >= 2**31 - 32:
            raise TooLarge(f"a graph holds up to 2^31 nodes, not {self.N}")
        name = f"{self.name}/{self.N}/{whole_number('seed', seed)}/{stream}"
        graphs = self.draw(Replicates(name, start, count, chosen))
        if not isinstance(graphs, GraphBatch) or (len(graphs), graphs.N) != (count, self.N):
            raise InputError(
                f"the {self.name} model must draw a GraphBatch of {count} graphs on {self.N} nodes"
            )
        return graphs

    @property
    def parameters(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}  # type: ignore[arg-type]

    @property
    def label(self) -> str:
        """For messages. Switches that are off are left out."""
        shown = {key: value for key, value in self.parameters.items() if value is not False}
        return " ".join(f"{key}={value}" for key, value in shown.items())

    def describe(self) -> dict[str, Any]:
        """What `build_model` needs to make this model again."""
        return {"name": self.name, **self.parameters}

    def _keep(self, **checked: Any) -> None:
        """Replace fields by their checked, canonical values."""
        for field, value in checked.items():
            object.__setattr__(self, field, value)


MODELS: dict[str, type[Model]] = {}
M = TypeVar("M", bound=type[Model])


def register_model(model: M) -> M:
    """Make a model known to sweeps and stores by its `name`. Usable as a decorator."""
    MODELS[model.name] = model
    return model


def build_model(description: dict[str, Any]) -> Model:
    parameters = dict(description)
    name = parameters.pop("name", None)
    if name not in MODELS:
        raise unknown("model", name, MODELS)
    fields = {field.name: field for field in dataclasses.fields(MODELS[name])}  # type: ignore[arg-type]
    for key in parameters.keys() - fields.keys():
        raise unknown(f"parameter of the {name} model", key, fields)
    for key, field in fields.items():
        if key not in parameters and field.default is dataclasses.MISSING:
            raise InputError(f"the {name} model needs a value for {key}")
    return MODELS[name](**parameters)
