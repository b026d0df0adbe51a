# Every claim holding, and what breaks without its hypothesis.
# Overrides reach every part except those marked `fixed`.
title: "Random walks on graphs: the lecture's claims, checked"
parts:
  examples:
    about: The 3-path is bipartite, so its walk oscillates for ever while its time average settles.
    fixed: true
    graph: [path3, bowtie]
    claims: [walk-counts, walk-evolution, spectrum-range, logarithmic-mixing, time-average, detailed-balance]
    measure: [drawing]
  two-components:
    about: A walk never leaves its component, so the eigenvalue 1 repeats and the time average depends on the start.
    fixed: true
    graph: {name: union, label: two triangles, parts: [{name: complete, n: 3}, {name: complete, n: 3}]}
    component: all
    claims: [spectrum-range, time-average, logarithmic-mixing]
    measure: [drawing]
  claim-1-as-written:
    about: A triangle beside an edge is not bipartite, yet the edge alone gives the eigenvalue −1.
    fixed: true
    graph: {name: union, label: triangle beside an edge, parts: [{name: complete, n: 3}, {name: path, n: 2}]}
    as_written: [true, false]
    claims: [spectrum-range]
    measure: [drawing]
  directed-cycle:
    about: The uniform law is stationary on a directed cycle, though no arc is balanced by its reverse. Its eigenvalues are not real.
    fixed: true
    graph: {name: cycle, n: 5, directed: true}
    claims: [spectrum-range, time-average, detailed-balance]
    measure: [drawing]
  plain-walk:
    about: No walk without loops has a positive matrix, and on the 3-path there is no gap and no convergence.
    fixed: true
    graph: path3
    chain: walk
    claims: [positive-gap, geometric-convergence]
  defective:
    about: PageRank on a path that runs into a 2-cycle is positive but not diagonalizable, so Theorem 2's constant does not exist.
    fixed: true
    graph:
      name: edges
      label: path into a 2-cycle
      directed: true
      edges: [[1, 2], [2, 3], [3, 4], [4, 3]]
    alpha: 0.15
    claims: [positive-gap, geometric-convergence, pagerank]
    measure: [drawing]
  hypercubes:
    about: The half-lazy walk on the hypercube has 2ᵏ states, yet mixes in about k·ln k steps.
    fixed: true
    graph: hypercube
    k: [2, 4, 6, 8]
    lazy: 0.5
    claims: [logarithmic-mixing]
  walks:
    graph: [{name: barbell, n: 12}, {name: grid, rows: 3, cols: 4}, {name: preferential_attachment, n: 30}]
    claims: [walk-counts, walk-evolution, spectrum-range, time-average, detailed-balance]
    measure: [drawing]
  families:
    graph: [{name: cycle, n: [9, 17, 33, 65]}, {name: barbell, n: [9, 18, 36, 72]}, {name: random_regular, n: [16, 64, 256]}]
    claims: [logarithmic-mixing]
  surfers:
    graph: [bowtie, {name: barbell, n: 12}, {name: web, n: 24, links: 4}]
    claims: [positive-gap, geometric-convergence, pagerank]
    measure: [drawing, ranking]
  metropolis-on-a-graph:
    graph: {name: lollipop, n: 10}
    target: [uniform, degree]
    claims: [metropolis-target]
    measure: [drawing]
  metropolis-on-the-hypercube:
    claims: [metropolis-target]
    measure: [sampling-error]
