name: path
n: 20
