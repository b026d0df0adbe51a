"""Factor models: `truth` against transfer matrices, and the coverage of `log_sum`."""

import itertools

import numpy as np
import scipy.sparse as sp
from scipy.optimize import brentq
from scipy.special import expit, gammaln, logsumexp, softmax
from scipy.stats import binom

import walklab as wl
from verify.harness import trial
from walklab.graphs import families
from walklab.sampling.log_sum.estimate import log_sum
from walklab.sampling.targets.factors import Factors


def strip(rng, width, length, q, scale, zeros):
    """A random model on a strip, shuffled, with ln Σf and the site laws by transfer matrices."""
    column = np.array(list(itertools.product(range(q), repeat=width)))
    names, factors = rng.permutation(width * length).reshape(length, width), []

    def bond(one, other):
        table = np.where(rng.random((q, q)) < zeros, -np.inf, scale * rng.normal(size=(q, q)))
        table[0, 0] = scale * rng.normal()
        factors.append(([one, other], table))
        return table

    within, between = np.zeros((length, len(column))), np.zeros((length - 1, *[len(column)] * 2))
    for t, i in np.ndindex(length, width):
        if i:
            within[t] += bond(names[t, i - 1], names[t, i])[column[:, i - 1], column[:, i]]
        if t:
            between[t - 1] += bond(names[t - 1, i], names[t, i])[np.ix_(column[:, i], column[:, i])]
    before, after = within.copy(), np.zeros_like(within)
    for t in range(1, length):
        before[t] += logsumexp(before[t - 1][:, None] + between[t - 1], axis=0)
        after[-t - 1] = logsumexp(between[-t] + within[-t] + after[-t], axis=1)
    laws = np.empty((width * length, q))
    laws[names] = np.einsum("tc,civ->tiv", softmax(before + after, axis=1), np.eye(q)[column])
    return Factors([q] * names.size, factors), logsumexp(before[-1]), laws


def judged(rng, target, exact, laws):
    found, n = wl.truth(target, most_entries=1e9), 2_000
    draws = found.draw(n, int(rng.integers(2**31)))
    counts, laws = (draws[..., None] == np.arange(laws.shape[1])).sum(axis=0), np.minimum(laws, 1)
    tails = np.minimum(binom.cdf(counts, n, laws), binom.sf(counts - 1, n, laws))
    return [
        abs(found.log_sum - exact) <= 1e-12 * (abs(exact) + target.k),
        np.allclose(found.site_laws, laws, rtol=1e-6, atol=1e-200),
        tails.min() > 1e-9 / laws.size and target(draws).min() > -np.inf,
    ]


@trial("truth", "shuffled strips, with factors over 1 to 100,000 in log f", runs=120, quick=2)
def strips(rng):
    q, width = [(2, 7), (3, 4), (5, 3), (2, 2)][rng.integers(4)]
    return judged(rng, *strip(rng, width, rng.integers(13, 30), q, 10 ** rng.uniform(0, 5), 0))


@trial("truth", "shuffled strips with many zeros", runs=120, quick=2)
def strips_with_zeros(rng):
    q, width = [(2, 7), (3, 4), (5, 3)][rng.integers(3)]
    scale, zeros = 10 ** rng.uniform(-1, 3), rng.uniform(0.1, 0.6)
    return judged(rng, *strip(rng, width, rng.integers(8, 30), q, scale, zeros))


def cold_glass(rng):
    return strip(rng, 6, 8, 2, rng.uniform(1, 4), 0)[:2]


def many_zeros(rng):
    return strip(rng, 4, 8, 3, 0.7, rng.uniform(0.1, 0.4))[:2]


def critical_torus(rng):
    """Kaufman's formula gives the value."""
    return wl.Ising(families.torus(8, 8), 0.44), 60.076307527


def warm_glass(rng):
    """Spins on a cycle, where the sum has a closed form."""
    J = rng.normal(size=60) * 0.6
    couplings = sp.coo_array((J, (np.arange(60), np.roll(np.arange(60), 1))))
    exact = np.log(2 * np.cosh(J)).sum() + np.log1p(np.tanh(J).prod())
    return wl.Ising(couplings + couplings.T, 1), exact


