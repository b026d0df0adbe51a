name: hard_core
path: null     # a list of edges; null takes the graph
fugacity: 1.0  # f = fugacity^(number of ones), and 0 if two neighbours are both 1
