"""The sections on samplers."""

from walklab.report.study import figures, sentences
from walklab.report.study.section import Claim, Listing, Plot, Section, sweep_plot

METROPOLIS_TARGET = Section(
    "Metropolis-Hastings samples in proportion to f",
    label="Theorem 3",
    claim=Claim(
        "On a graph of largest degree $r$, the Metropolis sampler (Algorithm 1) starts uniformly, "
        "proposes each neighbour with probability $1/r$, and counts a stay as a step. "
        "For neighbours $u$ and $v$,",
        r"M(u,v) = \dfrac{1}{r} \min \left\{ 1, \dfrac{f(v)}{f(u)} \right\} \quad \text{and so} "
        r"\quad \pi(u) = \dfrac{f(u)}{\sum_v f(v)}.",
        "Three things are tested: that the matrix has this stationary law, that the sampler moves "
        "as the matrix says, and that independent chains end in the law that the matrix predicts. "
        "A sampler with no matrix is started from exact draws, whose law it must keep.",
    ),
    plots=[
        Plot(
            "metropolis-target",
            "histograms",
            lambda tables: figures.metropolis.histograms(tables),
            "Where independent chains were at their last step. Each starts uniformly. If the "
            "sampler has no matrix, each starts from an exact draw of f / Σf, and that law must "
            "not change.",
        )
    ],
    seen=lambda tables: sentences.sampling.metropolis_target(tables),
)

SAMPLING_ERROR = Section(
    "The sampler's error",
    "sampling",
    plots=[
        Plot(
            "sampling-error",
            "sampling_error",
            lambda tables: figures.metropolis.sampling_error(tables),
            "Even a histogram of independent draws is some way from the truth: the dashed lines "
            "show how far.",
        ),
        sweep_plot("sampling", "error", "the histogram's error"),
    ],
    seen=lambda tables: sentences.sampling.sampling_error(tables),
)

MARGINALS = Section(
    "Exact against sampled",
    "marginals",
    plots=[
        Plot(
            "marginals",
            "marginals",
            lambda tables: figures.metropolis.marginals(tables),
            "Exact values sum over every state. If there are many sites, an even selection is "
            "drawn.",
        )
    ],
    listings=[
        Listing(
            "marginals",
            {"case": "Case", "name": "Predictor", "exact": "Exact", "sampled": "Sampled"}
            | {"standard_error": "Standard error"},
            "Inclusion probabilities",
            choose=lambda rows: rows[rows["target"] == "variable_selection"],
        ),
        Listing(
            "likeliest_states",
            {"case": "Case", "rank": "Rank", "ones": "State (of bits, those that are 1)"}
            | {"probability": "Probability"},
            "The likeliest states",
            choose=lambda rows: rows[rows["rank"] <= 5],
        ),
    ],
    seen=lambda tables: sentences.sampling.marginals(tables),
)

EFFICIENCY = Section(
    "What a step is worth",
    "efficiency",
    introduction=r"The mean of a function $h$ over $T$ steps has variance about "
    r"$\tau \cdot \mathrm{Var}(h) / T$, where $\tau$ is called the autocorrelation time. So the "
    r"steps are worth $T / \tau$ independent draws: the effective sample size, or ESS. R-hat "
    "compares several chains, and is near 1 if they agree.",
    plots=[
        Plot(
            "proposals-gap",
            "efficiency",
            lambda tables: figures.efficiency.gaps(tables),
            "A row marked G, if there is one, runs Algorithm 1 on another graph of the same "
            "states. A sampler with no matrix, such as tempering, has no gap.",
        ),
        Plot(
            "proposals-ess",
            "efficiency",
            lambda tables: figures.efficiency.draws_per_evaluation(tables),
            "For the worse of two statistics: log f, and the number of ones or the node's "
            "number. A step may cost several evaluations of f: k for the informed sampler, and one "
            "for each power of f in tempering.",
        ),
        Plot(
            "ess",
            "estimates",
            lambda tables: figures.efficiency.estimated_against_true(tables),
            "The true autocorrelation time is computed from the exact chain. A point above the "
            "line is a run that looks better than it is.",
        ),
        Plot(
            "acceptance",
            "efficiency",
            lambda tables: figures.efficiency.acceptance(tables),
            "A stay counts as a step.",
        ),
        sweep_plot("efficiency", "ess_per_evaluation", "the ESS per evaluation"),
    ],
    listings=[
        Listing(
            "efficiency",
            {"case": "Case", "acceptance": "Acceptance", "gap": "Gap", "rhat": "R-hat"}
            | {"ess": "ESS", "true_ess": "True ESS", "note": "Note"},
        )
    ],
    seen=lambda tables: sentences.sampling.efficiency(tables),
)

