"""The `target` group: the weights f that a sampler aims at."""

from __future__ import annotations

from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from walklab.errors import InputError
from walklab.pipeline.config.custom import UsersFile
from walklab.pipeline.config.fields import Chance, Count, Real, Text, Whole
from walklab.pipeline.config.options import Group, Option
from walklab.pipeline.stages.task import Task
from walklab.pipeline.user_code import watching
from walklab.pipeline.user_code.loading import unseen_by

if TYPE_CHECKING:
    import numpy as np

    from walklab.graphs.graph import Graph
    from walklab.graphs.labels import Labels
    from walklab.sampling.targets.target import Target

WEIGHED_BITS = 24
HASHED_BITS = 16


class TargetOption(Option):
    #: Whether its states are the nodes of the graph. All others' are arrays of sites.
    on_nodes: ClassVar[bool] = False
    #: Whether each evaluation of f calls Python.
    in_python: ClassVar[bool] = False

    def build(self, task: Task) -> Target:
        """f on arrays of sites. A target on nodes is taken on the hypercube's."""
        raise NotImplementedError

    def weights(self, task: Task, graph: Graph) -> np.ndarray:
        """f at each node of `graph`, for a target on nodes."""
        raise NotImplementedError

    def values(self) -> int:
        """How many values a site has; 0 if only a job can tell."""
        return 2

    def refuse_unworkable(self, k: int) -> None:
        """Raise an InputError if it cannot have k bits. k is 0 where only a job can tell."""


TARGETS = Group[TargetOption]("target")


def _on_bits() -> Any:
    from walklab.sampling.targets import on_bits

    return on_bits


def _problems() -> Any:
    from walklab.pipeline.stages import problems

    return problems


class OnNodes(TargetOption):
    uses, on_nodes = ("graph",), True


@TARGETS.entry("uniform")
class Uniform(OnNodes):
    """The same weight on every node of the graph"""

    def build(self, task: Task) -> Target:
        return _problems().constant(task["k"], 1)

    def weights(self, task: Task, graph: Graph) -> np.ndarray:
        return graph.degrees**0.0


@TARGETS.entry("degree")
class Degree(OnNodes):
    """Each node of the graph weighs its degree"""

    def build(self, task: Task) -> Target:
        return _problems().constant(task["k"], task["k"])

    def weights(self, task: Task, graph: Graph) -> np.ndarray:
        return graph.degrees


@TARGETS.entry("weights")
class Weights(OnNodes):
    """A file of nodes and weights, such as words per page"""

    path: Text

    def build(self, task: Task) -> Target:
        return _problems().weighed_bits(self.path, task["k"])

    def weights(self, task: Task, graph: Graph) -> np.ndarray:
        return task.node_weights(self.path, graph)

    def refuse_unworkable(self, k: int) -> None:
        if k > WEIGHED_BITS:
            raise InputError(f"target=weights lists every state, so k is at most {WEIGHED_BITS}.")


class OnBits(TargetOption):
    uses = ("k",)


@TARGETS.entry("independent_bits")
class IndependentBits(OnBits):
    """k bits, each 1 with probability p"""

    p: Chance

    def build(self, task: Task) -> Target:
        return _on_bits().IndependentBits(task["k"], self.p)


@TARGETS.entry("curie_weiss")
class CurieWeiss(OnBits):
    """k spins that all attract one another; two modes once beta passes 1"""

    beta: Real

    def build(self, task: Task) -> Target:
        return _on_bits().CurieWeiss(task["k"], self.beta)


class OnSites(TargetOption):
    """A target with a site for each row of a file of couplings, or each node of the graph."""

    path: Text | None = None
    format: Text | None = None
    matrix: bool | None = None

    def reads(self) -> tuple[str, ...]:
        return ("graph",) if self.path is None else ()

    def couplings(self, task: Task) -> tuple[Any, Labels]:
        """The matrix as it is listed, and the names of the sites."""
        from walklab.io.numeric import read_couplings

        if self.path is None:
            return _problems().without_loops(task.graph), task.graph.labels
        return read_couplings(
            self.path, model=self.name, format=self.format, matrix=bool(self.matrix)
        )

    @model_validator(mode="after")
    def _reading_needs_a_file(self) -> Self:
        for name in ("format", "matrix", "diagonal"):
            if self.path is None and self.settings().get(name) is not None:
                raise ValueError(f"target.{name} says how to read target.path, which is not given")
        return self


