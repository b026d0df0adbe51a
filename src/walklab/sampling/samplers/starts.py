"""Random states with f > 0, however rare they are."""

from contextlib import suppress

import numpy as np

from walklab.errors import OutOfReach
from walklab.progress import announce
from walklab.sampling.exact.elimination.sums import planned
from walklab.sampling.exact.laws import ByState, raised
from walklab.sampling.kernels.flip_runs import FlipRun
from walklab.sampling.samplers.rules import METROPOLIS
from walklab.sampling.samplers.sampler import nowhere_to_start
from walklab.sampling.spaces import Sites
from walklab.sampling.targets.factors import FormTarget
from walklab.sampling.targets.form import FactorForm
from walklab.sampling.targets.target import Target

REDRAWS = 20
LISTED_STATES = 1 << 16
EXACT_ENTRIES = 1e9  # about a second of elimination
SEARCH_STEPS = 1e9  # over all searchers
SEARCHERS = 32
COOLING = np.geomspace(1, 30, 16)  # what breaking one constraint takes off log f


def uniform_states(space: Sites, count: int, rng: np.random.Generator) -> np.ndarray:
    """Independent states, uniform over the whole space."""
    if space.binary:
        return (rng.random((count, space.k), np.float32) < 0.5).view(np.uint8)
    return rng.integers(0, space.sizes, (count, space.k), space.dtype)


def random_starts(target: Target, chains: int, rng: np.random.Generator) -> np.ndarray:
    """Uniform where f > 0, if that can be had. Otherwise whatever such states a search finds."""
    starts, lacking = np.empty((chains, target.k), target.space.dtype), np.arange(chains)
    for _ in range(REDRAWS):
        starts[lacking] = drawn = uniform_states(target.space, len(lacking), rng)
        lacking = lacking[target(drawn) == -np.inf]
        if lacking.size == 0:
            return starts
    found = _rare_states(target, len(lacking), rng)
    if len(found) < len(lacking):
        found = np.r_[found, np.delete(starts, lacking, axis=0)]
        if len(found) == 0:
            raise nowhere_to_start(starts[0])
    starts[lacking] = np.resize(found, (len(lacking), target.k))
    return starts


def _rare_states(target: Target, count: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `count` states with f > 0."""
    if target.space.n <= LISTED_STATES:
        states = target.space.at(np.arange(target.space.n))
        if (log_f := target(states)).max() == -np.inf:
            return states[:0]
        return ByState(raised(log_f, 0), target.space).draw(count, rng)
    if target.factor_form is None:
        return _sparse_or_dense(target, count, rng)
    support = target.factor_form.support()
    with suppress(OutOfReach):
        return planned(support, EXACT_ENTRIES).draw(count, rng)
    return _cooled(target.space, support, count, rng)


def _sparse_or_dense(target: Target, count: int, rng: np.random.Generator) -> np.ndarray:
    """Bits with ever fewer ones, and then with ever more."""
    found = np.empty((0, target.k), np.uint8)
    halvings = [0.5**i for i in range(2, target.k.bit_length() + 3)]
    for p in [*halvings, 0, *(1 - p for p in halvings), 1]:
        drawn = rng.random((count - len(found), target.k), np.float32) < p
        found = np.r_[found, drawn[target(drawn) > -np.inf]]
        if len(found) == count:
            break
    return found


def _cooled(space: Sites, support: FactorForm, count: int, rng: np.random.Generator) -> np.ndarray:
    """Simulated annealing on the number of factors that are 0, ever more slowly until none is."""
    broken, steps = FormTarget(space, support.softened(1.0)), int(space.sizes.sum())
    searchers = max(count, min(SEARCHERS, int(SEARCH_STEPS / (100 * len(COOLING) * steps))))
    while True:
        announce("Searching for a state with f > 0")
        streams = rng.integers(0, 2**64, searchers, np.uint64)
        starts = uniform_states(space, searchers, rng)
        run = FlipRun(broken, METROPOLIS, 0.0, np.ones(1), starts, streams)
        run.anneal(COOLING, steps)
        found, steps = run.states[broken(run.states) == 0], 4 * steps
        if len(found) or searchers * len(COOLING) * steps > SEARCH_STEPS:
            return found[:count]
