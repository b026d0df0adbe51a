name: erdos_renyi
n: 100
p: 0.08  # the chance of each edge
