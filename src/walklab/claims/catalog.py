"""The ten claims, in words and in TeX. Text between dollar signs is mathematics."""

from dataclasses import dataclass

SOURCE = "Bo Waggoner, “Random Walks on Graphs”, lectures 19–20, 2019"

HOLDS, FAILS, NOT_APPLICABLE, UNDECIDED = "holds", "fails", "not-applicable", "undecided"
#: A claim's verdict over many cases is the first of these that any case has.
VERDICTS = (FAILS, HOLDS, UNDECIDED, NOT_APPLICABLE)

#: The chance that a study of correct code reports any statistical failure, whatever its size.
FALSE_ALARM_RATE = 1e-6


@dataclass(frozen=True)
class Claim:
    label: str
    title: str
    statement: str
    formula: str
    check: str


CLAIMS = {
    "walk-counts": Claim(
        "Theorem 1",
        "Powers of the adjacency matrix count walks",
        "In any graph with adjacency matrix $A$, for every length $t$:",
        r"A^t(i,j) = \text{the number of walks of } t \text{ steps from } i \text{ to } j.",
        "Walks are listed one by one and tallied, and set against exact integer powers of $A$.",
    ),
    "walk-evolution": Claim(
        "§1.3",
        "Multiplying by W takes one random step",
        "Let $W$ be $A$ with each row scaled to sum to 1, and let a walker start from the "
        "distribution $v$. Its position $X_t$ after $t$ steps has the law",
        r"\Pr(X_t = j) = (v W^t)(j).",
        "Independent walkers are simulated, and the count at each node is tested against its "
        "exact binomial law.",
    ),
    "spectrum-range": Claim(
        "Claim 1",
        "The spectrum shows components and bipartiteness",
        "Take an undirected graph with no isolated node. The eigenvalue 1 of $W$ appears once for "
        "each component, and $-1$ appears exactly when some component is bipartite. The lecture "
        "asks the whole graph to be bipartite, which a triangle beside an edge refutes. Always,",
        r"1 = \lambda_1 \geq \lambda_2 \geq \cdots \geq \lambda_n \geq -1.",
        "Eigenvalues are counted, and set against components and 2-colourings from graph search.",
    ),
    "positive-gap": Claim(
        "Claim 2",
        "A positive matrix has a spectral gap",
        "If every entry of the transition matrix $M$ is positive, then all eigenvalues but "
        r"$\lambda_1 = 1$ lie strictly inside the unit circle. In fact",
        r"\sigma = 1 - \max_{i \geq 2} \, |\lambda_i| \geq n \cdot \min_{i,j} \, M(i,j).",
        "The computed gap, with its error, is set against the least entry.",
    ),
    "geometric-convergence": Claim(
        "Theorem 2",
        "Convergence is geometric",
        "Let $M$ be positive and diagonalizable. Write the start on left eigenvectors of unit "
        "1-norm, and let $C$ be the largest coefficient. Then for all $t$,",
        r"\| \pi - p^{(t)} \|_1 \leq C \cdot n \cdot e^{-\sigma t}.",
        "$C$ comes from the eigenvectors, as in the proof, and is never fitted. The distance "
        "comes from stepping the chain, and is compared until it meets rounding error.",
    ),
    "logarithmic-mixing": Claim(
        "after Theorem 2",
        "Mixing takes about ln n / σ steps",
        r"An irreducible, aperiodic, reversible chain comes within $\varepsilon$ of $\pi$, from "
        "every start, in a time that obeys (Levin and Peres, Theorems 12.4 and 12.5)",
        r"\left( \dfrac{1}{\sigma} - 1 \right) \, \ln \, \dfrac{1}{2 \varepsilon} "
        r"\leq t_{\mathrm{mix}} \leq \left\lceil \dfrac{1}{\sigma} \, "
        r"\ln \, \dfrac{1}{\varepsilon \pi_{\mathrm{min}}} \right\rceil.",
        "The exact mixing time from the worst start is set against both bounds.",
    ),
    "pagerank": Claim(
        "§1.6",
        "PageRank is where the surfer settles",
        r"A surfer jumps to a random page with probability $\alpha$, and always from a dead end; "
        r"otherwise it follows a link. Then $\sigma \geq \alpha$, the total variation after $t$ "
        r"steps is at most $(1-\alpha)^t$, and, with $D$ the mass on dead ends,",
        r"\pi(j) = \dfrac{\alpha + (1-\alpha) D}{n} + (1-\alpha) \sum_{i \to j} \, \pi(i) W(i,j).",
        "The scores are put into this equation, and set against simulated surfers, the spectrum "
        "and the stepped chain.",
    ),
    "time-average": Claim(
        "Claim 3",
        "Time averages settle, even on a periodic chain",
        r"If every state can reach every other, and $Z = (I - M + \mathbf{1} \pi)^{-1}$, then",
        r"\left\| \dfrac{p^{(1)} + \cdots + p^{(t)}}{t} - \pi \right\|_1 \leq "
        r"\dfrac{2 \| Z \|_\infty}{t}.",
        "The average comes from stepping the chain, and the bound from inverting a matrix.",
    ),
    "detailed-balance": Claim(
        "Lemma 1",
        "Detailed balance gives the stationary law",
        r"In an irreducible chain, a distribution $\pi$ is the stationary one if it obeys the "
        "following. The converse is false.",
        r"\pi(i) M(i,j) = \pi(j) M(j,i) \quad \text{for all } i, j.",
        "The balanced distribution is set against one from a solver that assumes no balance.",
    ),
    "metropolis-target": Claim(
        "Theorem 3",
        "Metropolis-Hastings samples in proportion to f",
        "On a graph of largest degree $r$, Algorithm 1 starts uniformly, proposes each neighbour "
        "with probability $1/r$, and counts a stay as a step. For neighbours $u$ and $v$,",
        r"M(u,v) = \dfrac{1}{r} \min \left\{ 1, \dfrac{f(v)}{f(u)} \right\} \quad \text{and so} "
        r"\quad \pi(u) = \dfrac{f(u)}{\sum_v f(v)}.",
        "The matrix is tested for that stationary law; the sampler's moves are tested against "
        "the matrix, and independent chains against the exact law at their last step.",
    ),
}
