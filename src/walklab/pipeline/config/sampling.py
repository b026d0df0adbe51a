"""The options of the `target` and `sampler` groups."""

from typing import Annotated

from pydantic import Field

from walklab.pipeline.config.fields import Option, Real, Text


class OnGraph(Option):
    uses = ("graph",)


class OnBits(Option):
    uses = ("k",)


class Uniform(OnGraph):
    """The same weight on every node of the graph"""


class Degree(OnGraph):
    """Each node of the graph weighs its degree"""


class Weights(OnGraph):
    """A file of nodes and weights, such as words per page"""

    path: Text


class IndependentBits(OnBits):
    """k bits, each 1 with probability p"""

    p: Annotated[Real, Field(gt=0, lt=1)]


class CurieWeiss(OnBits):
    """k spins that all attract one another; two modes once beta passes 1"""

    beta: Real


class Metropolis(Option):
    """Algorithm 1, as the lecture has it"""


TARGETS: dict[str, type[Option]] = {
    "uniform": Uniform,
    "degree": Degree,
    "weights": Weights,
    "independent_bits": IndependentBits,
    "curie_weiss": CurieWeiss,
}
SAMPLERS: dict[str, type[Option]] = {"metropolis": Metropolis}
