# Past beta = 1 Curie-Weiss has two modes, and chains that start in one stay there.
title: A phase transition in the mixing time
target: {name: curie_weiss, beta: [0.25, 0.5, 0.75, 1.0, 1.25, 1.5, 1.75, 2.0]}
sampler: [metropolis, tempering]
k: [10, 20, 40, 80]
T: 100000
starts: ones  # all in one mode, where R-hat cannot see the other
measure: [phase-transition]
