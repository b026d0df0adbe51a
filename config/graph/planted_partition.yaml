name: planted_partition
n: 100
groups: 2
p_in: 0.2    # the chance of an edge inside a group
p_out: 0.01  # and across groups
