"""The `graph` group: the families, and the graphs that a user brings."""

from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, create_model, model_validator

from walklab.errors import InputError, suggestion
from walklab.io.options import ReadOptions
from walklab.pipeline.config.custom import UsersFile
from walklab.pipeline.config.families import GRAPHS
from walklab.pipeline.config.fields import Real, Text, validated, written
from walklab.pipeline.config.options import GraphOption, Size
from walklab.pipeline.planning.fingerprint import digest
from walklab.pipeline.stages.task import Task

UNKNOWN_NODES = 1_000  # a guess, where only running a file can tell
BYTES_PER_EDGE = 10
BYTES_PER_COMPRESSED_EDGE = 3


@GRAPHS.entry("edges")
class Edges(GraphOption):
    """Typed in, as [[a,b],[b,c]] or with weights, [[a,b,2],[b,c,1]]"""

    counted, freely_named = False, True
    edges: list[tuple[Text, Text] | tuple[Text, Text, Annotated[Real, Field(ge=0)]]] = Field(
        min_length=1, description="a list such as [[a,b],[b,c]]; a third entry is a weight"
    )
    directed: bool = False
    label: Text | None = None

    def build(self, task: Task) -> Any:
        from walklab.graphs.graph import Graph

        return Graph.from_edges(self.edges, self.directed)

    def size(self, k: int) -> Size:
        return Size(len(self.edges) + 1, len(self.edges))

    def describe(self) -> str:
        link = "→" if self.directed else "–"
        shown = " ".join(f"{edge[0]}{link}{edge[1]}" for edge in self.edges[:4])
        return self.label or f"edges {shown}{' …' * (len(self.edges) > 4)}"


@GRAPHS.entry("union")
class Union(GraphOption):
    """Graphs side by side, as [{name:cycle,n:5},{name:path,n:2}]"""

    counted, freely_named = False, True
    parts: list[dict[str, Any]] = Field(
        min_length=2, description="a list such as [{name:cycle,n:5},{name:path,n:2}]"
    )
    label: Text | None = None

    def members(self) -> list[GraphOption]:
        found = []
        allowed = [name for name, model in GRAPHS.items() if "path" not in model.model_fields]
        for part in self.parts:
            name, values = str(part.get("name")), {k: v for k, v in part.items() if k != "name"}
            if name not in allowed:
                hint = suggestion(name, allowed)
                raise InputError(f"graph.parts needs families by name; got {name!r}.{hint}")
            found.append(validated(GRAPHS[name], values, f"graph.parts.{name}."))
        return found

    def build(self, task: Task) -> Any:
        from walklab.graphs.families import disjoint_union

        parts: list[Any] = []
        for number, member in enumerate(self.members()):
            # Each part has a seed of its own, or two random parts would be twins.
            seed = task.params.get("seed", 0) + (number << 32)
            parts.append(member.build(replace(task, params=task.params | {"seed": seed})))
        return disjoint_union(parts)

    def reads(self) -> tuple[str, ...]:
        return tuple(sorted({key for member in self.members() for key in member.reads()}))

    def size(self, k: int) -> Size:
        return Size(*map(sum, zip(*(member.size(k) for member in self.members()), strict=True)))

    def describe(self) -> str:
        return self.label or " + ".join(member.describe() for member in self.members())


# The reader's options are declared once, with the reader.
_READING: dict[str, Any] = {
    name: (field.type, field.default) for name, field in ReadOptions.__dataclass_fields__.items()
}
#: A case's seed is made from its settings, so the options that came after format 1 count only if
#: they are set. Stored studies then reproduce.
_ALWAYS_KEPT = (
    "path directed weighted self_loops transpose matrix format source target weight where header "  # noqa: SIM905
    "comments separator decimal skip sheet".split()
)
_Reading: Any = create_model("_Reading", __base__=GraphOption, path=(Text, ...), **_READING)


@GRAPHS.entry("file")
class File(_Reading):
    """Your own graph or matrix"""

    counted = False

    @model_validator(mode="before")
    @classmethod
    def _as_the_reader_takes_them(cls, values: dict[str, Any]) -> dict[str, Any]:
        given = {key: value for key, value in values.items() if key != "path"}
        return values | vars(ReadOptions.of(**given))

    def build(self, task: Task) -> Any:
        from walklab.graphs.intake.options import as_overrides
        from walklab.io.chains import read_input

        options = ReadOptions(**{key: getattr(self, key) for key in _READING})
        try:
            return read_input(self.path, options)
        except InputError as error:
            raise InputError(as_overrides(str(error), "graph")) from None

    def settings(self) -> dict[str, Any]:
        return {k: v for k, v in self if k in _ALWAYS_KEPT or v != _READING[k][1]}

    def gives_chain(self) -> bool:
        return bool(self.matrix)

    def size(self, k: int) -> Size:
        path = Path(self.path)
        compressed = path.suffix.lower() in (".gz", ".bz2", ".xz", ".zst", ".zip", ".parquet")
        edges = path.stat().st_size / (BYTES_PER_COMPRESSED_EDGE if compressed else BYTES_PER_EDGE)
        return Size(edges / 5, edges)

    def describe(self) -> str:
        changed = [
            f"{key}={value}" for key, value in self.model_dump(exclude_defaults=True).items()
        ]
        return " ".join([self.path, *changed[1:]])


@GRAPHS.entry("custom")
class CustomGraph(UsersFile, GraphOption):
    """Your own Python file, whose function graph(...) returns a graph or a Chain"""

    functions, counted = {"graph": ()}, False

    def build(self, task: Task) -> Any:
        from walklab.chains.chain import Chain
        from walklab.graphs.graph import as_graph
        from walklab.pipeline.stages.inputs import moves_of, packed

        made = self.load(task)["graph"]()
        try:
            made = made if isinstance(made, Chain) else as_graph(made)
        except (InputError, TypeError) as error:
            raise InputError(
                f"{self.where('graph')}: graph must return a Chain or what wl.Graph takes; it "
                f"returned a {type(made).__name__}. {error}"
            ) from None
        graph = moves_of(made) if isinstance(made, Chain) else made
        arrays = [sha256(array.tobytes()).hexdigest() for array in packed(graph).values()]
        self.note_returned({}, digest([arrays, made.notes, graph is made]))
        return made

    def is_known_by_its_result(self, task: Task) -> bool:
        return True

    def size(self, k: int) -> Size:
        return Size(UNKNOWN_NODES, 5 * UNKNOWN_NODES)

    def describe(self) -> str:
        words = [f"{key}={written(value)}" for key, value in self._arguments.items()]
        return " ".join([self.path, *words])
