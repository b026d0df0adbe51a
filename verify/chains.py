"""Spectra, stationary laws, mixing times and cuts, against closed forms and slow exact algebra."""

import json
import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import scipy.sparse as sp

import walklab as wl
from verify import _chains as hard
from verify._chains import Known
from verify.harness import Outcome, trial
from walklab.report.analysis.as_json import analysis_json
from walklab.report.analysis.words import paragraphs

Family = Callable[[np.random.Generator], Known]
Judge = Callable[[Known, np.random.Generator], Outcome]

#: A distance this near to ε may count either way.
TIE = 1e-11


def spectrum(known: Known, rng: np.random.Generator) -> Outcome:
    """A slem that is called a lower bound counts as declined, if its bounds hold."""
    top = int(rng.choice([2, 2, 2, 5]))
    found, values, slack = wl.spectrum(known.chain, top), known.values, known.slack + 2e-16
    slem = np.abs(values).max()
    checks = [abs(found.slem - slem) <= found.slem_error + slack, slem <= found.slem_upper + slack]
    if found.slem_is_lower_bound:
        checks.append(found.slem <= slem + slack)
    if found.lambda2 is not None:
        checks.append(np.abs(values - found.lambda2).min() <= found.error + slack)
    if found.gap is not None:
        gap = 1 - values.real.max() if known.gap is None else known.gap
        checks.append(abs(found.gap - gap) <= found.gap_error + known.slack)
        checks.append(abs(found.lambda_min - values.real.min()) <= found.error + slack)
    if found.complete:
        apart = np.abs(found.eigenvalues[1:, None] - values).min(axis=1)
        checks.append((apart <= found.eigenvalue_errors[1:] + slack).all())
    if known.counted and not found.complete:
        height = np.abs if found.gap is None else np.real
        listed, ranked = height(found.eigenvalues[1:]), np.sort(height(values))[::-1]
        checks.append((np.abs(listed - ranked[: len(listed)]) <= found.error + slack).all())
    return None if all(checks) and found.slem_is_lower_bound else all(checks)


def eigenvectors(known: Known, rng: np.random.Generator) -> Outcome:
    found, matrix = wl.eigenvectors(known.chain, 3), known.chain.matrix
    left = found.left / np.abs(found.left).sum(axis=0)
    apart = np.abs(found.values[1:, None] - known.values).min(axis=1)
    return (
        (apart <= found.error + known.slack + 2e-16).all()
        and np.abs(matrix @ found.right - found.right * found.values).max() < 1e-5
        and np.abs(matrix.T @ left - left * found.values).sum(axis=0).max() < 1e-5
        and np.allclose(found.left.T @ found.right, np.eye(3), atol=1e-6)
    )


def stationary(known: Known, rng: np.random.Generator) -> Outcome:
    found, counts = wl.stationary(known.chain), known.pi > 1e-280
    error = np.abs(found.pi[counts] / known.pi[counts] - 1).max()
    return None if found.error == math.inf else error <= found.error + 1e-15 + 1e3 * known.slack


def reversibility(known: Known, rng: np.random.Generator) -> Outcome:
    """Of the bare matrix, and of a reversible one after one arc on a cycle is changed by 1e-7."""
    links = known.chain.links.copy()
    if wl.reversibility(wl.Chain(links)).reversible != known.reversible:
        return False
    if not known.reversible or links.nnz < 4 * known.chain.n:
        return True
    moves = sp.triu(links, 1).tocoo()
    pick = rng.integers(moves.nnz)
    tail, head = moves.row[pick], moves.col[pick]
    others = links.copy()
    others[tail, head] = others[head, tail] = 0
    others.eliminate_zeros()
    bridge = sp.csgraph.connected_components(others)[0] > 1
    links[tail, head] *= 1 + 1e-7
    return wl.reversibility(wl.Chain(links)).reversible == bridge


def mixing_time(known: Known, rng: np.random.Generator) -> Outcome:
    eps = rng.choice([0.25, 0.25, 0.4, 0.01, 1e-5])
    whole = len(known.starts) == known.chain.n and rng.random() < 0.7
    found = wl.mixing_time(known.chain, eps, None if whole else 10 ** rng.uniform(7.5, 9.5))
    return _brackets(known, known.starts, eps, found.lower, found.upper) and (
        found.lower_method != "slowest start"
        or _brackets(known, _alike(known, found.worst_start), eps, found.lower, math.inf)
    )


def start_times(known: Known, rng: np.random.Generator) -> Outcome:
    eps, starts = rng.choice([0.25, 0.01]), _some_starts(known, rng)
    found = wl.start_times(known.chain, eps, starts, budget=3e10)
    return all(
        _brackets(known, np.array([start]), eps, int(time), int(time), found.tolerance)
        for start, time in zip(starts, found.times, strict=True)
    )


