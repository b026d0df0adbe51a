"""Chains that start from exact draws of the target.

A right sampler keeps that law at every step, however slowly it mixes. So a misfit shows a wrong
sampler, and never merely a slow one. But a good fit says little of chains that still remember where
they began: a wrong sampler would not yet have gone far towards its own law.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from walklab.chains.chain import Chain
from walklab.sampling.diagnostics.fit import Fit
from walklab.sampling.sample import start_chains

FIRST_STEPS = 16
FORGOTTEN = 0.15  # a correlation between start and end
HOPELESS = 0.4  # likewise; a quantity that is partly conserved stays at such a level
COMMON = 0.02  # A rarer event's correlation is too noisy to go by.


@dataclass(frozen=True)
class Settled:
    """`paths[c]` has chain c's start, some states on the way, and its end after `steps` steps.

    `memory` is the largest correlation between a watched quantity at the start and at the end. The
    run could have stopped at any of `stops` times.
    """

    paths: np.ndarray
    steps: int
    memory: float
    stops: int

    def in_the_long_run(self, ends: Fit) -> Fit:
        """From a fit of the ends, an estimate of the error in the sampler's own stationary law.

        The chains have gone about 1 − `memory` of the way to that law, unless it is high.
        """
        error = ends.error / (1 - self.memory) if self.memory < HOPELESS else 1.0
        return Fit(min(1.0, self.stops * ends.p), error)


def settle(
    chain: Chain,
    starts: np.ndarray,
    watched: Callable[[np.ndarray], np.ndarray],
    most_steps: int,
    seed: int,
    every_step: bool = False,
) -> Settled:
    """Run `chain` from `starts`, doubling the time until they are forgotten or will not be.

    `watched(states)` gives a row of values for each quantity. `starts` may have a state for each
    rung of a ladder.
    """
    crowd = start_chains(chain, len(starts), seed, starts)
    paths, before = [crowd.starts[:, None]], watched(crowd.starts)
    stops = max(most_steps // FIRST_STEPS, 1).bit_length()
    times, steps = [most_steps >> halvings for halvings in reversed(range(stops))], 0
    for time in times:
        thin = 1 if every_step else time - steps
        paths.append(crowd.new_trace(time - steps, thin))
        crowd.advance(time - steps, thin, paths[-1], "Running chains from exact draws")
        steps, memory = time, _memory(before, watched(paths[-1][:, -1]))
        if memory < FORGOTTEN or (
            4 * steps >= most_steps and memory ** (most_steps / steps) > HOPELESS
        ):
            break
    return Settled(np.concatenate(paths, axis=1), steps, memory, stops)


def _memory(before: np.ndarray, after: np.ndarray) -> float:
    """1 − E(change²)/(2·variance), which is the correlation in a stationary chain."""
    variances = before.var(axis=1) + after.var(axis=1)
    common = variances > 2 * COMMON
    changes = ((after - before)[common] ** 2).mean(axis=1)
    return float(np.max(1 - changes / variances[common], initial=0))


def joined_mass(paths: np.ndarray, pi: np.ndarray) -> float:
    """The probability of the largest set of positions that the moves in `paths` connect."""
    tails, heads = paths[:, :-1].ravel(), paths[:, 1:].ravel()
    seen = sp.coo_array((np.ones(len(tails)), (tails, heads)), shape=(len(pi),) * 2)
    return float(np.bincount(connected_components(seen, directed=False)[1], pi).max())