@TARGETS.entry("ising")
class Ising(OnSites):
    """Spins coupled as a file says or, with no path, along the edges of the graph"""

    beta: Real
    field: Real = 0.0
    diagonal: Literal["field", "ignore"] | None = None

    def build(self, task: Task) -> Target:
        listed, sites = self.couplings(task)
        if listed.diagonal().any() and self.diagonal is None:
            raise InputError(
                f"{Path(str(self.path)).name} couples a spin to itself. Add target.diagonal=field "
                "if those entries are the spins' own fields, or target.diagonal=ignore."
            )
        field = self.field + listed.diagonal() * (self.diagonal == "field")
        return _on_bits().Ising(_problems().both_ways(listed), self.beta, field).with_names(sites)


@TARGETS.entry("max_cut")
class MaxCut(OnSites):
    """Cuts of a file's weighted edges or, with no path, of the graph; heavier ones are likelier"""

    beta: Real

    def build(self, task: Task) -> Target:
        listed, sites = self.couplings(task)
        return _on_bits().MaxCut(_problems().both_ways(listed), self.beta).with_names(sites)


@TARGETS.entry("qubo")
class Qubo(OnSites):
    """Low values of x'Qx, with Q from a file"""

    path: Text
    beta: Real

    def build(self, task: Task) -> Target:
        listed, sites = self.couplings(task)
        return _on_bits().QUBO(listed, self.beta).with_names(sites)


@TARGETS.entry("hard_core")
class HardCore(OnSites):
    """Independent sets of a file's edges or, with no path, of the graph"""

    fugacity: Annotated[Real, Field(gt=0)]

    def build(self, task: Task) -> Target:
        listed, sites = self.couplings(task)
        return _on_bits().HardCore(listed, self.fugacity).with_names(sites)


@TARGETS.entry("potts")
class Potts(OnSites):
    """Sites of q colours that favour agreeing, as a file says or along the edges of the graph"""

    q: Annotated[Whole, Field(ge=2)]
    beta: Real

    def build(self, task: Task) -> Target:
        from walklab.sampling.targets.factors import Potts

        listed, sites = self.couplings(task)
        return Potts(_problems().both_ways(listed), self.q, self.beta).with_names(sites)

    def values(self) -> int:
        return self.q


@TARGETS.entry("factors")
class Factors(TargetOption):
    """A product of small tables, from a UAI file"""

    path: Text

    def build(self, task: Task) -> Target:
        from walklab.io.factors import read_factors

        return read_factors(self.path)

    def values(self) -> int:
        return 0


@TARGETS.entry("variable_selection")
class VariableSelection(TargetOption):
    """Which predictors explain a response: in your table or, with no path, k generated ones"""

    path: Text | None = None
    response: Text | None = None
    logs: list[Text] | Text | None = Field(
        None, description="a list of columns such as [a,b], or positive for all that are"
    )
    drop: list[Text] | Text | None = None
    inclusion: Chance | None = None
    max_size: Count | None = None
    rows: Annotated[Whole, Field(ge=3, le=10_000)] | None = None

    def reads(self) -> tuple[str, ...]:
        return ("k",) if self.path is None else ()

    def build(self, task: Task) -> Target:
        if self.path is None:
            columns = _problems().generated_columns(task["k"], self.rows)
        else:
            columns = _problems().chosen_columns(self.settings())
        return _problems().regression(columns, self.inclusion, self.max_size)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.path is not None and self.rows is not None:
            raise ValueError("target.rows is for a generated table, and target.path is given")
        for name in ("response", "logs", "drop"):
            if self.path is None and getattr(self, name) is not None:
                raise ValueError(f"target.{name} names columns of target.path, which is not given")
        return self


@TARGETS.entry("custom")
class CustomTarget(UsersFile, OnBits):
    """Your own Python file, which defines log_f(x) for an array of k bits"""

    functions, in_python = {"log_f": ("x",)}, True
    vectorised: bool | None = None

    def build(self, task: Task) -> Target:
        k = task["k"]
        target = _on_bits().as_target(self.load(task)["log_f"], k, self.vectorised)
        self.note_returned({"k": k}, _problems().some_values(target))
        if unseen_by(watching.active[-1]) and self.is_known_by_its_result(task):
            # The case then works from this table, whatever becomes of the files that gave it.
            table = _on_bits().log_f_table(target)
            self.note_returned({"k": k, "states": "all"}, sha256(table.tobytes()).hexdigest())
            return _on_bits().as_target(table, k)
        return target

    def is_known_by_its_result(self, task: Task) -> bool:
        return bool(task["k"] <= HASHED_BITS)
