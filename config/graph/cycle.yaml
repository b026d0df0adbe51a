name: cycle
n: 20
directed: false
