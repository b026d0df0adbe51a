"""Verdicts: no true theorem fails, no wrong sampler holds, and an audit says only what is so."""

import numpy as np
from scipy.special import expit, softmax

import walklab as wl
from tests.references import audit as others
from verify.harness import trial
from walklab.claims.average import time_average
from walklab.claims.balance import detailed_balance
from walklab.claims.finding import TOLERANCE
from walklab.claims.gaps import Gap, positive_gap
from walklab.claims.geometric import geometric_convergence
from walklab.claims.metropolis import metropolis_target
from walklab.claims.mixing import logarithmic_mixing
from walklab.claims.pagerank import pagerank_claim
from walklab.claims.spectrum_range import spectrum_range
from walklab.claims.walks import walk_evolution
from walklab.errors import OutOfReach
from walklab.sampling.audit_kernel import audit_kernel
from walklab.sampling.targets.on_bits import as_target

LEVEL = 1e-9


def seed_of(rng):
    return int(rng.integers(1 << 30))


def true_claim(check, *arguments):
    try:
        verdict = check(*arguments).judge(LEVEL)[0]
    except OutOfReach:
        return None
    return {"fails": False, "undecided": None}.get(verdict, True)


def right_draws(found):
    return {"wrong": False, "consistent": True}.get(found.verdict)


def on_a_chain(chain, rng):
    start, gap = np.eye(1, chain.n)[0], Gap.of(wl.spectrum(chain))
    return [
        true_claim(walk_evolution, chain, start, 2, seed_of(rng)),
        true_claim(positive_gap, chain, gap),
        true_claim(geometric_convergence, chain, gap, start, 1_000),
        true_claim(logarithmic_mixing, chain, gap, rng.choice([0.25, 0.01])),
        true_claim(time_average, chain, start, 300),
        true_claim(detailed_balance, chain),
    ]


@trial("a true claim", "graphs with weights over up to 300 orders of magnitude", 120, quick=2)
def wide_weights(rng):
    n, orders = int(rng.integers(2, 12)), rng.choice([1, 8, 17, 40, 300])
    weights = (rng.random((n, n)) < 0.3) * 10.0 ** rng.uniform(-orders / 2, orders / 2, (n, n))
    weights += np.roll(np.eye(n), 1, axis=1)
    graph = wl.Graph(weights if rng.random() < 0.4 else weights + weights.T)
    jump = rng.choice([1e-4, 0.15, 0.9])
    surfer = wl.pagerank_chain(graph, jump)
    ranked = graph, wl.pagerank(graph, jump), surfer, Gap.of(wl.spectrum(surfer))
    return [
        true_claim(spectrum_range, graph),
        true_claim(pagerank_claim, *ranked, np.eye(1, n)[0], 200, seed_of(rng)),
        *on_a_chain(surfer if rng.random() < 0.3 else wl.random_walk(graph), rng),
    ]


@trial("a true claim", "positive chains that hardly move", 100, quick=2)
def hardly_moving(rng):
    n = int(rng.integers(2, 7))
    moves = 10.0 ** (rng.uniform(-16, -2) - rng.choice([0, 1, 8]) * rng.random((n, n))) / n
    moves = moves if rng.random() < 0.5 else (moves + moves.T) / 2
    matrix = moves + np.diag(1 - moves.sum(axis=1))
    return on_a_chain(wl.Chain(matrix if rng.random() < 0.7 else np.roll(matrix, 1, axis=1)), rng)


@trial("a true claim", "Metropolis with log f up to 10^15", 60)
def extreme_targets(rng):
    k, scale = int(rng.integers(2, 7)), 10 ** rng.choice([rng.uniform(0, 3), rng.uniform(3, 15)])
    target = [
        as_target(scale * rng.normal(size=2**k), k),
        wl.CurieWeiss(k, scale * rng.choice([-1, 1])),
        wl.IndependentBits(k, 10 ** -rng.uniform(1, 300)),
    ][rng.integers(3)]
    rule = rng.choice(["metropolis", "heat-bath", "informed"])
    return true_claim(
        metropolis_target, wl.metropolis(target.space, target, rule), 20, seed_of(rng)
    )


@trial("holds, for a sampler", "a biased proposal without its correction", 8, quick=0)
def biased_proposal(rng):
    """Redrawing a bit with a bias aims at f times the bias's odds for each one."""
    k, bias = int(rng.integers(3, 9)), 0.5 + 10 ** rng.uniform(-2.3, -1.2)
    target = wl.CurieWeiss(k, rng.choice([0.5, 1, 2, 4]))

    def propose(x, rng):
        x[int(rng.random() * k)] = rng.random() < bias
        return x

    ones, log_f = target.space.at(np.arange(2**k)).sum(axis=1), target.listed()
    tilted = softmax(log_f + ones * np.log(bias / (1 - bias)))
    error = np.abs(np.bincount(ones, tilted - softmax(log_f)).cumsum()).max()
    chain = wl.metropolis(target.space, target, proposal=wl.Proposal(propose))
    verdict = metropolis_target(chain, 1_000, seed_of(rng)).verdict
    return {"holds": bool(error <= TOLERANCE), "fails": True}.get(verdict)


@trial("an audit of right chains", "eleven samplers, from easy to glassy", 200, covers=0.999)
def right_chains(rng):
    *_, target, draws = others.right_sampler(seed_of(rng), 100_000)
    return right_draws(wl.audit(draws, target))


