"""Making or reading each graph, once for all the stages that use it, and drawing the small ones."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from walklab.errors import InputError, OutOfReach
from walklab.pipeline.config.graphs import GRAPHS
from walklab.pipeline.planning import costs
from walklab.pipeline.stages.stage import Cut, Needs, Spec, Stages, Topic
from walklab.pipeline.stages.task import NotApplicable, Output, Task
from walklab.report.study.sections import walks as sections

if TYPE_CHECKING:
    from walklab.graphs.graph import Graph
    from walklab.pipeline.config.points import Point

STAGES = Stages()
DRAWN_NODES = 40


def on_graph(*keys: str) -> Cut:
    """For a stage that reads the graph and these settings."""
    return lambda point: (point.values(*keys), (graph.at(point),))


def on_chain(*keys: str) -> Cut:
    """For a stage that reads the chain on the graph, and these settings."""
    return lambda point: (chain_settings(point) | point.values(*keys), (graph.at(point),))


def chain_settings(point: Point, natural: str = "walk") -> dict[str, Any]:
    """The settings that make a chain from a graph. A matrix is its own chain."""
    is_matrix = point.option("graph").gives_chain()
    kind = point["chain"] or ("walk" if is_matrix else natural)
    return {"chain": kind} | point.values(*(["lazy", "component"] if kind == "walk" else ["alpha"]))


def _source(point: Point) -> Needs:
    """A trimmed or rewired graph builds on the plain one, which is then made only once."""
    plain = point.chosen("graph")
    changes = {key: value for key, value in point.values("min_degree", "rewire").items() if value}
    if not changes:
        return plain, ()
    return changes | point.values(*["seed"] * ("rewire" in changes)), (Spec(graph, plain),)


@STAGES.measurement("graph", Topic.GRAPHS, _source, costs.one_pass, sections.GRAPHS, "graphs")
def graph(task: Task) -> Output:
    from walklab.chains.chain import Chain
    from walklab.pipeline.stages.inputs import moves_of

    if "graph" in task.inputs:
        return _changed(task)
    try:
        made = GRAPHS.chosen(task).build(task)
    except OutOfReach as error:  # Nothing could be done with a graph that cannot be made.
        raise InputError(str(error)) from error
    if isinstance(made, Chain):
        return _described(moves_of(made), made.notes, True)
    return _described(made, made.notes, False)


def _changed(task: Task) -> Output:
    from walklab.graphs.cores import core
    from walklab.graphs.rewire import rewire

    whole, least, notes = task.graph, task.params.get("min_degree", 0), []
    if task.tables("graph")["graphs"]["is_matrix"]:
        raise InputError(
            "min_degree and rewire change a graph; a transition matrix is taken whole."
        )
    if not (kept := core(whole, least)).any():
        raise NotApplicable(f"No node is left once those of degree below {least} are removed.")
    if removed := whole.n - int(kept.sum()):
        notes.append(f"min_degree={least} removed {removed:,} of the {whole.n:,} nodes.")
    whole = whole.subgraph(kept)
    if task.params.get("rewire"):
        whole = rewire(whole, task["seed"])
        notes += whole.notes
    return _described(whole, tuple(notes), False)


def _described(whole: Graph, found: tuple[str, ...], is_matrix: bool) -> Output:
    import numpy as np

    from walklab.graphs.components import periods
    from walklab.pipeline.stages.inputs import packed

    sizes = np.bincount(whole.components)
    walked = whole if is_matrix else whole.largest_component()
    notes = list(found)
    if walked.n < whole.n:
        notes.append(
            f"The largest of {len(sizes):,} {'strong ' * whole.directed}components leaves out "
            f"{whole.n - walked.n:,} of the nodes and "
            f"{whole.edge_count - walked.edge_count:,} of the edges."
        )
    row = {
        "nodes": whole.n,
        "edges": whole.edge_count,
        "directed": whole.directed,
        "is_matrix": is_matrix,
        "components": len(sizes),
        "analyzed_nodes": walked.n,
        "period": math.gcd(*periods(walked.adjacency, walked.components).tolist()),
        "dead_ends": int(np.sum(whole.degrees == 0)),
        "notes": " ".join(notes),
    }
    return Output({"graphs": row}, arrays=packed(whole))


@STAGES.measurement(
    "drawing", Topic.SPECTRA, on_graph(), costs.one_pass, sections.GRAPHS, "nodes", "edges"
)
def drawing(task: Task) -> Output:
    """π of the walk, weighing components by size; or PageRank, where the walk has dead ends."""
    import numpy as np

    from walklab.chains.chain import random_walk
    from walklab.chains.stationary import stationary
    from walklab.chains.surfer import pagerank_chain
    from walklab.graphs.matrices import entry_rows

    graph = task.graph
    if graph.n > DRAWN_NODES:
        return Output()
    walkable = bool(graph.degrees.all())
    law = stationary(random_walk(graph) if walkable else pagerank_chain(graph))
    pi = law.shares * np.bincount(law.structure.classes)[law.structure.classes]
    nodes = {"node": list(graph.labels), "pi": pi / pi.sum(), "directed": graph.directed}
    tails, heads = entry_rows(graph.adjacency), graph.adjacency.indices
    kept = graph.directed | (tails <= heads)
    edges = {"source": list(graph.labels[tails[kept]]), "end": list(graph.labels[heads[kept]])}
    return Output({"nodes": nodes | {"law": "walk" if walkable else "pagerank"}, "edges": edges})
