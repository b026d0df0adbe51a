"""Everything about how one graph or chain mixes, in one call.

A graph is cut down to its largest strong component; a chain is taken whole. A part that is out of
reach is left out with its reason, and the others are still computed.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from walklab.chains.bottleneck import Bottleneck, bottleneck
from walklab.chains.chain import Chain, random_walk
from walklab.chains.evolving.budget import DEFAULT_BUDGET, Budget
from walklab.chains.evolving.evolution import BATCH, Evolution
from walklab.chains.evolving.squaring import squaring_price, suits_squaring
from walklab.chains.mixing import MixingTime, checked_budget, checked_eps, mixing_time
from walklab.chains.reversibility import reversibility
from walklab.chains.spectrum import Spectrum, spectrum
from walklab.chains.start_times import StartTimes, start_times
from walklab.chains.stationary import Stationary, stationary
from walklab.chains.structure import Structure, structure
from walklab.errors import InputError, in_interval, whole_number
from walklab.graphs.cores import core
from walklab.graphs.graph import Graph, as_graph
from walklab.progress import announce
from walklab.records import Record

if TYPE_CHECKING:
    import pandas as pd

SAMPLE_SHARE = 1 / 4  # of the budget may go, besides, on the own times of random starts
FAR_LEAPS = 100

Part = TypeVar("Part")


@dataclass(frozen=True, repr=False, eq=False)
class Analysis(Record):
    """`subject` is what was given, `graph` the part of it that was walked on, `chain` the walk.

    `starts` holds the own times of a random sample of starts, or of all. `untrimmed` is the mixing
    time before `min_degree` took any nodes away. `missing` says why each part that is None is so.
    """

    subject: Graph | Chain
    graph: Graph | None = field(repr=False)
    chain: Chain
    structure: Structure
    reversible: bool
    stationary: Stationary | None = field(repr=False)
    spectrum: Spectrum | None
    bottleneck: Bottleneck | None
    mixing: MixingTime | None
    starts: StartTimes | None = field(repr=False)
    untrimmed: MixingTime | None = field(repr=False)
    trimmed_nodes: int
    eps: float
    lazy: float
    min_degree: int
    missing: dict[str, str]

    @property
    def has_every_start(self) -> bool:
        return self.starts is not None and len(self.starts.times) == self.chain.n

    def by_node(self) -> dict[str, Any]:
        """Columns with a row for each node of the subject, masked where it was left out."""
        labels, analyzed = self.subject.labels, np.ones(self.chain.n, dtype=bool)
        whole = self.chain.n == self.subject.n
        rows = np.arange(self.chain.n) if whole else labels.positions(self.chain.labels)

        def column(values: np.ndarray) -> np.ma.MaskedArray:
            spread = np.ma.masked_all(len(labels), values.dtype)
            spread[rows] = values
            return spread

        columns: dict[str, Any] = {"node": labels, "analyzed": column(analyzed).filled(False)}
        if isinstance(self.subject, Graph):
            columns["degree"] = self.subject.degrees
        if not self.structure.irreducible:
            columns |= {"class": self.structure.classes, "transient": self.structure.transient}
        if self.stationary is not None:
            columns["pi"] = column(self.stationary.shares)
        if self.bottleneck is not None:
            columns["behind_bottleneck"] = column(self.bottleneck.side)
        if self.starts is not None and self.has_every_start:
            columns |= {name: column(times) for name, times in self.starts.columns().items()}
        return columns

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.by_node() | {"node": list(self.subject.labels)})


def analyze(
    subject: Graph | Chain,
    eps: float = 0.25,
    lazy: float = 0.0,
    min_degree: int = 0,
    budget: float | None = None,
    sample: int = 2 * BATCH,
) -> Analysis:
    """The structure, stationary law, spectrum, bottleneck and mixing time of a graph or a chain.

    `subject` is a graph, whose largest component is walked on, or a chain. `eps` is the distance
    that counts as mixed, and `lazy` the chance of staying put at each step. Nodes with fewer than
    `min_degree` neighbours are trimmed first. `budget` is as for `mixing_time`.

    Up to `sample` random starts are timed too, as far as a quarter of the budget again allows;
    on a small chain, all are.

    >>> found = analyze(Graph.from_edges([(1, 2), (2, 3), (3, 1), (3, 4), (8, 9)]))
    >>> found.chain.n, found.mixing.upper, found.mixing.worst_start
    (4, 4, '4')
    """
    eps, lazy = checked_eps(eps), in_interval("lazy", lazy, 0, 1, "[)")
    min_degree, sample = whole_number("min_degree", min_degree), whole_number("sample", sample)
    sample_budget = SAMPLE_SHARE * checked_budget(budget, DEFAULT_BUDGET)
    missing: dict[str, str] = {}

    def attempt(name: str, task: str, compute: Callable[[], Part]) -> Part | None:
        announce(task)
        try:
            return compute()
        except InputError as error:
            missing[name] = str(error)
            return None

    graph, untrimmed, trimmed_nodes = None, None, 0
    if isinstance(subject, Chain):
        if min_degree:
            raise InputError("A minimum degree trims a graph; a transition matrix is taken whole.")
        chain = subject.lazy(lazy)
    else:
        announce("Finding the largest component")
        subject = as_graph(subject)
        component = _walkable(subject, "The graph")
        graph = _trimmed(component, min_degree)
        if trimmed_nodes := component.n - graph.n:
            untrimmed = attempt(
                "untrimmed",
                "Mixing before trimming",
                lambda: mixing_time(random_walk(component, lazy), eps, budget),
            )
        chain = random_walk(graph, lazy)

    announce("Finding classes and periods")
    classes, reversible = structure(chain), reversibility(chain).reversible
    law = attempt("stationary", "Finding the stationary law", lambda: stationary(chain))
    ends = attempt("spectrum", "Finding eigenvalues", lambda: spectrum(chain))
    cut = attempt("bottleneck", "Finding the bottleneck", lambda: bottleneck(chain))
    mixing = attempt("mixing", "Finding the mixing time", lambda: mixing_time(chain, eps, budget))
    starts = None
    if mixing is not None and not classes.obstacle and sample:
        starts = attempt(
            "starts", "Timing starts", lambda: _sampled(chain, mixing, sample, sample_budget)
        )
    return Analysis(
        subject=subject,
        graph=graph,
        chain=chain,
        structure=classes,
        reversible=reversible,
        stationary=law,
        spectrum=ends,
        bottleneck=cut,
        mixing=mixing,
        starts=starts,
        untrimmed=untrimmed,
        trimmed_nodes=trimmed_nodes,
        eps=eps,
        lazy=lazy,
        min_degree=min_degree,
        missing=missing,
    )


def _walkable(graph: Graph, name: str) -> Graph:
    component = graph.largest_component()
    if component.n == 1 and (graph.n > 1 or component.edge_count == 0):
        advice = " Take it as undirected, or use PageRank." if graph.directed else ""
        raise InputError(f"{name} has no two nodes that reach each other.{advice}")
    return component


def _trimmed(graph: Graph, min_degree: int) -> Graph:
    if min_degree < 2:  # In a component, every node has a neighbour.
        return graph
    if not (kept := core(graph, min_degree)).any():
        raise InputError(f"No node is left once those of degree below {min_degree} are trimmed.")
    return _walkable(graph.subgraph(kept), f"Trimmed to degree {min_degree}, the graph")


def _sampled(chain: Chain, mixing: MixingTime, size: int, budget: float) -> StartTimes:
    time, evolution = int(mixing.lower), Evolution(chain, Budget(0))
    squares = mixing.method == "squaring" and 2 * squaring_price(chain.n, time) < budget
    if squares or suits_squaring(chain) or chain.transitive:
        return start_times(chain, mixing.eps, budget=budget)
    # A search costs about two leaps straight to its time, unless short leaps cost as much as long.
    leaps, size = (FAR_LEAPS, min(size, BATCH)) if evolution.far(time) else (2.5, size)
    size = min(size, int(budget / leaps / evolution.price(time, BATCH)) * BATCH, chain.n)
    if size == 0:
        raise InputError("The work budget is too small to time a sample of starts.")
    states = np.sort(np.random.default_rng(0).choice(chain.n, size, replace=False))
    return start_times(chain, mixing.eps, [chain.label(int(x)) for x in states], budget)
