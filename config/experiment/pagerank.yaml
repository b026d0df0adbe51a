# How the ranking, the gap and the number of steps move with the probability of jumping.
title: PageRank against the probability of jumping
graph: {name: web, n: 300}
alpha: [0.01, 0.02, 0.05, 0.1, 0.15, 0.3, 0.5, 0.85]
claims: [pagerank, positive-gap]
measure: [ranking, surfer-error]  # top pages and rank correlation; a surfer's error against T
