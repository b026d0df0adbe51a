# How fast walks settle, against the bounds.
title: How fast do walks converge?
graph: [{name: cycle, n: 15}, barbell, lollipop, random_regular, {name: torus, rows: 5, cols: 5}]
claims: [walk-evolution, spectrum-range, positive-gap, geometric-convergence, logarithmic-mixing, time-average, detailed-balance]
alpha: 0.15  # Claim 2 and Theorem 2 need a positive matrix, so they take the PageRank chain
measure: [drawing]
