"""What `walklab pagerank` prints, and the table that it writes."""

from collections.abc import Iterable, Iterator
from decimal import ROUND_CEILING, Context
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np
import pyarrow as pa

from walklab.chains.pagerank import PageRank
from walklab.graphs.graph import Graph
from walklab.graphs.intake.found import counted
from walklab.io.source import printable

if TYPE_CHECKING:
    from walklab.chains.pagerank_each import PageRankEach
    from walklab.chains.surfer import Surf

SHOWN_SEEDS = 10


def summary(result: PageRank, run: "Surf | None", top: int) -> Iterator[str]:
    """The bound, the top of the ranking, and how much of it is certain."""
    yield f"{_headline(result)}, after {counted(result.passes, 'pass', 'passes')}."
    if result.note:
        yield result.note
    if top:
        yield from _top_lines(result, run, top)
    certain, n = int(result.ranking.certain.sum()), len(result.scores)
    if certain == n:
        yield "Every place is certain."
    else:
        yield (
            f"Certain places: {certain:,} of {n:,}. The rest are ties (a range of ranks): equal, "
            "or closer than the bound."
        )
    if run is not None:
        inside = run.covers(result.scores, result.error_bound)
        yield (
            f"The intervals come from {counted(run.surfers, 'simulated surfer')}. The chance that "
            f"any misses its PageRank is at most {run.false_alarm:g}. "
            f"{'Every' if inside else 'NOT every'} score agrees with its interval."
        )


def summary_of_each(found: "PageRankEach") -> Iterator[str]:
    """The bound, and the top pages of the first few seeds."""
    yield f"{_headline(found)}, for each of {counted(len(found.seeds), 'seed')}."
    if found.note:
        yield found.note
    for i, seed in enumerate(found.seeds[:SHOWN_SEEDS]):
        rows = slice(found.starts[i], found.starts[i + 1])
        if len(nodes := found.nodes[rows]):
            yield f"\nNearest to {printable(seed)}:"
            ranks = found.ranks[rows], found.worst_ranks[rows]
            yield from _lines(_score_columns(*ranks, found.scores[rows]), nodes)
        else:
            yield f"\nNo node that is not left out can be reached from {printable(seed)}."
    if len(found.seeds) > SHOWN_SEEDS:
        yield f"\nThese are the first {SHOWN_SEEDS} seeds; --out writes them all."


def written(scores: int, escapes: int, out: Path) -> Iterator[str]:
    """What was written, and how many labels had to be escaped."""
    yield f"Wrote {scores:,} scores to {click.format_filename(out)}."
    if escapes:
        yield (
            f"Labels that a spreadsheet would run as formulas ({escapes:,}) were "
            "escaped with a leading apostrophe. A .parquet file keeps them as they are."
        )


def whole_table(graph: Graph, results: list[PageRank], runs: list[Any]) -> dict[str, Any]:
    """Every node in rank order, for each jump in turn."""
    degrees = {"degree": graph.degrees}
    if graph.directed:
        arriving = np.zeros(graph.n, dtype=np.int64)
        np.add.at(arriving, graph.adjacency.indices, 1)  # bincount would copy every link.
        degrees = {"in_degree": arriving, "out_degree": graph.degrees}
    tables = []
    for result, run in zip(results, runs, strict=True):
        by_node = dict(degrees)
        if run is not None:
            by_node.update(surfer=run.estimates, surfer_lower=run.lower, surfer_upper=run.upper)
        columns = result.columns()
        columns.update({name: values[result.ranking.order] for name, values in by_node.items()})
        if len(results) > 1:
            columns["jump"] = np.full(graph.n, result.jump)
            columns["damping"] = np.full(graph.n, result.damping)
        tables.append(pa.record_batch(columns))
    names = tables[0].schema.names
    return {name: pa.concat_arrays([table[name] for table in tables]) for name in names}


def _headline(result: "PageRank | PageRankEach") -> str:
    bound = Context(prec=2, rounding=ROUND_CEILING).create_decimal(result.error_bound)
    return (
        f"PageRank with jump {result.jump:.15g} (damping {result.damping:.15g}): the error is at "
        f"most {float(bound):.2g} in the 1-norm"
    )


def _top_lines(result: PageRank, run: "Surf | None", top: int) -> Iterator[str]:
    ranking = result.ranking
    nodes = ranking.order[:top]
    columns = _score_columns(ranking.best[:top], ranking.worst[:top], result.scores[nodes])
    if run is not None:
        columns.append(["surfer", *(f"{run.estimates[i]:.6f}" for i in nodes)])
        columns.append(["interval", *(f"{run.lower[i]:.6f} to {run.upper[i]:.6f}" for i in nodes)])
    return _lines(columns, result.labels[nodes])


def _score_columns(bests: np.ndarray, worsts: np.ndarray, scores: np.ndarray) -> list[list[str]]:
    ranks = zip(bests, worsts, strict=True)
    return [
        ["rank", *(f"{best}" if best == worst else f"{best}-{worst}" for best, worst in ranks)],
        ["score", *(f"{score:.10f}" for score in scores)],
    ]


def _lines(columns: list[list[str]], labels: Iterable[str]) -> Iterator[str]:
    """Labels come last, where their width cannot disturb the columns."""
    widths = [max(map(len, column)) for column in columns]
    for *cells, label in zip(*columns, ["node", *labels], strict=True):
        yield "  ".join(["", *map(str.rjust, cells, widths), printable(label)])
