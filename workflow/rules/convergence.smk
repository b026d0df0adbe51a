# Walk counts, distances against time, mixing times and detailed balance.
use rule generate_graphs as run_convergence with:
    wildcard_constraints:
        batch=r"convergence-\d+",
