"""Hitting times, absorption, classes and counts of walks, against fractions and closed forms."""

import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import scipy.sparse as sp

import walklab as wl
from verify.harness import trial
from verify.lifts import exact_rows, expected_gains, lift, reaches, wild_weights

#: Dividing weights by their sums rounds the chain itself, before any question is asked of it.
ROUNDING = 1e-14
#: Relative errors are promised down to here.
TINY = Fraction(1, 10**290)
WILD, LIFTED = "weights over 300 orders", "stiff expanders of 4,000 to 20,000 states"


def close(values, truths, error):
    """Each truth is for a run of `values`, of which the least and the largest are judged."""
    runs, slack = np.reshape(values, (len(truths), -1)), Fraction(error + ROUNDING)
    return error >= 0 and all(
        value == truth
        if math.inf in (value, truth)
        else abs(Fraction(value) - truth) <= slack * truth + TINY
        for run, truth in zip(runs, truths, strict=True)
        for value in (float(run.min()), float(run.max()))
    )


def exact_hitting(weights, goal):
    P, states = exact_rows(weights), range(len(weights))
    reach = reaches(weights * ~goal[:, None])
    possible = reach[:, goal].any(axis=1)
    certain = ~reach[:, ~possible].any(axis=1)
    into_goal = [sum(P[i][j] for j in states if goal[j]) for i in states]
    chances = expected_gains(P, np.flatnonzero(possible & ~goal).tolist(), into_goal)
    times = expected_gains(P, np.flatnonzero(certain & ~goal).tolist(), [1] * len(P))
    return (
        [times[i] if certain[i] else math.inf for i in states],
        [1 if goal[i] else chances[i] for i in states],
    )


def walk(rng, large=False, connected=False):
    """Small weights with no dead end, a walk that lumps onto them, and its copies of each node."""
    weights = wild_weights(rng, rng.choice([1, 4, 8] if large else [3, 30, 300]), connected)
    weights += np.diag(~weights.any(axis=1))
    copies = int(rng.integers(4_000, 20_000)) // len(weights) if large else 1
    return weights, wl.random_walk(wl.Graph(lift(rng, weights, copies))), copies


def judge_hitting(rng, large):
    weights, chain, copies = walk(rng, large, connected=rng.random() < 0.5)
    goal = np.arange(len(weights)) < rng.integers(1, 3)
    found = wl.hitting_times(chain, np.flatnonzero(np.repeat(goal, copies)))
    times, chances = exact_hitting(weights, goal)
    return close(found.times, times, found.error) and close(
        found.probabilities, chances, found.error
    )


