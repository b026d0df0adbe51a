name: proposal_graph
kind: two_flips  # or mirror, ring, random, complete
