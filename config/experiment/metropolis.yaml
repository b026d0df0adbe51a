# A sampler beside its exact chain, for each k.
title: Metropolis-Hastings against the truth
graph: hypercube  # read only by the targets that live on a graph
claims: [metropolis-target]
measure:
  - sampling-error    # the histogram's error against T
  - marginals         # exact against sampled
  - efficiency        # acceptance, and estimated against true ESS
  - sampler-distance  # how many steps it needs