def judge_absorption(rng, large):
    weights, _, copies = walk(rng, large)
    weights[:2] = np.eye(len(weights))[:2]
    # All the copies of a closed class lead on to one state, so that they stay one ending.
    reach = reaches(weights)
    closed = (reach <= reach.T).all(axis=1)
    arcs = lift(rng, weights, copies).tolil() if large else weights
    for state in np.flatnonzero(closed) if large else []:
        first = int(np.argmax(reach[state])) * copies
        for copy in range(state * copies, (state + 1) * copies):
            arcs.rows[copy], arcs.data[copy] = [first], [1.0]
    found = wl.absorption(wl.random_walk(wl.Graph(arcs)))
    ends = [int(name) // copies for name in found.classes]
    if ends != sorted({int(np.argmax(row)) for row in reach[closed]}):
        return False
    right = [
        close(column, exact_hitting(weights, reach[end])[1], found.error)
        for end, column in zip(ends, found.probabilities.T, strict=True)
    ]
    return all(right) and (
        large or close(found.times, exact_hitting(weights, closed)[0], found.error)
    )


trial("hitting_times", WILD, 300, 10)(lambda rng: judge_hitting(rng, False))
trial("hitting_times", LIFTED, 20)(lambda rng: judge_hitting(rng, True))
trial("absorption", WILD, 200, 10)(lambda rng: judge_absorption(rng, False))
trial("absorption", LIFTED, 8, 0)(lambda rng: judge_absorption(rng, True))


def exact_law(weights):
    P = exact_rows(weights)
    visits = [1, *expected_gains(list(zip(*P, strict=True)), range(1, len(P)), P[0])[1:]]
    return [each / sum(visits) for each in visits]


@trial("stationary, hitting_times", "flows below 1e-308 into states that are seldom left", 150, 10)
def faint_flows(rng):
    """Rare steps up a ladder, each of which may fall to the foot, lead to a well at the top."""
    rungs, order = int(rng.integers(3, 7)), rng.uniform(350, 560)
    weights = np.diag(10 ** -(rng.dirichlet(np.full(rungs, 30)) * order), 1)
    weights[:, 0], weights[-1, -1] = 1, 1
    weights[-1, 0] = 10 ** -rng.uniform(100, 288)
    mixed, small = rng.permutation(rungs + 1), np.pad(weights, (0, 1))
    law = wl.stationary(wl.random_walk(wl.Graph(weights[mixed][:, mixed])))
    # The same faint flow now competes with a rare way out at the foot.
    small[0, -1], small[-1, -1], goal = weights[-1, 0], 1, np.arange(rungs + 2) == rungs
    mixed_too = rng.permutation(rungs + 2)
    small, goal = small[mixed_too][:, mixed_too], goal[mixed_too]
    found = wl.hitting_times(wl.random_walk(wl.Graph(small)), np.flatnonzero(goal))
    return [
        close(law.pi, exact_law(weights[mixed][:, mixed]), law.error),
        close(found.probabilities, exact_hitting(small, goal)[1], found.error),
    ]


@trial("hitting_times", "long drifts among moves too rare to change a sum", 20)
def swamped_sums(rng):
    """Every pivot drops the same rare moves, so its rounding always has the same sign."""
    n, up = int(rng.integers(100, 130)), rng.uniform(0.55, 0.9)
    rare = np.spacing(0.25) * rng.uniform(0.9, 1)
    held = np.diag(np.bincount([0, n - 1], [1 - up, up]))
    chain = wl.Chain(rare + up * np.eye(n, k=1) + (1 - up) * np.eye(n, k=-1) + held)
    found = wl.hitting_times(chain, n - 1)
    rates, times = np.vectorize(Decimal)(chain.dense()), np.full(n, Decimal(1))
    for k in range(n - 1):  # Gauss–Jordan elimination, to 28 digits.
        pivot, others = rates[k, k + 1 :].sum(), np.arange(n) != k
        times[k], rates[k] = times[k] / pivot, rates[k] / pivot
        times[others] += rates[others, k] * times[k]
        rates[others, k + 1 :] += np.outer(rates[others, k], rates[k, k + 1 :])
    return close(found.times, [*map(Fraction, times[:-1]), 0], found.error)


@trial("hitting_times", "PageRank's surfer, with dead ends", 100, 5)
def surfer(rng):
    weights = wild_weights(rng, 30)
    landing = np.append(1.0, rng.random(len(weights) - 1) < 0.5)
    chain = wl.pagerank_chain(weights, 10 ** rng.uniform(-9, 0), jump_to=landing)
    found = wl.hitting_times(chain, chain.n - 1)
    times, chances = exact_hitting(chain.dense(), np.arange(chain.n) == chain.n - 1)
    return close(found.times, times, found.error) and close(
        found.probabilities, chances, found.error
    )


@trial("commute_time", "paths of up to 20,000 nodes, weights over 200 orders", 40)
def commute(rng):
    """The total weight times the resistance between the two."""
    n = int(2 * 10 ** rng.uniform(0, 4))
    weights = 10 ** (rng.uniform(-1, 1, n - 1) * rng.choice([0.5, 10, 100]))
    chain = wl.random_walk(wl.Graph(sp.diags_array([weights, weights], offsets=[1, -1])))
    a, b = np.sort(rng.choice(n, 2, replace=False))
    found, truth = (
        wl.commute_time(chain, a, b),
        2 * math.fsum(weights) * math.fsum(1 / weights[a:b]),
    )
    return close(found.value, [Fraction(truth)], found.error)


@trial("kemeny_constant", WILD, 150, 5)
def kemeny(rng):
    weights, chain, _ = walk(rng, connected=True)
    found, P, states = wl.kemeny_constant(chain), exact_rows(weights), np.arange(len(weights))
    truth = 0
    for j in states:
        times = exact_hitting(weights, states == j)[0]
        truth += times[0] / (1 + sum(p * time for p, time in zip(P[j], times, strict=True)))
    return close(found.value, [truth], found.error)


@trial("kemeny_constant", "directed circulants of up to 6,000 states", 10)
def kemeny_of_circulant(rng):
    n = int(6 * 10 ** rng.uniform(1, 3))
    leap, chance, states = int(rng.integers(2, 30)), rng.uniform(0.05, 0.95), np.arange(n)
    ends = np.tile(states, 2), np.append(states + 1, states + leap) % n
    found = wl.kemeny_constant(wl.Chain(sp.csr_array((np.repeat([chance, 1 - chance], n), ends))))
    turns = [2j * np.pi * ((states[1:] * step + n // 2) % n - n // 2) / n for step in (1, leap)]
    gaps = -chance * np.expm1(turns[0]) - (1 - chance) * np.expm1(turns[1])
    return close(found.value, [Fraction(math.fsum((1 / gaps).real))], found.error + 1e-12)


@trial("structure", "sparse and periodic digraphs, weights over 600 orders", 300, 20)
def classes(rng):
    n, period = int(rng.integers(1, 30)), int(rng.integers(1, 5))
    phase = rng.integers(period, size=n)
    arcs = (rng.random((n, n)) < rng.uniform(0.02, 0.5)) & ((phase[:, None] + 1) % period == phase)
    arcs |= np.diag(~arcs.any(axis=1))
    found = wl.structure(wl.random_walk(wl.Graph(arcs * 10 ** rng.uniform(-300, 300, (n, n)))))
    reach, power, periods = reaches(arcs), np.eye(n, dtype=bool), np.zeros(n, dtype=int)
    for length in range(1, 3 * n + 1):
        power = power @ arcs
        periods = np.gcd(periods, length * power.diagonal())
    return (
        np.array_equal(found.classes[:, None] == found.classes, reach & reach.T)
        and np.array_equal(found.transient, (reach > reach.T).any(axis=1))
        and np.array_equal(found.periods[found.classes], periods)
    )


@trial("count_walks", "counts far past 64 bits", 150, 10)
def walks(rng):
    weights, t = wild_weights(rng, 300), int(rng.integers(0, 200))
    power = np.linalg.matrix_power((weights > 0).astype(int).astype(object), t)
    a, b = rng.integers(len(weights), size=2)
    return wl.count_walks(wl.Graph(weights), t, a, b) == power[a, b]


@trial("Chain.from_moves", "repeated and impossible moves, " + WILD, 150, 10)
def moves(rng):
    weights = wild_weights(rng, 300, most=30)
    weights += np.diag(~weights.any(axis=1))
    P = weights / weights.sum(axis=1, keepdims=True)
    chain = wl.Chain.from_moves(
        ("at", 0), lambda x: [(("at", j), p / 2) for j, p in 2 * list(enumerate(P[x[1]]))]
    )
    order = [state[1] for state in chain.states]
    return sorted(order) == np.flatnonzero(reaches(P)[0]).tolist() and np.allclose(
        chain.dense(), P[np.ix_(order, order)], rtol=ROUNDING, atol=0
    )