SAMPLER_DISTANCE = Section(
    "The steps needed",
    "sampler-distance",
    plots=[
        Plot(
            "sampler-distance",
            "sampler_distances",
            lambda tables: figures.metropolis.distances(tables),
            "The distance from the target after t steps, from the chosen starts. A curve is exact, "
            "or else an upper bound, estimated from how soon pairs of coupled chains meet, with "
            "its 95% interval.",
        )
    ],
    seen=lambda tables: sentences.sampling.distances(tables),
)

PHASE_TRANSITION = Section(
    "The phase transition",
    "phase-transition",
    introduction=r"If $f$ depends only on the number of ones, that number is a Markov chain too, "
    r"on $k + 1$ states. From all zeros, all ones or a uniform start, it is exactly as far from "
    "its target as the sampler is. Its mixing time is a lower bound on the sampler's.",
    plots=[
        Plot(
            "phase-transition-beta",
            "phase_transition",
            lambda tables: figures.phase_transition.against_beta(tables),
            "A ring marks a run that R-hat passes, though the exact law at its last step is "
            "still further than ε from the target.",
        ),
        Plot(
            "phase-transition-k",
            "phase_transition",
            lambda tables: figures.phase_transition.against_k(tables),
            "On these axes, exponential growth is a straight line.",
        ),
        Plot(
            "phase-transition-tempering",
            "phase_transition",
            lambda tables: figures.phase_transition.tempering(tables),
            "How many evaluations of f one fresh draw costs. Without tempering this is the mixing "
            "time. With it, this is the evaluations at all powers, divided by the estimated ESS.",
        ),
        sweep_plot("phase_transition", "t_mix_lower", "the mixing time"),
    ],
    listings=[
        Listing(
            "phase_transition",
            {"case": "Case", "t_mix_lower": "Mixing time", "distance": "Distance at the end"}
            | {"rhat": "R-hat", "ess": "ESS"},
            "Runs that R-hat passed, and that had not mixed",
            choose=lambda rows: rows[rows["missed"]],
        )
    ],
    seen=lambda tables: sentences.sampling.phase_transition(tables),
)

CRAWL = Section(
    "Crawling a graph",
    "crawl",
    introduction="A crawler sees a graph only by asking for the neighbours of one node at a time, "
    "and pays one query for each new node. It wants a mean over all nodes. Algorithm 1 and the "
    "degree-corrected rule visit all nodes equally often. The plain walk favours nodes of high "
    "degree, and makes up for that by weighting each visit by 1/degree.",
    plots=[
        Plot(
            "crawl",
            "crawl",
            lambda tables: figures.crawl.error_against_queries(tables),
            "Each point is the error over 200 independent crawls, from uniform starts.",
        )
    ],
    listings=[
        Listing(
            "crawl",
            {"case": "Case", "method": "Method", "queries": "Queries", "mean": "True mean"}
            | {"error": "Error", "bias": "Bias", "steps": "Steps"},
            "At the largest budget",
            digits=3,
            choose=lambda rows: rows.drop_duplicates(["case", "method"], keep="last"),
        )
    ],
)