def first_order(rng):
    """A Potts model on a complete graph near its jump, with the colours renamed at each site."""
    k, q = 16, 12
    pull = rng.uniform(0.95, 1.5) * 2 * np.log(q) / k
    names, counts = rng.permuted(np.tile(np.arange(q), (k, 1)), axis=1), np.arange(k + 1)
    pairs = itertools.combinations(range(k), 2)
    factors = [([i, j], pull * (names[i][:, None] == names[j])) for i, j in pairs]
    one_colour = np.exp(pull * counts * (counts - 1) / 2 - gammaln(counts + 1))
    return Factors([q] * k, factors), gammaln(k + 1) + np.log(
        np.polynomial.polynomial.polypow(one_colour, q, q)[k]
    )


def planted(rng):
    """Parity checks that one hidden state passes, which has about half of the mass."""
    k, checks = 18, 60
    hidden, beta = rng.integers(2, size=k), rng.uniform(0.2, 0.3)
    parity = np.indices([2] * 5).sum(axis=0) % 2
    scopes = [rng.permutation(k)[:5] for _ in range(checks)]
    factors = [(sites, beta * (-1.0) ** (parity + hidden[sites].sum())) for sites in scopes]
    free = 40  # sites whose entropy hides the state from a bound on the largest f
    exact = logsumexp(Factors([2] * k, factors).listed()) + free * np.log(2)
    return Factors([2] * (k + free), factors), exact


def needle(rng):
    """Fair bits, except that one pattern of sixteen of them has much of the mass."""
    table, excess = np.zeros([2] * 16), 2.0 ** rng.uniform(13, 18)
    table[tuple(rng.integers(2, size=16))] = np.log1p(excess)
    return Factors([2] * 40, [(range(16), table)]), np.log(2**16 + excess) + 24 * np.log(2)


def hidden_phase(rng, m=60, excess=None):
    """Two bits choose a phase. One that cooling seldom enters has 0.7% to 98% of the mass."""
    excess, factors = rng.uniform(-5, 4) if excess is None else excess, []
    usual = np.log(3) + m * np.log(np.exp(1.2) + 3)
    level = (usual + excess) / m - np.log(3 + np.exp(-10))
    for site in range(2, m + 2):
        table = np.zeros((2, 2, 4))
        table[..., 0], table[0, 1] = 1.2, level
        table[0, 1, rng.integers(4)] -= 10
        factors.append(([0, 1, site], table))
    return Factors([2, 2] + [4] * m, factors), np.logaddexp(usual, usual + excess)


def shallow_phase(rng):
    """With fewer sites, a handful of the runs enter the hidden phase."""
    return hidden_phase(rng, int(rng.integers(12, 29)))


def wide_selector(rng, bits=7, excess=None):
    """One pattern of many bits chooses the hidden phase, so that guessing seldom finds it."""
    excess, m, factors = rng.uniform(-5, 0) if excess is None else excess, 40, []
    usual, pattern = np.log(2**bits - 1) + m * np.log(np.exp(1.2) + 3), rng.integers(2, size=bits)
    level = (usual + excess) / m - np.log(3 + np.exp(-10))
    for site in range(bits, bits + m):
        table = np.zeros([2] * bits + [4])
        table[..., 0], table[tuple(pattern)] = 1.2, level - 10 * np.eye(4)[rng.integers(4)]
        factors.append(([*range(bits), site], table))
    return Factors([2] * bits + [4] * m, factors), np.logaddexp(usual, usual + excess)


