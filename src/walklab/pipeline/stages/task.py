"""What a stage is given, and what it returns."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from walklab.errors import OutOfReach

if TYPE_CHECKING:
    import numpy as np

    from walklab.chains.chain import Chain
    from walklab.chains.split import Rounds
    from walklab.claims.finding import Finding
    from walklab.claims.gaps import Gap
    from walklab.graphs.graph import Graph


class NotApplicable(OutOfReach):
    """The case lacks what its stage is about, such as a walk to follow."""


class Stored(Protocol):
    def result(self, key: str) -> dict[str, Any]: ...

    def arrays(self, key: str) -> dict[str, Any]: ...


@dataclass(frozen=True)
class Task:
    """`task["alpha"]` is a setting. A stage that raises `OutOfReach` is reported as undecided."""

    params: dict[str, Any]
    seed: int
    inputs: dict[str, str]
    stored: Stored
    #: What other jobs have computed of it, if the case was split.
    rounds: Rounds = ()

    def __getitem__(self, key: str) -> Any:
        return self.params[key]

    def option(self, group: str) -> dict[str, Any]:
        """The parameters of the group's option, by their own names."""
        own = {key: value for key, value in self.params.items() if key.startswith(f"{group}.")}
        return {key.partition(".")[2]: value for key, value in own.items()}

    def tables(self, stage: str) -> dict[str, dict[str, Any]]:
        """What an input stage measured."""
        result = self.stored.result(self.inputs[stage])
        if result["declined"]:
            raise (NotApplicable if result["finding"] else OutOfReach)(result["declined"])
        return dict(result["tables"])

    @property
    def graph(self) -> Graph:
        """The whole graph."""
        return _inputs().graph_of(self)

    @property
    def walked_graph(self) -> Graph:
        """The part of the graph that is walked on. A transition matrix is taken whole."""
        return _inputs().walked_graph(self)

    @property
    def chain(self) -> Chain:
        return _inputs().chain_of(self)

    @property
    def start(self) -> np.ndarray:
        """The chain's law at step 0."""
        return _inputs().start_of(self, self.chain)

    def node_weights(self, path: str, part: Graph) -> np.ndarray:
        """What a file gives the nodes of a part of the graph. It lists those of the whole."""
        from walklab.io.weights import read_node_weights

        labels, trimmed = self.graph.labels, bool(self.params.get("min_degree"))
        return read_node_weights(path, labels, allow_others=trimmed)[labels.positions(part.labels)]

    @property
    def gap(self) -> Gap:
        return _inputs().gap_of(self)


def _inputs() -> Any:
    from walklab.pipeline.stages import inputs

    return inputs


@dataclass(frozen=True)
class Output:
    """`tables` maps each table's name to its columns, where a single value fills its column."""

    tables: dict[str, dict[str, Any]] = field(default_factory=dict)
    finding: dict[str, Any] | None = None
    #: For later stages.
    arrays: dict[str, Any] | None = None

    @classmethod
    def of(cls, finding: Finding) -> Output:
        comparisons = [asdict(comparison) for comparison in finding.comparisons]
        return cls(finding.tables, {"comparisons": comparisons, "missing": finding.missing})
