# Exact mixing times, and the cutoff on the hypercube.
use rule generate_graphs as run_mixing with:
    wildcard_constraints:
        batch=r"mixing-\d+",