def boltzmann_machine(rng, m=None, excess=None):
    """A restricted Boltzmann machine. With most of its 6 hidden units on, it has a light phase."""
    m, excess = m or int(rng.integers(20, 101)), rng.uniform(-5, 0) if excess is None else excess
    fields, spin = rng.choice([-1.0, 1.0], m), np.array([-1.0, 1.0])
    other = 4 * rng.choice([-1.0, 1.0], m) * (np.arange(m) % 2)  # the fields when all are on
    W = (other - fields) / 6 + 0.05 * rng.normal(size=(6, m))
    units = np.array(list(itertools.product(range(2), repeat=6)))
    logs, on = np.log(2 * np.cosh(fields + units @ W)).sum(axis=1), units.sum(axis=1)
    bias = brentq(lambda b: softmax(logs + b * on)[on > 3].sum() - expit(excess), -100, 100)
    factors = [([j], [0, bias]) for j in range(6)] + [([6 + i], fields[i] * spin) for i in range(m)]
    factors += [([j, 6 + i], np.outer([0, W[j, i]], spin)) for j, i in np.ndindex(W.shape)]
    return Factors([2] * (6 + m), factors), logsumexp(logs + bias * on)


def slight_needle(rng):
    """One pattern has 0.2% to 20% of the mass, so that few runs or none pass through it."""
    bits, field = int(rng.integers(12, 19)), rng.choice([0, 0.5])
    table, excess = np.zeros([2] * bits), 2.0 ** (bits - rng.uniform(2, 9))
    table[tuple(rng.integers(2, size=bits))] = np.log1p(excess)
    factors = [(range(bits), table)] + [([site], [0, field]) for site in range(bits, 30)]
    return Factors([2] * 30, factors), np.log(2**bits + excess) + (30 - bits) * np.logaddexp(
        0, field
    )


def random_energies(rng):
    """Independent values of log f, so that no slope leads to the few heavy patterns."""
    table = rng.uniform(1.5, 3) * rng.normal(size=[2] * 12)
    return Factors([2] * 30, [(range(12), table)]), logsumexp(table) + 18 * np.log(2)


def two_sides(rng):
    """The hard-core model on a complete bipartite graph, where only one side can be occupied."""
    left, right, activity = (
        int(rng.integers(6, 13)),
        int(rng.integers(13, 19)),
        rng.uniform(0.3, 1.5),
    )
    apart = np.array([[0, 0], [0, -np.inf]])
    factors = [([i, left + j], apart) for i, j in np.ndindex(left, right)]
    factors += [([site], [0, np.log(activity)]) for site in range(left + right)]
    exact = np.log((1 + activity) ** left + (1 + activity) ** right - 1)
    return Factors([2] * (left + right), factors), exact


def estimates(family, make, runs):
    """Small budgets force annealing and weak upper bounds on models that have an exact answer."""

    def estimated(rng, most_steps):
        (target, exact), seed = make(rng), int(rng.integers(2**31))
        return log_sum(target, seed, 0.05, most_steps, most_entries=100), exact

    @trial("log_sum, 95% interval", family, runs, quick=0, covers=0.92)
    def interval(rng):
        found, exact = estimated(rng, 10 ** rng.uniform(6.5, 7.5))
        return abs(found.value - exact) <= 1.96 * found.standard_error if found.reliable else None

    @trial("log_sum, bracket", family, runs // 8, quick=0)
    def bracket(rng):
        found, exact = estimated(rng, 10 ** rng.uniform(4, 6.5))
        return found.lower <= exact <= found.upper


estimates("a warm spin glass", warm_glass, 120)
estimates("the Ising torus at its critical point", critical_torus, 120)
estimates("a cold spin glass", cold_glass, 120)
estimates("a model with many zeros", many_zeros, 120)
estimates("a first-order transition", first_order, 120)
estimates("a planted state behind parity checks", planted, 64)
estimates("one narrow mode", needle, 120)
estimates("a hidden phase", hidden_phase, 64)
estimates("a phase that few runs enter", shallow_phase, 240)
estimates("a hidden phase behind seven bits", wide_selector, 64)
estimates("a Boltzmann machine with a light phase", boltzmann_machine, 120)
estimates("a narrow mode with little of the mass", slight_needle, 240)
estimates("random energies", random_energies, 120)
estimates("a hard-core model with two unequal phases", two_sides, 120)
