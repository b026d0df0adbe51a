name: custom
path: null  # a Python file that defines propose(x, rng), and perhaps log_q(x, y) or moves(x)
