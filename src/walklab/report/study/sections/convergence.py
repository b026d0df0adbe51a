"""The sections on how a walk settles."""

from walklab.report.study import figures, sentences
from walklab.report.study.section import Claim, Listing, Plot, Section, sweep_plot
from walklab.report.study.sections.mixing import MIXING_COLUMNS

GEOMETRIC_CONVERGENCE = Section(
    "Convergence is geometric",
    label="Theorem 2",
    claim=Claim(
        "Let $M$ be positive and diagonalizable, and let $p^{(t)}$ be the law after $t$ steps. "
        "Write the starting law as a combination of left eigenvectors, each of 1-norm 1, and let "
        "$C$ be the largest coefficient. Then for all $t$,",
        r"\| \pi - p^{(t)} \|_1 \leq C \cdot n \cdot e^{-\sigma t}.",
        "$C$ comes from the eigenvectors, as in the proof, and is never fitted. The distance "
        "comes from stepping the chain, until it is as small as rounding error.",
    ),
    plots=[
        Plot(
            "geometric-convergence",
            "distances",
            lambda tables: figures.convergence.distance_and_bound(tables),
            "A curve ends where it meets rounding error. No bound is drawn where C does not "
            "exist or could not be found.",
        ),
        sweep_plot("convergence", "slack", "the slack of Theorem 2"),
    ],
    seen=lambda tables: sentences.walks.geometric_convergence(tables),
)

LOGARITHMIC_MIXING = Section(
    "Mixing takes about (ln n)/σ steps",
    label="after Theorem 2",
    claim=Claim(
        r"The mixing time is the number of steps after which the chain is within $\varepsilon$ of "
        r"$\pi$, from every start. For an irreducible, aperiodic, reversible chain (Levin and "
        "Peres, Theorems 12.4 and 12.5),",
        r"\left( \dfrac{1}{\sigma} - 1 \right) \, \ln \, \dfrac{1}{2 \varepsilon} "
        r"\leq t_{\mathrm{mix}} \leq \left\lceil \dfrac{1}{\sigma} \, "
        r"\ln \, \dfrac{1}{\varepsilon \pi_{\mathrm{min}}} \right\rceil.",
        "The exact mixing time from the worst start is compared with both bounds.",
    ),
    plots=[
        Plot(
            "logarithmic-mixing",
            "mixing",
            lambda tables: figures.convergence.mixing_against_gap(tables),
            "Each point is an exact mixing time or, where that is not known, a lower bound.",
        ),
        sweep_plot("mixing", "t_mix_lower", "the mixing time"),
    ],
    listings=[Listing("mixing", MIXING_COLUMNS, choose=lambda rows: rows[rows["graph"] == "file"])],
    seen=lambda tables: sentences.walks.logarithmic_mixing(tables),
)

TIME_AVERAGE = Section(
    "Time averages settle, even on a periodic chain",
    label="Claim 3",
    claim=Claim(
        r"If every state can reach every other, and $Z = (I - M + \mathbf{1} \pi)^{-1}$, then",
        r"\left\| \dfrac{p^{(1)} + \cdots + p^{(t)}}{t} - \pi \right\|_1 \leq "
        r"\dfrac{2 \| Z \|_\infty}{t}.",
        "The average comes from stepping the chain, and the bound from inverting a matrix.",
    ),
    plots=[
        Plot(
            "oscillation",
            "oscillation",
            lambda tables: figures.convergence.oscillation(tables),
            "The chance of being back at the start node.",
        ),
        Plot(
            "time-average",
            "time_average",
            lambda tables: figures.convergence.time_average(tables),
            "On a periodic chain the law at step t never approaches π, but its average does. "
            "With two components, π gives each one half, and a walk that starts in one never "
            "gets there.",
        ),
    ],
    seen=lambda tables: sentences.walks.time_average(tables),
)

DETAILED_BALANCE = Section(
    "Detailed balance gives the stationary law",
    label="Lemma 1",
    claim=Claim(
        r"In an irreducible chain, a distribution $\pi$ is the stationary one if the flow from "
        "each state to another equals the flow back, as below. The converse is false.",
        r"\pi(i) M(i,j) = \pi(j) M(j,i) \quad \text{for all } i, j.",
        "One distribution is found from these equations, and another by a solver that assumes no "
        "balance. The two are compared.",
    ),
    plots=[
        Plot(
            "detailed-balance",
            "flows",
            lambda tables: figures.graphs.flows(tables),
            "Each point is a pair of neighbours, with π from the solver. A point off the "
            "line shows a stationary law that is not in detailed balance.",
        )
    ],
    seen=lambda tables: sentences.walks.detailed_balance(tables),
)