@trial("an audit of right chains", "scans that nearly conserve something", 400, covers=0.999)
def trapped_scans(rng):
    k, nearly = int(3 * 100 ** rng.random()), rng.choice([0, 1e-4, 1e-3, 1e-2, 3e-2])
    edges = [others.ring(range(k)), others.grid(1, k).toarray(), others.grid(3, k // 3).toarray()]
    k = len(edges := edges[rng.integers(3)])
    order = [np.arange(k), np.argsort(np.arange(k) % 2, kind="stable"), rng.permutation(k)]
    edges, start = edges[np.ix_(*[order[rng.integers(3)]] * 2)], 0
    if rng.random() < 0.5:
        problem = others.hard_core(edges, 1 + nearly)
    else:
        problem, start = others.ising(edges, rng.uniform(-0.7, 0.7), nearly), rng.choice([0, None])
    chains, thin = int(rng.choice([1, 4, 32])), int(rng.choice([1, 10, k, k, 5 * k]))
    length = int(10 ** rng.uniform(3.3, 4)) // chains
    draws = others.run(problem, length, chains, seed_of(rng), thin, start, others.SCAN)
    return right_draws(wl.audit(draws, problem.target))


@trial("an audit of right chains", "conserved parities, on up to 512 states", 80, covers=0.999)
def conserving_chains(rng):
    """Such chains never reach the target, so `wrong` would be true. `not mixed` tells more."""
    potts = rng.random() < 0.3
    k, beta = int(rng.integers(4, 6 if potts else 10)), rng.uniform(0.1, 0.6)
    edges = others.ring(range(k))
    target = wl.Potts(edges, 3, beta) if potts else wl.Ising(edges, beta, rng.normal(size=k))
    conserved = others.CONSERVED[rng.choice(list(others.CONSERVED))]
    length, chains = int(10 ** rng.uniform(3, 4)), int(rng.choice([1, 4]))
    draws = others.conserving(target, conserved, length, chains, seed_of(rng))
    return right_draws(wl.audit(draws, target)) if draws.size else None


def within_its_bound(found, law):
    """The bound of consistent draws must cover the true error of each bit and of each pair."""
    if found.verdict != "consistent":
        return found.verdict == "wrong" or None
    states = found.target.space.at(np.arange(len(law)))
    events = np.c_[states, (states[:, :, None] == states[:, None]).reshape(len(law), -1)]
    return bool(np.abs((law - softmax(found.target.listed())) @ events).max() <= found.error_bound)


@trial("an audit's error bound", "samplers with a field or β a little off", 120, covers=0.99)
def slightly_wrong(rng):
    k, beta, field = int(rng.integers(3, 11)), rng.uniform(0.1, 0.6), rng.normal()
    edges = others.random_edges(k, 3, rng, signed=rng.random() < 0.5)
    aimed = others.ising(edges, beta, field)
    own = others.ising(edges, beta * rng.uniform(0.8, 1.2), field + 0.2 * rng.normal())
    if independent := bool(rng.random() < 0.3):
        draws = others.independent_draws(own.target, 3_000, 1, seed_of(rng))
    else:
        draws = others.run(own, int(10 ** rng.uniform(3.3, 4)), 4, seed_of(rng))
    found = wl.audit(draws, aimed.target, independent=independent, seed=seed_of(rng))
    return within_its_bound(found, softmax(own.target.listed()))


@trial("an audit's error bound", "samplers that never reach part of the target", 80, covers=0.99)
def confined(rng):
    k, conserved = int(rng.integers(10, 17)), others.CONSERVED[rng.choice(list(others.CONSERVED))]
    target = wl.Ising(others.ring(range(k)), rng.uniform(0.1, 0.6), rng.normal(size=k))
    draws = others.conserving(target, conserved, int(10 ** rng.uniform(3, 4)), 1, seed_of(rng))
    reached = conserved(target.space.at(np.arange(2**k)).astype(int)) == conserved(draws[0, :1])
    law = softmax(np.where(reached, target.listed(), -np.inf))
    return within_its_bound(wl.audit(draws, target), law)


@trial("an audit of independent draws", "exact draws, at a rate of 0.1", 200, covers=0.9)
def exact_draws(rng):
    target = others.random_problem(rng, int(rng.choice([2, 5, 12])))[1].target
    draws = others.independent_draws(target, int(10 ** rng.uniform(1.5, 3.7)), 1, seed_of(rng))
    return wl.audit(draws, target, 0.1, independent=True, seed=seed_of(rng)).verdict != "wrong"


@trial("an audit of a kernel", "right kernels that mix badly, at a rate of 0.1", 40, covers=0.9)
def right_kernels(rng):
    edges, beta = others.grid(*rng.integers(2, 7, 2)), rng.uniform(0.2, 1.2)
    target, dense = wl.Ising(edges, beta), edges.toarray()

    def first_site_only(x, rng):
        x[0] = rng.random() < expit(2 * beta * dense[0] @ (2 * x - 1))
        return x

    kernels = others.wolff(edges, beta), others.checkerboard(edges, beta), first_site_only
    found = audit_kernel(kernels[rng.integers(3)], target, seed_of(rng), 0.1, replicas=500, steps=3)
    return found.verdict != "wrong"
