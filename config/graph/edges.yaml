name: edges
edges: null  # such as [[a, b], [b, c]]; a third entry is a weight
directed: false
label: null  # what tables and figures call it
