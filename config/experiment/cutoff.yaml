# The hypercube's sudden drop to stationarity, beside its limit curve.
title: Cutoff on the hypercube
k: [10, 30, 100, 300, 1000]
measure: [cutoff]
