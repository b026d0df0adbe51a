"""Theorem 3 and Algorithm 1: the matrix has law f/Σf, and the sampler follows the matrix.

A sampler with no matrix is judged on its draws, by `sampler_draws`.
"""

import numpy as np

from walklab.chains.chain import Chain
from walklab.chains.stationary import solve_stationary
from walklab.claims import sampler_draws
from walklab.claims.balance import LOOSEST, SMALLEST, same_law
from walklab.claims.catalog import FALSE_ALARM_RATE
from walklab.claims.curves import horizon, last_law
from walklab.claims.finding import Comparison, Finding, at_most, p_value, unknown
from walklab.claims.sampler_draws import affordable, histogram
from walklab.errors import OutOfReach
from walklab.graphs.matrices import entry_rows
from walklab.native.blas import EPSILON
from walklab.sampling.diagnostics.fit import binomial_p, fit
from walklab.sampling.exact.cells import UNLISTED, Cells, cells_of, disconnection
from walklab.sampling.exact.truth import truth
from walklab.sampling.sample import sample
from walklab.sampling.samplers.sampler import as_sampler

SOLVED_STATES = 1_024
COARSE = 1e-5  # an error in log f that the sampled checks might notice
MOST_STEPS = 200
MOST_ENTRIES = 1e9  # of the tables of an elimination
CHANGE = "largest relative change of f/Σf in a step"
MOVES_ONLY = " Only the moves were tested, which can show a sampler wrong but not right."
TRANSITIONS = "the sampler's moves"


def metropolis_target(chain: Chain, T: int, seed: int, sampled: Chain | None = None) -> Finding:
    """`chain`'s matrix against its f, and draws from `sampled`, which should be `chain`."""
    cells, sampled = cells_of(chain), sampled or chain
    if cells is None:
        return Finding(_unlisted(chain, sampled, T, seed))
    if (exact := as_sampler(chain).exact(cells.lumped)) is None:
        return sampler_draws.keeps_the_cells(sampled, cells, T, seed)
    return _against_the_matrix(exact, cells, sampled, T, seed)


def _unlisted(chain: Chain, sampled: Chain, T: int, seed: int) -> list[Comparison]:
    """Without exact draws, the tests can show a sampler wrong but not right."""
    if (target := as_sampler(chain).target) is None:
        return [unknown(CHANGE, UNLISTED)]
    tests = _some_rows(chain, sampled, T, seed + 2)
    try:
        law = truth(target, most_entries=MOST_ENTRIES)
    except OutOfReach:
        tests += sampler_draws.proposal_under_constant_f(sampled, T, seed)
        return [unknown(CHANGE, UNLISTED + MOVES_ONLY * bool(tests)), *tests]
    return sampler_draws.keeps_the_target(sampled, target, law, T, seed) + tests


def _against_the_matrix(exact: Chain, cells: Cells, sampled: Chain, T: int, seed: int) -> Finding:
    missing = disconnection(exact)
    count, steps = affordable(sampled, T)
    steps = min(steps, horizon(exact, T), MOST_STEPS)
    # Where f has zeros, the sampler's own start need not be uniform on the other states.
    zeros = cells.cube is not None and np.isinf(cells.log_f).any()
    start = cells.draw(count, np.random.default_rng(seed), power=0) if zeros else None
    late = sample(sampled, min(2, steps), count, seed, start=start, burn_in=max(steps - 2, 0))
    if not exact.held:
        transitions = _some_rows(exact, sampled, T, seed + 1)
    else:
        # The first move is made from everywhere, and the last from where the chain lives.
        early = sample(sampled, 1, count, seed + 1)
        moves = [(early.starts, early.states[:, 0])]
        moves += [(late.states[:, 0], late.states[:, 1])] if steps > 1 else []
        transitions = [_all_rows(exact, [(cells.of(a), cells.of(b)) for a, b in moves])]
    ends = cells.of(late.states[:, -1])
    law = last_law(exact, np.exp(cells.log_law(power=0)), steps)
    comparisons = [
        *_stationarity(exact, cells, solve=not missing),
        *transitions,
        p_value(f"the chains' states at t = {steps}", *fit(ends, law, cells.ones)),
    ]
    if (height := np.abs(cells.log_f[np.isfinite(cells.log_f)]).max()) * EPSILON > COARSE:
        why = f"log f reaches ±{height:.1g}, where rounding alone can make the moves differ."
        failed = (each.at_level(FALSE_ALARM_RATE).met is False for each in comparisons)
        comparisons = [unknown(CHANGE, why)] if any(failed) else comparisons
    return Finding(comparisons, missing, histogram(sampled, cells, ends, law, steps))


def _stationarity(chain: Chain, cells: Cells, solve: bool) -> list[Comparison]:
    pi, seen = cells.pi, cells.pi > SMALLEST
    change = np.abs(chain.forward(pi)[seen] / pi[seen] - 1).max()
    terms = np.diff(chain.links.indptr).max() if chain.held else np.log2(chain.n)
    # The binomials of a lumped law come from logarithms of about k·ln k.
    logs = np.abs(cells.log_f[seen]).max() + cells.lumped * chain.n * np.log(chain.n)
    rounding = 16 * EPSILON * (terms + logs - np.log(pi[seen].min()))
    comparisons = [at_most(CHANGE, change, rounding)]
    if rounding > LOOSEST:
        why = f"log f reaches {logs:.1g}, where rounding leaves f uncertain by {rounding:.1g}."
        return [comparisons[0].doubted(why)]
    if solve and chain.n <= SOLVED_STATES and np.all(seen == np.isfinite(cells.log_f)):
        comparisons.append(same_law(pi, rounding, solve_stationary(chain)))
    return comparisons


def _all_rows(exact: Chain, moves: list[tuple[np.ndarray, np.ndarray]]) -> Comparison:
    """Given where independent chains are, how many take each move is binomial."""
    links, n, least = exact.links, exact.n, 1.0
    for before, after in moves:
        left, visits = np.unique(before, return_counts=True)
        rows = links[left]
        rows.sort_indices()
        possible = left[entry_rows(rows)] * n + rows.indices
        if not np.isin(before * n + after, possible).all():
            return p_value(TRANSITIONS, 0.0)
        counts = np.bincount(np.searchsorted(possible, before * n + after), minlength=len(possible))
        least = min(least, binomial_p(counts, visits[entry_rows(rows)], rows.data))
    return p_value(TRANSITIONS, min(1.0, len(moves) * least))


def _some_rows(chain: Chain, sampled: Chain, T: int, seed: int) -> list[Comparison]:
    """Where the matrix will not fit, many chains take one step from each of two states."""
    sampler, least = as_sampler(chain), 1.0
    start = sampler.starts(None, 1, np.random.default_rng(seed))[0]
    if sampler.row(start) is None:
        return []
    later = sample(chain, 10 * len(start), 1, seed, 10 * len(start), start).states[0, 0]
    count, _ = affordable(sampled, T)
    for number, state in enumerate([start, later], 1):
        flips = sample(sampled, 1, count, seed + number, start=state).states[:, 0] != state
        if flips.sum(axis=1).max() > 1:
            return [p_value(TRANSITIONS, 0.0)]
        counts = np.append(count - flips.sum(), flips.sum(axis=0))
        least = min(least, binomial_p(counts, count, np.asarray(sampler.row(state))))
    return [p_value(TRANSITIONS, min(1.0, 2 * least))]
