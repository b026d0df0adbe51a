# PageRank's scores, its gap, and the simulated surfer.
use rule generate_graphs as run_pagerank with:
    wildcard_constraints:
        batch=r"pagerank-\d+",
