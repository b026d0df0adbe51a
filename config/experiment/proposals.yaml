# The same f, reached by different rules and along different graphs G.
title: How to choose the proposal graph
measure: [efficiency]
T: 100000
parts:
  bits:
    graph: hypercube  # read only by the targets that live on a graph
    k: 10
    target: [{name: curie_weiss, beta: 2}, {name: independent_bits, p: 0.1}, variable_selection]
    sampler:
      - metropolis
      - lazy
      - heat_bath
      - informed
      - tempering
      - {name: proposal_graph, kind: [mirror, two_flips, random, complete]}
  hubs:
    about: Algorithm 1 pays for the largest degree at every node, and the degree-corrected rule does not.
    fixed: true
    graph: {name: preferential_attachment, n: 200}
    target: uniform
    sampler: [metropolis, lazy, heat_bath, degree_corrected]
