"""PageRank's claims, its ranking against α, and one surfer's error against T."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from walklab.pipeline.planning import costs
from walklab.pipeline.stages.graphs import graph, on_graph
from walklab.pipeline.stages.spectra import spectrum
from walklab.pipeline.stages.stage import Needs, Spec, Stages, Topic
from walklab.pipeline.stages.task import Output, Task
from walklab.report.study.sections import pagerank as sections

if TYPE_CHECKING:
    from walklab.claims.finding import Finding
    from walklab.pipeline.config.points import Point

STAGES = Stages()
REFERENCE_JUMP = 0.15
TOP_PAGES = 10
SURFERS, LONGEST_SURF = 4, 5_000_000


def _on_pagerank_chain(point: Point) -> Needs:
    source = graph.at(point)  # Read first, so that cases come graph by graph.
    chain = Spec(spectrum, {"chain": "pagerank"} | point.values("alpha"), (source,))
    return point.values("start", "T", "seed"), (chain,)


@STAGES.claim(
    "pagerank",
    Topic.PAGERANK,
    _on_pagerank_chain,
    costs.stepping,
    sections.PAGERANK,
    "pagerank",
    "pagerank_distances",
)
def pagerank(task: Task) -> Finding:
    from walklab.chains import pagerank as solver
    from walklab.claims.pagerank import pagerank_claim

    ranks, start = solver.pagerank(task.graph, task["alpha"]), task.start
    return pagerank_claim(task.graph, ranks, task.chain, task.gap, start, task["T"], task.seed)


@STAGES.measurement(
    "ranking",
    Topic.PAGERANK,
    on_graph("alpha"),
    costs.stepping,
    sections.RANKING,
    "top_pages",
    "rank_correlation",
)
def ranking(task: Task) -> Output:
    """The top pages at this α, with those at the reference α so that each can be followed."""
    import numpy as np

    from walklab.chains import pagerank as solver

    graph = task.graph
    ranks, reference = solver.pagerank(graph, [task["alpha"], REFERENCE_JUMP])
    leaders = np.union1d(ranks.ranking.order[:TOP_PAGES], reference.ranking.order[:TOP_PAGES])
    places = np.flatnonzero(np.isin(ranks.ranking.order, leaders))
    nodes = ranks.ranking.order[places]
    top = {
        "node": list(graph.labels[nodes]),
        "score": ranks.scores[nodes],
        "rank": ranks.ranking.best[places],
        "worst_rank": ranks.ranking.worst[places],
        "error_bound": ranks.error_bound,
    }
    ours, theirs = _midranks(ranks), _midranks(reference)
    spread = math.sqrt((ours @ ours) * (theirs @ theirs))
    correlation = {
        "reference_alpha": REFERENCE_JUMP,
        "spearman": ours @ theirs / spread if spread else math.nan,
        "top_pages_kept": 2 * min(TOP_PAGES, graph.n) - len(leaders),
    }
    return Output({"top_pages": top, "rank_correlation": correlation})


@STAGES.measurement(
    "surfer-error",
    Topic.PAGERANK,
    on_graph("alpha", "T", "seed"),
    costs.stepping,
    sections.RANKING,
    "surfer_error",
)
def surfer_error(task: Task) -> Output:
    import numpy as np

    from walklab.chains import pagerank as solver
    from walklab.chains.simulation.walkers import walk
    from walklab.chains.surfer import pagerank_chain
    from walklab.sampling.diagnostics.fit import error_against_time

    graph = task.graph
    chain, scores = (
        pagerank_chain(graph, task["alpha"]),
        solver.pagerank(graph, task["alpha"]).scores,
    )
    starts = np.random.default_rng(task.seed).integers(graph.n, size=SURFERS)
    paths = walk(chain, starts, min(task["T"], LONGEST_SURF), task.seed)
    return Output({"surfer_error": error_against_time(paths, scores)})


@STAGES.measurement(
    "nearest-pages",
    Topic.PAGERANK,
    on_graph("alpha", "near", "leave_out"),
    costs.stepping,
    sections.RANKING,
    "nearest_pages",
)
def nearest_pages(task: Task) -> Output:
    """The top pages when every jump lands on one page, for each of several."""
    from walklab.chains import pagerank as solver
    from walklab.chains.pagerank_each import pagerank_each

    graph, jump = task.graph, task["alpha"]
    near = task["near"] or graph.labels[solver.pagerank(graph, jump).ranking.order[:TOP_PAGES]]
    found = pagerank_each(graph, list(near), TOP_PAGES, jump=jump, leave_out=task["leave_out"])
    columns = found.to_pandas().rename(columns={"seed": "near"}).to_dict("list")
    return Output({"nearest_pages": columns | {"error_bound": found.error_bound}})


def _midranks(ranks: Any) -> Any:
    """Centred ranks by node, in which pages that the error bound cannot tell apart are tied."""
    by_node = ranks.scores.copy()
    by_node[ranks.ranking.order] = (ranks.ranking.best + ranks.ranking.worst) / 2
    return by_node - by_node.mean()
