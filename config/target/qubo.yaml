name: qubo
path: null  # lines of i, j and Q_ij, or a matrix
beta: 1.0   # log f = -beta * x'Qx
