name: union
parts:
  - {name: complete, n: 3}
  - {name: path, n: 2}
label: null  # what tables and figures call it
