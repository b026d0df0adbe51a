"""§1.6: PageRank solves the balance equation, and the surfer reaches it at rate 1 − α."""

import math

import numpy as np

from walklab.chains.chain import Chain
from walklab.chains.pagerank import PageRank
from walklab.chains.simulation.walkers import walk
from walklab.claims.curves import (
    ROUNDING_FLOOR,
    distances_to_floor,
    drift,
    horizon,
    last_law,
    thinned,
    under_bound,
)
from walklab.claims.finding import Finding, at_most, p_value
from walklab.claims.gaps import Gap
from walklab.graphs.graph import Graph
from walklab.native.blas import EPSILON
from walklab.sampling.diagnostics.fit import fit

SETTLED = 1e-6  # the distance at which steps are counted
RESIDUAL = "error in the balance equation"
SURFERS, FEWEST_SURFERS, SURFER_STEPS = 10_000, 5_000, 1_000_000


def pagerank_claim(
    graph: Graph, ranks: PageRank, chain: Chain, gap: Gap, start: np.ndarray, T: int, seed: int
) -> Finding:
    """`ranks` against the lecture's equation, and against `chain`, which should be the surfer."""
    jump, scores = ranks.jump, ranks.scores
    floor = ROUNDING_FLOOR + ranks.error_bound
    distances = distances_to_floor(chain, start, scores, horizon(chain, T), 2 * floor) / 2
    times = np.arange(len(distances))
    bounds = (1 - jump) ** times
    bound_steps = math.ceil(math.log(SETTLED) / math.log1p(-jump)) if jump < 1 else 1
    settled = np.flatnonzero(distances <= SETTLED)

    # Surfers stop where they are within SETTLED of the scores, or at T.
    steps = max(1, int(settled[0] if settled.size else times[-1]))
    surfers = int(np.clip(SURFER_STEPS // steps, FEWEST_SURFERS, SURFERS))
    starts = np.random.default_rng(seed).choice(chain.n, surfers, p=start)
    ends = walk(chain, starts, steps, seed, thin=steps)[:, -1]
    law = last_law(chain, start, steps)

    rounding = 8 * EPSILON * (8 + graph.n)
    comparisons = [
        gap.at_least(jump),
        at_most(RESIDUAL, _residual(graph, scores, jump), 2 * ranks.error_bound + rounding),
        under_bound("total variation", times, distances, bounds, floor + drift(chain, times)),
        p_value("the surfers' positions", *fit(ends, law)),
    ]
    if ranks.error_bound > SETTLED:
        doubt = f"At this α the scores are proven only to within {ranks.error_bound:.2g}."
        comparisons = [each.doubted(doubt) if each.met else each for each in comparisons]
    summary = {
        "nodes": graph.n,
        **gap.columns,
        "sigma_error": gap.error,
        "error_bound": ranks.error_bound,
        "settled_at": SETTLED,
        "steps": int(settled[0]) if settled.size else None,
        "steps_bound": bound_steps,
        "dead_ends": int(np.sum(graph.degrees == 0)),
    }
    curve = thinned(t=times, distance=distances, bound=bounds)
    return Finding(comparisons, "", {"pagerank": summary, "pagerank_distances": curve})


def _residual(graph: Graph, scores: np.ndarray, jump: float) -> float:
    """The lecture's equation written out, sharing no code with the solver or the chain."""
    linked = graph.degrees > 0
    # The weights are divided first: a score over a tiny total weight would overflow.
    shares = graph.adjacency.data / np.repeat(graph.strengths, graph.degrees)
    passed_on = np.repeat(scores, graph.degrees) * shares
    arriving = np.bincount(graph.adjacency.indices, passed_on, graph.n)
    jumping = (jump + (1 - jump) * scores[~linked].sum()) / graph.n
    return float(np.abs(jumping + (1 - jump) * arriving - scores).sum())
