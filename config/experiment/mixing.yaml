# The exact mixing time against size, with fitted exponents. For your own files, in one table:
#   walklab run experiment=mixing graph=file graph.path=a.txt,b.txt
# or for one family:
#   walklab run experiment=mixing graph=lollipop
title: How mixing time grows with the graph
measure: [mixing-time]
parts:
  sizes:
    graph: cycle
    graph.n: [17, 33, 65, 129, 257]  # odd, so that the plain walk on a cycle mixes
  barbells:
    unless: graph
    graph: {name: barbell, n: [15, 30, 60, 120, 240]}
  expanders:
    unless: graph
    graph: {name: random_regular, degree: 3, n: [64, 128, 256, 512, 1024, 2048]}
  hypercubes:
    unless: graph
    graph: hypercube
    k: [4, 6, 8, 10, 12, 14]
    lazy: 0.5
