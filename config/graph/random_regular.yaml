name: random_regular
n: 100
degree: 4
