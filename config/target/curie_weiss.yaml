name: curie_weiss
beta: 1.0  # log f = beta * (sum of spins)^2 / (2k)
