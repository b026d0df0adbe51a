name: max_cut
path: null  # lines of i, j and a weight, or a matrix; null takes the graph
beta: 1.0   # log f = beta * the weight of the cut
