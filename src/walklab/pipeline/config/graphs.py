"""The options of the `graph` group. Each knows its label and, roughly, its size."""

from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field, create_model, model_validator

from walklab.errors import InputError, suggestion
from walklab.io.options import ReadOptions
from walklab.pipeline.config.fields import Count, Option, Probability, Real, Text, Whole, validated

BYTES_PER_EDGE = 10
BYTES_PER_COMPRESSED_EDGE = 3


class Size(NamedTuple):
    nodes: float
    edges: float


class GraphOption(Option):
    def size(self, k: int) -> Size:
        raise NotImplementedError

    def describe(self, name: str) -> str:
        """The name with the parameters, such as "cycle n=20"."""
        shown = {key: value for key, value in self if value is not False}
        words = [key if value is True else f"{key}={value:.12g}" for key, value in shown.items()]
        return " ".join([name, *words])


class Example(GraphOption):
    def size(self, k: int) -> Size:
        return Size(5, 6)


class Path3(Example):
    """The lecture's running example, 1-2-3"""


class Bowtie(Example):
    """The lecture's two triangles that share a node"""


class Sparse(GraphOption):
    n: Annotated[Whole, Field(ge=2)]

    def size(self, k: int) -> Size:
        return Size(self.n, self.n * self.edges_per_node())

    def edges_per_node(self) -> float:
        return 1


class Dense(Sparse):
    def edges_per_node(self) -> float:
        return self.n / 2


class Line(Sparse):
    """n nodes in a line"""


class Cycle(Sparse):
    """n nodes in a ring"""

    n: Annotated[Whole, Field(ge=3)]
    directed: bool = False


class Complete(Dense):
    """Every pair joined"""


class Star(Sparse):
    """One node joined to all others"""


class Tree(Sparse):
    """A tree, filled level by level"""

    branching: Count


class Barbell(Dense):
    """Two cliques of n/3 nodes joined by a path"""

    n: Annotated[Whole, Field(ge=6)]


class Lollipop(Dense):
    """A clique of n/2 nodes with a tail"""

    n: Annotated[Whole, Field(ge=4)]


class Grid(GraphOption):
    """A rectangular lattice"""

    rows: Count
    cols: Count

    def size(self, k: int) -> Size:
        return Size(self.rows * self.cols, 2 * self.rows * self.cols)


class Torus(Grid):
    """A lattice that wraps around"""

    rows: Annotated[Whole, Field(ge=3)]
    cols: Annotated[Whole, Field(ge=3)]


class Hypercube(GraphOption):
    """Strings of k bits, joined when they differ in one"""

    uses = ("k",)

    def size(self, k: int) -> Size:
        return Size(2.0 ** min(k, 1000), k * 2.0 ** min(k - 1, 1000))


class Random(Sparse):
    uses = ("seed",)


class ErdosRenyi(Random):
    """Each pair joined with probability p"""

    p: Probability

    def edges_per_node(self) -> float:
        return self.n * self.p / 2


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


class PreferentialAttachment(Random):
    """Each new node joins m earlier ones, by degree"""

    m: Count

    def edges_per_node(self) -> float:
        return self.m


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


class Web(Random):
    """Directed and web-like, with hubs and dead ends"""

    links: Annotated[Real, Field(ge=1)]
    dead_ends: Annotated[Real, Field(ge=0, lt=1)]

    def edges_per_node(self) -> float:
        return self.links


class Edges(GraphOption):
    """Typed in, as [[a,b],[b,c]] or with weights, [[a,b,2],[b,c,1]]"""

    edges: list[tuple[Text, Text] | tuple[Text, Text, Annotated[Real, Field(ge=0)]]] = Field(
        min_length=1, description="a list such as [[a,b],[b,c]]; a third entry is a weight"
    )
    directed: bool = False
    label: Text | None = None

    def size(self, k: int) -> Size:
        return Size(len(self.edges) + 1, len(self.edges))

    def describe(self, name: str) -> str:
        link = "→" if self.directed else "–"
        shown = " ".join(f"{edge[0]}{link}{edge[1]}" for edge in self.edges[:4])
        return self.label or f"edges {shown}{' …' * (len(self.edges) > 4)}"


class Union(GraphOption):
    """Graphs side by side, as [{name:cycle,n:5},{name:path,n:2}]"""

    parts: list[dict[str, Any]] = Field(
        min_length=2, description="a list such as [{name:cycle,n:5},{name:path,n:2}]"
    )
    label: Text | None = None

    def members(self) -> list[tuple[str, GraphOption]]:
        found = []
        for part in self.parts:
            name, values = str(part.get("name")), {k: v for k, v in part.items() if k != "name"}
            if name not in GRAPHS or name == "file":
                hint = suggestion(name, set(GRAPHS) - {"file"})
                raise InputError(f"graph.parts needs families by name; got {name!r}.{hint}")
            found.append((name, validated(GRAPHS[name], values, f"graph.parts.{name}.")))
        return found

    def reads(self) -> tuple[str, ...]:
        return tuple(sorted({key for _, member in self.members() for key in member.reads()}))

    def size(self, k: int) -> Size:
        return Size(*map(sum, zip(*(m.size(k) for _, m in self.members()), strict=True)))

    def describe(self, name: str) -> str:
        return self.label or " + ".join(member.describe(kind) for kind, member in self.members())


class _File(GraphOption):
    path: Text

    @model_validator(mode="before")
    @classmethod
    def _as_the_reader_takes_them(cls, values: dict[str, Any]) -> dict[str, Any]:
        given = {key: value for key, value in values.items() if key != "path"}
        return values | vars(ReadOptions.of(**given))

    def size(self, k: int) -> Size:
        path = Path(self.path)
        compressed = path.suffix.lower() in (".gz", ".bz2", ".xz", ".zst", ".zip", ".parquet")
        edges = path.stat().st_size / (BYTES_PER_COMPRESSED_EDGE if compressed else BYTES_PER_EDGE)
        return Size(edges / 5, edges)

    def describe(self, name: str) -> str:
        changed = [
            f"{key}={value}" for key, value in self.model_dump(exclude_defaults=True).items()
        ]
        return " ".join([self.path, *changed[1:]])


# The reader's options are declared once, with the reader.
_READING: dict[str, Any] = {
    name: (field.type, field.default) for name, field in ReadOptions.__dataclass_fields__.items()
}
File = create_model("File", __base__=_File, __doc__="Your own graph or matrix", **_READING)

GRAPHS: dict[str, type[GraphOption]] = {
    "path3": Path3,
    "bowtie": Bowtie,
    "path": Line,
    "cycle": Cycle,
    "complete": Complete,
    "star": Star,
    "tree": Tree,
    "grid": Grid,
    "torus": Torus,
    "hypercube": Hypercube,
    "barbell": Barbell,
    "lollipop": Lollipop,
    "erdos_renyi": ErdosRenyi,
    "random_regular": RandomRegular,
    "preferential_attachment": PreferentialAttachment,
    "small_world": SmallWorld,
    "planted_partition": PlantedPartition,
    "web": Web,
    "union": Union,
    "edges": Edges,
    "file": File,
}
