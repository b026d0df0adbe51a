# Settings for every experiment. An experiment file outranks them, and the command line outranks
# both. A list is a sweep.
defaults:
  - graph: bowtie
  - target: curie_weiss
  - sampler: metropolis
  - _self_
  - experiment: lecture

alpha: [0.05, 0.15, 0.5]  # PageRank's probability of jumping; damping is 1 - alpha
k: [4, 6, 8]              # the hypercube's dimension
T: 10000                  # the number of steps
seed: 0                   # every random choice derives from it
eps: 0.25                 # the total variation distance that counts as mixed
lazy: 0                   # the chance of staying put at each step
start: null               # the node where walks start, or uniform; null is the first node
chain: null               # walk or pagerank; null gives each claim the chain it is about
