"""The ready-made families of graphs. Each entry has its settings, its size and its builder."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from walklab.pipeline.config.fields import Count, Probability, Real, Whole
from walklab.pipeline.config.options import GraphOption, Group, Size
from walklab.pipeline.stages.task import Task
from walklab.report.study import growth as laws

GRAPHS = Group[GraphOption]("graph")


def _families() -> Any:
    from walklab.graphs import families

    return families


class Example(GraphOption):
    def size(self, k: int) -> Size:
        return Size(5, 6)


@GRAPHS.entry("path3")
class Path3(Example):
    """The lecture's running example, 1-2-3"""

    def build(self, task: Task) -> Any:
        return _families().path3()


@GRAPHS.entry("bowtie")
class Bowtie(Example):
    """The lecture's two triangles that share a node"""

    def build(self, task: Task) -> Any:
        return _families().bowtie()


class Sparse(GraphOption):
    n: Annotated[Whole, Field(ge=2)]

    def size(self, k: int) -> Size:
        return Size(self.n, self.n * self.edges_per_node())

    def edges_per_node(self) -> float:
        return 1


class Dense(Sparse):
    def edges_per_node(self) -> float:
        return self.n / 2


@GRAPHS.entry("path")
class Line(Sparse):
    """n nodes in a line"""

    def build(self, task: Task) -> Any:
        return _families().path(self.n)

    def growth(self) -> laws.Growth | None:
        return laws.QUADRATIC


@GRAPHS.entry("cycle")
class Cycle(Sparse):
    """n nodes in a ring"""

    n: Annotated[Whole, Field(ge=3)]
    directed: bool = False

    def build(self, task: Task) -> Any:
        return _families().cycle(self.n, self.directed)

    def growth(self) -> laws.Growth | None:
        return None if self.directed else laws.QUADRATIC


@GRAPHS.entry("complete")
class Complete(Dense):
    """Every pair joined"""

    def build(self, task: Task) -> Any:
        return _families().complete(self.n)


@GRAPHS.entry("star")
class Star(Sparse):
    """One node joined to all others"""

    def build(self, task: Task) -> Any:
        return _families().star(self.n)


@GRAPHS.entry("tree")
class Tree(Sparse):
    """A tree, filled level by level"""

    branching: Count

    def build(self, task: Task) -> Any:
        return _families().tree(self.n, self.branching)

    def growth(self) -> laws.Growth | None:
        return laws.LINEAR if self.branching > 1 else None


@GRAPHS.entry("barbell")
class Barbell(Dense):
    """Two cliques of n/3 nodes joined by a path"""

    n: Annotated[Whole, Field(ge=6)]

    def build(self, task: Task) -> Any:
        return _families().barbell(self.n)

    def growth(self) -> laws.Growth | None:
        return laws.CUBIC


@GRAPHS.entry("lollipop")
class Lollipop(Dense):
    """A clique of n/2 nodes with a tail"""

    n: Annotated[Whole, Field(ge=4)]

    def build(self, task: Task) -> Any:
        return _families().lollipop(self.n)

    def growth(self) -> laws.Growth | None:
        return laws.QUADRATIC


@GRAPHS.entry("grid")
class Grid(GraphOption):
    """A rectangular lattice"""

    rows: Count
    cols: Count

    def size(self, k: int) -> Size:
        return Size(self.rows * self.cols, 2 * self.rows * self.cols)

    def build(self, task: Task) -> Any:
        return _families().grid(self.rows, self.cols)

    def growth(self) -> laws.Growth | None:
        return laws.LINEAR


@GRAPHS.entry("torus")
class Torus(Grid):
    """A lattice that wraps around"""

    rows: Annotated[Whole, Field(ge=3)]
    cols: Annotated[Whole, Field(ge=3)]

    def build(self, task: Task) -> Any:
        return _families().torus(self.rows, self.cols)


@GRAPHS.entry("hypercube")
class Hypercube(GraphOption):
    """Strings of k bits, joined when they differ in one"""

    uses, is_cube = ("k",), True

    def size(self, k: int) -> Size:
        return Size(2.0 ** min(k, 1000), k * 2.0 ** min(k - 1, 1000))

    def build(self, task: Task) -> Any:
        return _families().hypercube(task["k"])

    def growth(self) -> laws.Growth | None:
        return laws.COUPON_COLLECTING


class Random(Sparse):
    uses = ("seed",)


@GRAPHS.entry("erdos_renyi")
class ErdosRenyi(Random):
    """Each pair joined with probability p"""

    p: Probability

    def edges_per_node(self) -> float:
        return self.n * self.p / 2

    def build(self, task: Task) -> Any:
        return _families().erdos_renyi(self.n, self.p, task["seed"])


@GRAPHS.entry("random_regular")
class RandomRegular(Random):
    """All degrees equal: an expander"""

    degree: Count

    def edges_per_node(self) -> float:
        return self.degree / 2

    @model_validator(mode="after")
    def _exists(self) -> Self:
        if self.n * self.degree % 2 or self.degree >= self.n:
            raise ValueError(f"n={self.n} must exceed degree={self.degree}, with an even product")
        return self

    def build(self, task: Task) -> Any:
        return _families().random_regular(self.n, self.degree, task["seed"])

    def growth(self) -> laws.Growth | None:
        return laws.LOGARITHMIC if self.degree > 2 else None


@GRAPHS.entry("preferential_attachment")
class PreferentialAttachment(Random):
    """Each new node joins m earlier ones, by degree"""

    m: Count

    def edges_per_node(self) -> float:
        return self.m

    def build(self, task: Task) -> Any:
        return _families().preferential_attachment(self.n, self.m, task["seed"])


@GRAPHS.entry("small_world")
class SmallWorld(Random):
    """A ring lattice, rewired with probability p"""

    reach: Count
    p: Probability

    def edges_per_node(self) -> float:
        return self.reach

    @model_validator(mode="after")
    def _exists(self) -> Self:
        if self.n <= 2 * self.reach:
            raise ValueError(f"n={self.n} must exceed twice reach={self.reach}")
        return self

    def build(self, task: Task) -> Any:
        return _families().small_world(self.n, self.reach, self.p, task["seed"])


@GRAPHS.entry("planted_partition")
class PlantedPartition(Random):
    """Equal groups, denser inside than across"""

    groups: Count
    p_in: Probability
    p_out: Probability

    def edges_per_node(self) -> float:
        return self.n * (self.p_in / self.groups + self.p_out) / 2

    @model_validator(mode="after")
    def _exists(self) -> Self:
        if self.groups > self.n:
            raise ValueError(f"groups={self.groups} must not exceed n={self.n}")
        return self

    def build(self, task: Task) -> Any:
        return _families().planted_partition(
            self.n, self.groups, self.p_in, self.p_out, task["seed"]
        )


@GRAPHS.entry("web")
class Web(Random):
    """Directed and web-like, with hubs and dead ends"""

    links: Annotated[Real, Field(ge=1)]
    dead_ends: Annotated[Real, Field(ge=0, lt=1)]

    def edges_per_node(self) -> float:
        return self.links

    def build(self, task: Task) -> Any:
        return _families().web(self.n, self.links, self.dead_ends, task["seed"])
