experiment: pagerank
title: PageRank against the probability of jumping
parts:
  pagerank:
    stages: [pagerank, ranking]
    axes:
    - seed: 0
      start: null
      graph: {name: edges, label: null}
      graph.edges:
      - - ['007', NA]
        - [NA, '007']
        - [=1+1, '007']
      graph.directed: true
      alpha: 0.15
      T: 20
