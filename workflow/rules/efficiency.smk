# How many steps a sampler needs: gaps, effective sample sizes, distances and mixing times.
use rule generate_graphs as measure_samplers with:
    wildcard_constraints:
        batch=r"efficiency-\d+",
