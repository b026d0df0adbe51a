# snakemake -c2                                         the lecture's claims
# snakemake -c2 --config overrides="alpha=0.1,0.2 k=8"  any overrides that `walklab run` takes


include: "workflow/rules/common.smk"


rule all:
    input:
        study.goal,


include: "workflow/rules/graphs.smk"
include: "workflow/rules/spectra.smk"
include: "workflow/rules/convergence.smk"
include: "workflow/rules/mixing.smk"
include: "workflow/rules/pagerank.smk"
include: "workflow/rules/metropolis.smk"
include: "workflow/rules/efficiency.smk"
include: "workflow/rules/report.smk"
