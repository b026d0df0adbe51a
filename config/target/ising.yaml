name: ising
path: null  # lines of i, j and J_ij, or a matrix; null couples the neighbours of the graph
beta: 1.0   # log f = beta * (sum over i < j of J_ij s_i s_j + field * sum of spins)
field: 0
