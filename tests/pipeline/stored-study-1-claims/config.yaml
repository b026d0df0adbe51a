experiment: convergence
title: How fast do walks converge?
parts:
  convergence:
    stages: [walk-counts, walk-evolution, spectrum-range, positive-gap, geometric-convergence,
      logarithmic-mixing, pagerank, time-average, detailed-balance, metropolis-target]
    axes:
    - target: {name: curie_weiss, beta: 1.0}
      sampler: {name: metropolis}
      seed: 0
      eps: 0.25
      lazy: 0.0
      start: null
      chain: null
      graph: {name: edges, directed: false, label: null}
      graph.edges:
      - - [a, b]
        - [b, c]
        - [c, a]
        - [c, d]
      alpha: 0.15
      k: 2
      T: 20
