# Snakemake reads this on every run. Cores and the executor stay out, or they would override yours.
scheduler: greedy
# Each run has a folder of its own and the store takes only whole files, so no lock is needed.
nolock: true
# Case keys decide what is recomputed.
drop-metadata: true
