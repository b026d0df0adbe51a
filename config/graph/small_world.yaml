name: small_world
n: 100
reach: 2  # neighbours on either side in the ring
p: 0.1    # the chance of rewiring
