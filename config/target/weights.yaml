name: weights
path: null  # lines of node and weight
