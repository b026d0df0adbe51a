"""The sections on graphs, their walks and their eigenvalues."""

from walklab.report.study import figures, sentences
from walklab.report.study.section import Claim, Listing, Plot, Section, sweep_plot

GRAPHS = Section(
    "The graphs",
    "graphs",
    introduction=r"The stationary law $\pi$ of a walk is the share of its time that it spends at "
    "each node in the long run. Unless a case says otherwise, a walk keeps to the largest strong "
    "component: the largest set of nodes that can all reach one another. PageRank takes the "
    r"whole graph. The gap $\sigma$ is 1 minus the second largest modulus of an eigenvalue; the "
    "smaller it is, the more slowly the walk settles.",
    plots=[
        Plot(
            "graphs",
            "nodes",
            lambda tables: figures.graphs.drawings(tables),
            "The small graphs, coloured by the stationary law. If a node has no way out, the walk "
            "is undefined, and the colour is PageRank.",
        ),
        sweep_plot("spectra", "absolute_gap", "the gap σ"),
    ],
    listings=[
        Listing(
            "graphs",
            {"case": "Graph", "nodes": "Nodes", "edges": "Edges", "notes": "What was found"},
            choose=lambda rows: rows[(rows["notes"] != "") & (rows.get("rewire", 0) == 0)],
        ),
        Listing(
            "spectra",
            {"case": "Walk", "nodes": "Nodes", "lambda2": "λ₂ (real part)", "lambda_min": "λₙ"}
            | {"slem": "1 − σ", "slem_is_lower_bound": "Only a lower bound", "note": "Note"},
            digits=8,
            choose=lambda rows: rows[(rows["chain"] == "walk") & rows["graph"].eq("file")],
        ),
    ],
)

WALK_COUNTS = Section(
    "Powers of the adjacency matrix count walks",
    label="Theorem 1",
    claim=Claim(
        "In any graph with adjacency matrix $A$, for every length $t$:",
        r"A^t(i,j) = \text{the number of walks of } t \text{ steps from } i \text{ to } j.",
        "Walks are listed one by one and counted. The counts are compared with powers of $A$, "
        "computed in whole numbers.",
    ),
    plots=[
        Plot(
            "walk-counts",
            "walk_counts",
            lambda tables: figures.graphs.walk_counts(tables),
            "Walks may repeat nodes. Weights play no part.",
        )
    ],
    seen=lambda tables: sentences.walks.walk_counts(tables),
)

WALK_EVOLUTION = Section(
    "Multiplying by W takes one random step",
    label="§1.3",
    claim=Claim(
        "Let $W$ be $A$ with each row scaled to sum to 1, and let a walker start from the "
        "distribution $v$. Its position $X_t$ after $t$ steps has the distribution, or law,",
        r"\Pr(X_t = j) = (v W^t)(j).",
        "Independent walkers are simulated. If the claim is true, the number that end at a node is "
        "binomial, and each count is tested against that.",
    ),
    plots=[
        Plot(
            "walk-evolution",
            "walkers",
            lambda tables: figures.graphs.walkers(tables),
            "On a larger graph, the likeliest nodes are shown.",
        )
    ],
    seen=lambda tables: sentences.walks.walk_evolution(tables),
)

SPECTRUM_RANGE = Section(
    "The spectrum shows components and bipartiteness",
    label="Claim 1",
    claim=Claim(
        "Take an undirected graph with no isolated node, and the matrix $W$ of its random walk. "
        "The eigenvalue 1 of $W$ appears once for each component, and $-1$ appears exactly "
        "when some component is bipartite. (The lecture "
        "says: when the whole graph is bipartite. A triangle beside an edge shows that one "
        "component is enough.) Always,",
        r"1 = \lambda_1 \geq \lambda_2 \geq \cdots \geq \lambda_n \geq -1.",
        "The eigenvalues at 1 and $-1$ are counted. A search of the graph, which uses no "
        "eigenvalue, finds the components and tells which are bipartite.",
    ),
    plots=[
        Plot(
            "spectrum-range",
            "graph_eigenvalues",
            lambda tables: figures.spectra.eigenvalues_on_the_line(tables),
            "Each row is a graph. For a large component, only the outermost eigenvalues are found.",
        )
    ],
    seen=lambda tables: sentences.walks.spectrum_range(tables),
)

POSITIVE_GAP = Section(
    "A positive matrix has a spectral gap",
    label="Claim 2",
    claim=Claim(
        "If every entry of the transition matrix $M$ is positive, then all eigenvalues but "
        r"$\lambda_1 = 1$ lie strictly inside the unit circle. In fact",
        r"\sigma = 1 - \max_{i \geq 2} \, |\lambda_i| \geq n \cdot \min_{i,j} \, M(i,j).",
        "The computed gap is compared with $n$ times the least entry, allowing for its error.",
    ),
    plots=[
        Plot(
            "positive-gap",
            "eigenvalues",
            lambda tables: figures.spectra.eigenvalues_in_the_disc(tables),
            "Only the eigenvalue 1 may lie outside the dashed circle. For PageRank, n·min M is "
            "α. For a large chain, only the outermost eigenvalues are shown.",
        )
    ],
    seen=lambda tables: sentences.walks.positive_gap(tables),
)
