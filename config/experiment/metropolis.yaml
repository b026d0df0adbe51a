# Algorithm 1 beside its exact chain, for each k.
title: Metropolis-Hastings against the truth
graph: hypercube  # read only by the targets that live on a graph
claims: [metropolis-target]
measure: [sampling-error]  # error against T, acceptance, and estimated against true ESS
