"""A search for phases of f that annealing does not enter, however little of the mass they hold.

Such a phase is lost early, while the power of f is small and its states are outnumbered. It need
not hold the best state, so cooling further does not find it. Here states are built at full power
instead, in many ways, and those that look least like the runs' own are kept.
"""

import numpy as np
import scipy.sparse as sp

from walklab.native.jit import outer
from walklab.native.streams import fraction, next_word
from walklab.sampling.log_sum.annealing import passage
from walklab.sampling.samplers.starts import uniform_states
from walklab.sampling.targets.form import FactorForm
from walklab.sampling.targets.target import Target

DRAWN = 2  # candidates from the mini-buckets for each run; as many again are grown
KEPT = 4  # by each of three tests, or more where there are many runs
BRIEF = 64  # A candidate's runs are this many times shorter than a full one.
SWEEPS = 3  # to grow a state
COLDEST = 16.0  # the largest power at which states are grown, and to which scouts cool
MOST_COMPARED = 2_000_000  # entries of a matrix of factors by states
TASK = "Looking for missed modes"


def suspects(
    soft: Target,
    drawn: np.ndarray,
    ends: np.ndarray,
    knots: np.ndarray,
    length: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """The states most likely to lie in a phase that the runs, which stopped at `ends`, missed.

    No test is enough alone. A brief run's weight is noisy, a phase may leave the sites' laws as
    they were, and in a large table every entry is rare.
    """
    form = soft.factor_form
    if form is None:
        return ends[:0]
    kept = max(KEPT, round(np.sqrt(len(ends)) / 3))
    count = int(np.clip(2 * length / soft.sizes.sum(), kept, len(ends)))  # within the budget
    seeds = np.r_[uniform_states(soft.space, count, rng), drawn[:count]]
    states = np.r_[grown(form, seeds, rng), drawn].astype(ends.dtype)
    states = heavy = passage(soft, states, np.ones(2), length // BRIEF, rng, TASK).ends
    for steps, best in (length // BRIEF, 8 * kept), (4 * length // BRIEF, kept):
        heavy = heavy[np.argsort(passage(soft, heavy, knots[::-4], steps, rng, TASK).sums)[:best]]
    shape = len(form.weights), len(form.sizes)
    factors = sp.csr_array((form.strides, form.members, form.bounds), shape=shape)
    sites = sp.eye_array(shape[1], dtype=np.int64, format="csr")
    strange = [_strangest(places, states, ends, kept, rng) for places in (sites, factors)]
    return np.r_[heavy, states[np.ravel(strange)]]


def grown(form: FactorForm, states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each of `states` with a few sites held, and the others redrawn one by one to suit them.

    A site that selects a phase would give way to its many neighbours before they had adapted to
    it. So the sites on which log f depends most tend to come first, and the first are held.
    """
    k, owners, states = len(form.sizes), form.owners, states.copy()
    low, high, _ = form.extremes()
    pull = np.bincount(form.members, (high - low)[owners], k)
    slots = np.argsort(form.members, kind="stable")
    firsts = np.searchsorted(form.members[slots], np.arange(k + 1))
    links = firsts, owners[slots], form.strides[slots]
    arities, scores = np.diff(form.bounds), np.empty(form.sizes.max())
    for state in states:
        order = np.argsort(-pull * rng.lognormal(0, 0.5, k), kind="stable")
        # Few sites are held, and the power is near 1, more often than not.
        held, power = int(k ** (rng.random() ** 2)), COLDEST ** (rng.random() ** 2)
        stream = rng.integers(0, 2**64, 1, np.uint64)
        work = form.offsets.copy(), arities.copy(), scores
        _grow(form, *links, order, held, power, stream, state, *work)
    return states


@outer
def _grow(
    form: FactorForm,
    firsts: np.ndarray,
    factors: np.ndarray,
    strides: np.ndarray,
    order: np.ndarray,
    held: int,
    power: float,
    stream: np.ndarray,
    state: np.ndarray,
    entries: np.ndarray,
    unset: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Heat-bath sweeps, in which a factor counts only once all its sites have been set.

    Factor a has `unset[a]` sites still to be set, and is at `entries[a]` of the form's values.
    """
    for sweep in range(SWEEPS):
        for place in range(held if sweep else 0, len(order)):
            site = order[place]
            size, new = form.sizes[site], np.int64(state[site])
            old = new if sweep else 0
            for value in range(size):  # The largest after Gumbel noise is a heat-bath draw.
                scores[value] = -np.log(-np.log(fraction(next_word(stream, 0)))) / power
            for link in range(firsts[site], firsts[site + 1]):
                a = factors[link]
                unset[a] -= sweep == 0
                for value in range(0 if unset[a] else size):
                    entry = entries[a] + (value - old) * strides[link]
                    scores[value] += form.weights[a] * form.values[entry]
            for value in range(size if place >= held else 0):
                if scores[value] > scores[new]:
                    new = np.int64(value)
            state[site] = new
            for link in range(firsts[site], firsts[site + 1]):
                entries[factors[link]] += (new - old) * strides[link]


def _strangest(
    places: sp.csr_array, states: np.ndarray, ends: np.ndarray, kept: int, rng: np.random.Generator
) -> list[int]:
    """The states whose entries, which are `places` times the state, are rarest among `ends`."""
    both = np.r_[states, ends]
    places = places[rng.permutation(places.shape[0])[: MOST_COMPARED // len(both)]]
    used = np.unique(places.indices)
    entries = places[:, used] @ both[:, used].T
    keys = entries * len(entries) + np.arange(len(entries))[:, None]
    labels = np.unique(keys, return_inverse=True)[1].reshape(keys.shape)
    own, theirs = labels[:, : len(states)], labels[:, len(states) :]
    counts, chosen = np.bincount(theirs.ravel(), minlength=labels.size) + 0.5, []
    for _ in range(kept):
        chosen.append(int(np.log(counts[own]).sum(axis=0).argmin()))
        counts[own[:, chosen[-1]]] += len(ends) / 16  # The next should be in yet another phase.
    return chosen
