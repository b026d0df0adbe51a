"""Theorem 3 for a sampler with no matrix: chains that start from f/Σf must keep that law."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from walklab.chains.chain import Chain
from walklab.claims.curves import likeliest
from walklab.claims.finding import Comparison, Finding, at_least, p_value, unknown
from walklab.sampling.auditing import evidence
from walklab.sampling.auditing.moves import seed_from
from walklab.sampling.diagnostics.balance import WATCHED, proposal_balance, site_rows
from walklab.sampling.diagnostics.fit import Fit, balance_p, fit
from walklab.sampling.diagnostics.settled import Settled, joined_mass, settle
from walklab.sampling.exact.cells import Cells, disconnection
from walklab.sampling.exact.truth import Truth, truth
from walklab.sampling.samplers.sampler import as_sampler
from walklab.sampling.targets.target import Target

MOST_CHAINS, FEWEST_CHAINS, MOST_VALUES = 20_000, 20, 50_000_000
PYTHON_CHAINS = 5_000  # or T/2 if that is more
FEWEST_STEPS = 8
WORK = 1e8  # compiled evaluations of f
PATIENCE = 8  # times that work, in Python, for chains that are slow to forget their starts
JOINED_MASS = 0.999
JOINED = "probability of the states that the chains were seen to connect"
UNSEEN = (
    "The draws fit f/Σf, but the chains were not seen to connect all the states. The sampler may "
    "miss some, or they may be too many. For a proposal, `moves(x)` gives a matrix that would tell."
)


def affordable(chain: Chain, T: int) -> tuple[int, int]:
    """How many chains to run, and for how many steps, in a second or so."""
    sampler = as_sampler(chain)
    count = min(MOST_CHAINS, MOST_VALUES // sampler.footprint)
    usual = max(count if sampler.threaded else min(count, PYTHON_CHAINS), FEWEST_CHAINS)
    return max(usual, min(count, T // 2)), max(int(WORK / (sampler.effort * usual)), FEWEST_STEPS)


def keeps_the_cells(chain: Chain, cells: Cells, T: int, seed: int) -> Finding:
    """Every rung of a ladder starts from its own power of f, which makes the whole stationary."""
    sampler, rng = as_sampler(chain), np.random.default_rng(seed)
    # No rung enters a state with f = 0, so a ladder reaches what one replica reaches.
    replica = sampler.replica.exact(cells.lumped) if len(sampler.powers) > 1 else None
    traced = replica is None and not cells.lumped
    run = _run(chain, lambda n, power: cells.draw(n, rng, power), cells, T, seed, traced)
    paths = cells.of(run.paths)
    comparisons = _comparisons(chain, run, fit(paths[:, -1], cells.pi, cells.ones), cells, T, seed)
    if replica is None:  # A sampler that never moves keeps every law.
        joined = at_least(JOINED, joined_mass(paths, cells.pi) if traced else 0, JOINED_MASS)
        comparisons.append(joined if joined.met else joined.doubted(UNSEEN))
    tables = histogram(chain, cells, paths[:, -1], cells.pi, run.steps)
    return Finding(comparisons, "" if replica is None else disconnection(replica), tables)


def keeps_the_target(
    chain: Chain, target: Target, law: Truth, T: int, seed: int
) -> list[Comparison]:
    """Where the states are too many to list, the ends get the audit of independent draws."""
    rng = np.random.default_rng(seed)

    def draw(count: int, power: float) -> np.ndarray:
        return (law if power == 1 else truth(target, power)).draw(count, seed_from(rng))

    run = _run(chain, draw, None, T, seed, False)
    ends = Fit(0.0, 1.0)
    if np.isfinite(target(run.paths[:, -1])).all():
        found = evidence.of_independent(run.paths[:, -1], target, law, 0.1, rng)
        ends = Fit(found.p_value, found.error_bound)
    connected = target.positive and as_sampler(chain).connects
    return _comparisons(chain, run, ends, None, T, seed) + [unknown(JOINED, UNSEEN)] * (
        not connected
    )


def _run(chain: Chain, draw: Any, cells: Cells | None, T: int, seed: int, traced: bool) -> Settled:
    sampler, (count, steps) = as_sampler(chain), affordable(chain, T)
    rungs = [draw(count, power) for power in sampler.powers]
    starts = np.stack(rungs, axis=1) if rungs[1:] else rungs[0]
    most = steps if sampler.threaded else PATIENCE * steps
    watched = partial(_watched, sampler.target, cells)
    return settle(chain, starts, watched, most, seed, traced)


def _watched(target: Target | None, cells: Cells | None, states: np.ndarray) -> np.ndarray:
    """A row for log f, for the total and for some sites; or for a node's number, and some nodes."""
    if target is None:
        assert cells is not None
        nodes = states == likeliest(cells.pi, WATCHED)[:, None]
        return np.vstack([cells.log_f[states], states, nodes], dtype=np.float64)
    log_f = target(states) if cells is None else cells.log_f[cells.of(states)]
    return np.vstack([np.maximum(log_f, -1e100), site_rows(target.space, states)])


def _comparisons(
    chain: Chain, run: Settled, ends: Fit, cells: Cells | None, T: int, seed: int
) -> list[Comparison]:
    sampler = as_sampler(chain)
    why = (
        f"After {run.steps:,} steps the chains still remember their starts (a correlation of "
        f"{run.memory:.2f}), so a wrong sampler would not yet have gone far."
    )
    quantity = f"the chains' states at t = {run.steps}"
    kept = p_value(quantity, *run.in_the_long_run(ends), why * (run.memory > 0.2))
    caveat = f"A fault that takes far more than {run.steps:,} steps to act would not be seen."
    found = [replace(kept, caveat=caveat)]
    if sampler.reversible:
        p = balance_p(*(_watched(sampler.target, cells, run.paths[:, at]) for at in (0, -1)))
        found.append(p_value("the balance between moves and their reverses", min(1, run.stops * p)))
    return found + proposal_under_constant_f(chain, T, seed + 1)


def proposal_under_constant_f(chain: Chain, T: int, seed: int) -> list[Comparison]:
    """Nothing, unless the proposal is the user's own."""
    p = proposal_balance(chain, *affordable(chain, T), seed)
    return [] if p is None else [p_value("the proposal's balance under a constant f", p)]


def histogram(
    chain: Chain, cells: Cells, ends: np.ndarray, law: np.ndarray, steps: int
) -> dict[str, dict[str, Any]]:
    """Where the chains ended, beside the law that they should have, and f/Σf."""
    observed = np.bincount(ends, minlength=len(law)) / len(ends)
    shares = {"observed": observed, "exact": law, "target_law": cells.pi}
    if cells.ones is None:
        shown = likeliest(cells.pi, 40)
        names = [chain.label(int(state)) for state in shown]
        bins = {"binned_by": "node" if cells.cube is None else "state", "bin": names}
        shares = {name: share[shown] for name, share in shares.items()}
    else:
        width = 1 + int(cells.ones.max()) // 64
        shares = {name: np.bincount(cells.ones // width, share) for name, share in shares.items()}
        lowest = [str(width * i) for i in range(len(shares["exact"]))]
        bins = {"binned_by": "number of ones", "bin": lowest}
    return {"histograms": bins | shares | {"t": steps, "chains": len(ends)}}
