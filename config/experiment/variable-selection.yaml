# For your own table, add target.path=data.csv target.response=y
title: Bayesian variable selection, exactly and by sampling
target: variable_selection
k: 12  # predictors, when the table is generated
T: 100000
burn_in: 1000
claims: [metropolis-target]
measure: [marginals, efficiency]
