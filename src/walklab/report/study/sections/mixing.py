"""The sections on mixing times."""

from walklab.report.study import figures, sentences
from walklab.report.study.section import Listing, Plot, Section, sweep_plot

MIXING_COLUMNS = {
    "case": "Case",
    "nodes": "Nodes",
    "t_mix_lower": "Mixing time, at least",
    "t_mix_upper": "At most",
    "worst_start": "Worst start",
    "method": "Upper end from",
    "note": "Note",
}

MIXING_TIMES = Section(
    "Mixing times",
    "mixing-times",
    introduction=r"The mixing time is the least $t$ at which the walk is within $\varepsilon$ of "
    r"$\pi$, from every start. The distance is total variation: the largest difference between "
    "the probabilities that two laws give to one set of nodes.",
    plots=[
        Plot(
            "mixing-times",
            "mixing_times",
            lambda tables: figures.convergence.mixing_times(tables),
            "An exponent is the slope of ln t_mix against the log of n, of ln n for an "
            "expander, or of k·ln k for the hypercube. A vertical line joins a lower bound to an "
            "upper one. Several seeds give their median. A walk that never mixes is only in the "
            "table.",
        ),
        sweep_plot("mixing_times", "t_mix_lower", "the mixing time"),
    ],
    listings=[
        Listing(
            "mixing_fits",
            {"family": "Family", "sizes": "Nodes fitted", "known_law": "Known law"}
            | {"known_exponent": "Known exponent", "fitted_exponent": "Fitted exponent"},
            digits=3,
        ),
        Listing("mixing_times", MIXING_COLUMNS),
    ],
)

CUTOFF = Section(
    "Cutoff on the hypercube",
    "cutoff",
    introduction=r"At each step one of the $k$ bits flips, or none, each with probability "
    r"$1/(k+1)$. The distance from $\pi$ stays near 1 and then falls suddenly, which is called "
    r"cutoff. After $\frac{1}{4} k \ln k + ck$ steps it tends to "
    r"$\mathrm{erf}(e^{-2c}/\sqrt{8})$ (Diaconis, Graham and Morrison, 1990).",
    plots=[
        Plot(
            "cutoff",
            "cutoff",
            lambda tables: figures.convergence.cutoff(tables),
            "The distances are exact: it is enough to follow the number of ones.",
        )
    ],
    seen=lambda tables: sentences.walks.cutoff(tables),
)

NULL_MODELS = Section(
    "Real graphs against their null models",
    "null-models",
    introduction="A null model is a random graph in which every node has the degree that it has in "
    "the real one. Where the real graph lies outside the band of its null models, the degrees "
    "alone do not explain the value. A graph is trimmed first and then rewired, and each walk "
    "keeps to the largest component of its own graph.",
    plots=[
        Plot(
            "null-models",
            "null_models",
            lambda tables: figures.null_models.real_against_null(tables),
            "The band runs from the least to the greatest value among the null models, one for "
            "each seed. It is not a confidence interval. If a real graph's value is only "
            "bracketed, a blue bar joins its two bounds. The same numbers are in "
            "tables/null_models.tex.",
        )
    ],
    listings=[
        Listing(
            "null_models",
            {"graph": "Graph", "min_degree": "Least degree", "quantity": "Quantity", "eps": "ε"}
            | {"real_lower": "Real, at least", "real_upper": "At most"}
            | {"null_lower": "Null models, from", "null_upper": "To", "ratio": "Real / median"},
        )
    ],
)
