name: torus
rows: 5
cols: 5
