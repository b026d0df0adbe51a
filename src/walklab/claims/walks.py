"""Theorem 1 and §1.3: powers of A count walks, and powers of W move walkers."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from walklab.chains.chain import Chain
from walklab.chains.simulation.walkers import walk
from walklab.claims.curves import laws, likeliest
from walklab.claims.finding import Finding, equal, p_value
from walklab.graphs.graph import Graph
from walklab.graphs.walks import walks_from
from walklab.sampling.diagnostics.fit import Fit, fit

LONGEST_WALK = 6
MOST_WALKS = 50_000  # from one source
MOST_SOURCES = 16
SHOWN_NODES = 6
WALKERS = 20_000
WALKER_STEPS = 5


def walk_counts(
    graph: Graph, power_row: Callable[[Graph, int, int], np.ndarray] = walks_from
) -> Finding:
    """List every short walk from a few sources, and tally them against rows of Aᵗ."""
    starts, heads = graph.adjacency.indptr, graph.adjacency.indices
    sources = np.unique(np.linspace(0, graph.n - 1, MOST_SOURCES).round().astype(int)).tolist()
    rows: list[dict[str, Any]] = []
    wrong = 0
    for source in sources if graph.edge_count < 1e6 else sources[:2]:
        walks: list[tuple[int, ...]] = [(source,)]
        for t in range(1, LONGEST_WALK + 1):
            if t > 1 and sum(int(starts[w[-1] + 1] - starts[w[-1]]) for w in walks) > MOST_WALKS:
                break
            walks = [
                (*w, v) for w in walks for v in heads[starts[w[-1]] : starts[w[-1] + 1]].tolist()
            ]
            tally, powers = Counter(w[-1] for w in walks), power_row(graph, t, source)
            listed = np.zeros(graph.n, dtype=np.int64)
            listed[list(tally)] = list(tally.values())
            wrong += int(np.count_nonzero(listed != powers))
            row = {"source": graph.labels[source], "t": t}
            if graph.n <= SHOWN_NODES:
                each = zip(graph.labels, listed.tolist(), powers.tolist(), strict=True)
                rows += [row | {"end": end, "listed": a, "matrix_power": b} for end, a, b in each]
            else:
                rows.append(row | {"end": "", "listed": len(walks), "matrix_power": powers.sum()})
    table = {name: [row[name] for row in rows] for name in rows[0]}
    return Finding(
        [equal("number of entries of Aᵗ that miscount the walks", wrong, 0)],
        "",
        {"walk_counts": table},
    )


def walk_evolution(
    chain: Chain, start: np.ndarray, T: int, seed: int, walked: Chain | None = None
) -> Finding:
    """Walkers on `walked`, which should be `chain`, against vWᵗ at each of the first steps."""
    steps = min(T, WALKER_STEPS)
    starts = np.random.default_rng(seed).choice(chain.n, WALKERS, p=start)
    paths = walk(walked or chain, starts, steps, seed)
    exact = list(laws(chain, start, steps))[1:]
    found = Fit.of_all([fit(paths[:, t], law) for t, law in enumerate(exact)])
    shown = likeliest(exact[-1])
    table = {
        "node": list(chain.labels[shown]),
        "t": steps,
        "exact": exact[-1][shown],
        "observed": np.bincount(paths[:, -1], minlength=chain.n)[shown] / WALKERS,
        "walkers": WALKERS,
    }
    return Finding([p_value("the walkers' positions", *found)], "", {"walkers": table})