def distance_curve(known: Known, rng: np.random.Generator) -> Outcome:
    start = None if known.chain.n < 10 else _some_starts(known, rng)[0]
    found = wl.distance_curve(known.chain, _some_time(known, rng), start)
    starts = known.starts if start is None else np.array([start])
    return all(
        abs(found.distances[i] - _distance(known, starts, t)) <= found.floor + TIE + t * known.drift
        for i in (len(found.times) // 2, -1)
        for t in [int(found.times[i])]
    )


def law_at(known: Known, rng: np.random.Generator) -> Outcome:
    starts, t = np.unique(_some_starts(known, rng)), _some_time(known, rng)
    shares = rng.dirichlet(np.ones(len(starts)))
    found = wl.law_at(known.chain, dict(zip(starts.tolist(), shares, strict=True)), [t, t // 3])
    exact = [shares @ known.laws(starts, time) for time in (t, t // 3)]
    return np.abs(found - exact).sum() <= TIE + 100 * t * known.drift


def bottleneck(known: Known, rng: np.random.Generator) -> Outcome:
    """The cut has the conductance that is claimed, and if it is said to, obeys Cheeger's bound."""
    found, moves = wl.bottleneck(known.chain), known.chain.links.tocoo()
    if (mass := known.pi[found.side].sum()) < 1e-280:
        return None
    crossing = found.side[moves.row] & ~found.side[moves.col]
    conductance = (known.pi[moves.row[crossing]] / mass) @ moves.data[crossing]
    right = math.isclose(conductance, found.conductance, rel_tol=1e-6, abs_tol=1e-280)
    right &= mass < 0.5 + 1e-9 and found.t_mix_lower * 4 * conductance <= 1 + 1e-9
    if known.reversible and found.failure_probability < 1:
        gap = 1 - known.values.real.max() + known.slack if known.gap is None else known.gap
        right &= found.conductance <= math.sqrt(2 * gap) * 1.001
    return right


def analyze(known: Known, rng: np.random.Generator) -> Outcome:
    """What the command would print, as JSON and in words."""
    found = wl.analyze(known.chain, budget=None if known.chain.n < 1_000 else 1e9, sample=0)
    told, words = json.loads(analysis_json(found)), paragraphs(found)
    if told["t_mix_lower"] is None or told["slem"] is None:
        return None
    lower, upper = told["t_mix_lower"], told["t_mix_upper"] or math.inf
    slem, slack = np.abs(known.values).max(), known.slack + 2e-16
    least = told["slem"] - (0 if told["slem_is_lower_bound"] else told["spectrum_error"] or 1)
    return (
        _brackets(known, known.starts, 0.25, lower, upper)
        and least - slack <= slem <= told["slem_upper"] + slack
        and ("Exact" in words["Evidence"]) == (lower == upper)
        and ("By the" in words["Mixes"]) == (upper < math.inf)
        and ("lower bound" in words["Spectrum"]) == told["slem_is_lower_bound"]
    )


def _distance(known: Known, starts: np.ndarray, t: int) -> float:
    return np.abs(known.laws(starts, t) - known.pi).sum(axis=1).max() / 2


def _brackets(
    known: Known, starts: np.ndarray, eps: float, lower: int, upper: float, tie: float = TIE
) -> bool:
    """Whether the slowest of `starts` needs between `lower` and `upper` steps."""
    if lower and _distance(known, starts, lower - 1) < eps - tie - lower * known.drift:
        return False
    return upper == math.inf or _distance(known, starts, upper) <= eps + tie + upper * known.drift


def _alike(known: Known, label: str) -> np.ndarray:
    """The start called `label` or, if the reference lumps it with others, one just like it."""
    state, stays = int(label), known.chain.links.diagonal()
    if known.counted or state in known.starts:
        return np.array([state])
    return known.starts[stays[known.starts] == stays[state]]


def _some_starts(known: Known, rng: np.random.Generator) -> np.ndarray:
    return rng.choice(known.chain.n if known.counted else known.starts, 3)


def _some_time(known: Known, rng: np.random.Generator) -> int:
    """A time at which the law is still changing, if stepping can reach one."""
    gap = max(known.gap or 1 - np.abs(known.values).max(), 1e-250)
    return int(min(rng.uniform(0.1, 4) / gap, 1e250 if known.chain.n < 1_000 else 2_000)) + 1


def _judged(family: Family, judge: Judge, rng: np.random.Generator) -> Outcome:
    outcome = judge(family(rng), rng)
    return None if outcome is None else bool(outcome)


def _plan() -> Iterator[tuple[str, Family, dict[Judge, int]]]:
    """Each family, with the number of runs for each answer."""
    stepping = (mixing_time, start_times, distance_curve, law_at, analyze)
    static = (stationary, reversibility, bottleneck, eigenvectors)
    yield (
        "weights over 300 orders of magnitude",
        hard.wide_weights,
        {spectrum: 200, mixing_time: 200} | dict.fromkeys([*static, *stepping[1:]], 80),
    )
    yield (
        "one slow state among thousands",
        hard.one_slow_leaf,
        {spectrum: 400} | dict.fromkeys(static, 60) | dict.fromkeys(stepping, 25),
    )
    yield (
        "circulants of 4,100 to 9,000 states",
        hard.circulant,
        {spectrum: 60, stationary: 20, reversibility: 40, bottleneck: 15, analyze: 8}
        | dict.fromkeys(stepping[:-1], 20),
    )
    yield (
        "circulants of 2,100 states",
        partial(hard.circulant, least=2_050, most=2_150),
        {spectrum: 8},
    )
    yield (
        "clusters of eigenvalues",
        hard.clustered_spectrum,
        {spectrum: 200} | dict.fromkeys(static, 40),
    )
    yield (
        "products of irreversible chains",
        hard.product,
        {spectrum: 80} | dict.fromkeys([*static, *stepping[1:-1]], 30),
    )
    yield (
        "one large Jordan block",
        hard.far_from_normal,
        {spectrum: 100, stationary: 60, bottleneck: 40},
    )
    yield "lifted walks on a ring", hard.lifted_ring, {spectrum: 20}
    yield "long queues", hard.long_and_thin, {spectrum: 30, stationary: 30, bottleneck: 15}
    yield (
        "communities with a slow corner",
        hard.communities,
        {mixing_time: 80} | dict.fromkeys([spectrum, *static, *stepping[1:]], 12),
    )
    if hard.DATA.is_dir():
        yield "public graphs with a slow corner", hard.slow_corner, {spectrum: 40, bottleneck: 20}
        yield (
            "public graphs with a slowish corner",
            partial(hard.slow_corner, orders=1),
            {mixing_time: 3},
        )


#: The tests run these once; other families take too long for that.
QUICK = (hard.wide_weights, hard.one_slow_leaf, hard.clustered_spectrum, hard.product)

for name, family, runs in _plan():
    for judge, count in runs.items():
        attempt = partial(_judged, family, judge)
        attempt.__module__ = __name__
        trial(f"`{judge.__name__}`", name, count, quick=int(family in QUICK))(attempt)


@trial("`stationary`", "large irreversible chains with speeds over 200 orders", runs=30)
def slowed_cycles(rng: np.random.Generator) -> Outcome:
    """A sum of permutations has a uniform law, and slowing a state multiplies its share."""
    n = int(rng.choice([2_500, 4_000, 12_000]))
    speeds, order = 10 ** -rng.uniform(0, rng.choice([2, 200]), n), rng.permutation(n)
    heads = np.append(np.roll(order, 1), [rng.permutation(n) for _ in range(2)])
    moves = sp.diags_array(speeds) @ sp.csr_array(
        (np.full(3 * n, 1 / 3), (np.tile(order, 3), heads))
    )
    chain, pi = wl.Chain(moves + sp.diags_array(1 - speeds)), (1 / speeds) / (1 / speeds).sum()
    return stationary(Known(chain, np.empty(0), pi, False, slack=1e-17), rng)


@trial("`time_average`", "gambler's ruin with sticky states", runs=150)
def ruin(rng: np.random.Generator) -> Outcome:
    """Holding changes no ending, and the chance of each is a ratio of sums of resistances."""
    n = int(rng.choice([6, 300, 5_000, 20_000]))
    odds = np.exp(rng.normal(0, rng.choice([0.01, 1]), n - 2))
    speeds = 10 ** -rng.uniform(0.01, rng.choice([1, 100]), n - 2)
    up, down = speeds / (1 + odds), speeds * odds / (1 + odds)
    bands = [np.append(down, 0), np.r_[1, 1 - speeds, 1], np.append(0, up)]
    start, logs = rng.integers(1, n - 1), np.append(0, np.cumsum(np.log(odds)))
    found = wl.time_average(wl.Chain(sp.diags_array(bands, offsets=[-1, 0, 1])), start)
    resistances = np.exp(logs - logs.max())
    exact = np.array([resistances[start:].sum(), resistances[:start].sum()]) / resistances.sum()
    return np.allclose(found[[0, -1]], exact, rtol=1e-9, atol=1e-280) and not found[1:-1].any()
