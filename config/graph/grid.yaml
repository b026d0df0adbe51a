name: grid
rows: 5
cols: 5
