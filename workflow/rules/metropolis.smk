# Samplers beside their exact chains.
use rule generate_graphs as run_metropolis with:
    wildcard_constraints:
        batch=r"metropolis-\d+",
