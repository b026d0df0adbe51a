"""The options of the `target` and `sampler` groups."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from walklab.pipeline.config.fields import Count, Option, Probability, Real, Text, Whole

Chance = Annotated[Real, Field(gt=0, lt=1)]


class OnNodes(Option):
    """A target whose states are the nodes of the graph. All others' are strings of bits."""

    uses = ("graph",)


class Uniform(OnNodes):
    """The same weight on every node of the graph"""


class Degree(OnNodes):
    """Each node of the graph weighs its degree"""


class Weights(OnNodes):
    """A file of nodes and weights, such as words per page"""

    path: Text


class OnBits(Option):
    uses = ("k",)


class IndependentBits(OnBits):
    """k bits, each 1 with probability p"""

    p: Chance


class CurieWeiss(OnBits):
    """k spins that all attract one another; two modes once beta passes 1"""

    beta: Real


class CustomTarget(OnBits):
    """Your own Python file, which defines log_f(x) for an array of k bits"""

    path: Text
    vectorised: bool | None = None


class OnSites(Option):
    """A target with a bit for each site of a file of couplings, or each node of the graph."""

    path: Text | None = None
    format: Text | None = None
    matrix: bool | None = None

    def reads(self) -> tuple[str, ...]:
        return ("graph",) if self.path is None else ()

    @model_validator(mode="after")
    def _reading_needs_a_file(self) -> Self:
        for name in ("format", "matrix", "diagonal"):
            if self.path is None and getattr(self, name, None) is not None:
                raise ValueError(f"target.{name} says how to read target.path, which is not given")
        return self


class Ising(OnSites):
    """Spins coupled as a file says or, with no path, along the edges of the graph"""

    beta: Real
    field: Real = 0.0
    diagonal: Literal["field", "ignore"] | None = None


class MaxCut(OnSites):
    """Cuts of a file's weighted edges or, with no path, of the graph; heavier ones are likelier"""

    beta: Real


class Qubo(OnSites):
    """Low values of x'Qx, with Q from a file"""

    path: Text
    beta: Real


class HardCore(OnSites):
    """Independent sets of a file's edges or, with no path, of the graph"""

    fugacity: Annotated[Real, Field(gt=0)]


class VariableSelection(Option):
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

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.path is not None and self.rows is not None:
            raise ValueError("target.rows is for a generated table, and target.path is given")
        for name in ("response", "logs", "drop"):
            if self.path is None and getattr(self, name) is not None:
                raise ValueError(f"target.{name} names columns of target.path, which is not given")
        return self


class SamplerOption(Option):
    #: Whether its states must be strings of bits.
    needs_bits: ClassVar[bool] = False


class Metropolis(SamplerOption):
    """Algorithm 1, as the lecture has it"""


class Lazy(SamplerOption):
    """Algorithm 1, but each step does nothing with probability stay"""

    stay: Chance


class DegreeCorrected(SamplerOption):
    """Propose a uniform neighbour, and correct for the degrees"""


class HeatBath(SamplerOption):
    """Glauber dynamics: accept with probability f(v) / (f(u) + f(v))"""


class Informed(SamplerOption):
    """Look at all k flips, and favour those that raise f"""

    needs_bits = True


class Tempering(SamplerOption):
    """Replicas at powers of f that swap; with no powers, a short trial spaces them"""

    needs_bits = True
    powers: list[Probability] | None = Field(None, description="a list such as [1,0.5,0.2]")

    @model_validator(mode="after")
    def _a_ladder(self) -> Self:
        powers = self.powers
        if powers is not None and not (1 in powers and len(powers) == len(set(powers)) > 1):
            raise ValueError("powers must be 1 and some different numbers in [0, 1)")
        return self


class ProposalGraph(SamplerOption):
    """Algorithm 1 with other neighbours: two_flips, mirror, ring, random or complete"""

    needs_bits = True
    kind: Literal["two_flips", "mirror", "ring", "random", "complete"]


class CustomSampler(SamplerOption):
    """Your own Python file, which defines propose(x, rng), and log_q(x, y) unless symmetric"""

    path: Text


TARGETS: dict[str, type[Option]] = {
    "uniform": Uniform,
    "degree": Degree,
    "weights": Weights,
    "independent_bits": IndependentBits,
    "curie_weiss": CurieWeiss,
    "ising": Ising,
    "max_cut": MaxCut,
    "qubo": Qubo,
    "hard_core": HardCore,
    "variable_selection": VariableSelection,
    "custom": CustomTarget,
}
ON_NODES = tuple(name for name, model in TARGETS.items() if issubclass(model, OnNodes))
SAMPLERS: dict[str, type[Option]] = {
    "metropolis": Metropolis,
    "lazy": Lazy,
    "degree_corrected": DegreeCorrected,
    "heat_bath": HeatBath,
    "informed": Informed,
    "tempering": Tempering,
    "proposal_graph": ProposalGraph,
    "custom": CustomSampler,
}
