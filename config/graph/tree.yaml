name: tree
n: 31
branching: 2  # children of each inner node
