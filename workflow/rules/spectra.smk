# Eigenvalues of each walk and each PageRank chain, and Claim 1.
use rule generate_graphs as compute_spectra with:
    wildcard_constraints:
        batch=r"spectra-\d+",
