name: complete
n: 10
