"""When f depends only on the number of ones, that number is itself a Markov chain."""

import numpy as np
from scipy.special import gammaln

from walklab.chains.chain import Chain
from walklab.errors import InputError
from walklab.graphs.labels import Labels
from walklab.sampling.samplers.rules import flip_links
from walklab.sampling.samplers.sampler import as_sampler, nowhere_to_start
from walklab.sampling.spaces import spelled
from walklab.sampling.targets.on_bits import count_ones, log_f_table
from walklab.sampling.targets.target import Target

MOST_ROUNDING = 1e-6
EXACT_FROM = (
    "Distances are exact from all zeros, all ones, the uniform start, and any start that is "
    "uniform among states with equally many ones. Other starts can be slower, so the mixing time "
    "is a lower bound for the hypercube's, and the gap an upper bound."
)


class LumpedChain(Chain):
    """State j, labelled "j", stands for the uniform law on the states with j ones."""

    known_reversible = True
    notes = (EXACT_FROM,)

    def __init__(self, by_count: np.ndarray, rule: str, lazy: float) -> None:
        k, ones = len(by_count) - 1, np.arange(len(by_count))
        tails, heads = np.r_[ones[:-1], ones[1:]], np.r_[ones[1:], ones[:-1]]
        share = np.r_[k - ones[:-1], ones[1:]] / k
        self._links = flip_links(tails, heads, share, by_count, rule, lazy)
        self._labels = Labels(range(k + 1))
        log_binomials = gammaln(k + 1) - (gammaln(ones + 1) + gammaln(k - ones + 1))
        self.log_weights = by_count + log_binomials
        binomials = np.exp(log_binomials - log_binomials.max())
        #: The law of the number of ones at Algorithm 1's uniform start.
        self.uniform_start = binomials / binomials.sum()


def lumped(chain: Chain) -> LumpedChain:
    """The k + 1 states "0", …, "k" that count the ones of a sampler on the hypercube.

    `chain` is what `metropolis` makes of a target that depends only on the number of ones. That
    number is then a Markov chain itself (Kemeny and Snell, Finite Markov Chains, section 6.3),
    and every exact answer applies to it at any k.

    >>> import walklab as wl
    >>> lumped(wl.metropolis(wl.Hypercube(2), wl.IndependentBits(2))).dense().tolist()
    [[0.0, 1.0, 0.0], [0.5, 0.0, 0.5], [0.0, 1.0, 0.0]]
    """
    return as_sampler(chain).lumped()


def log_f_by_count(target: Target) -> np.ndarray:
    """log f by the number of ones: as the target declares it, or after checking every state."""
    if target.by_count is not None:
        return target.by_count
    if not target.space.listable:
        raise InputError(
            f"With k = {target.k:,} it cannot be checked that f depends only on the number of "
            "ones. If it does, give it as `ByCount`."
        )
    log_f, ones = log_f_table(target), count_ones(target.k)
    if log_f.max() == -np.inf:
        raise nowhere_to_start(target.space.at(0))
    firsts = (1 << np.arange(target.k + 1)) - 1
    by_count = log_f[firsts]
    # A huge penalty on some counts must not excuse differences at the others.
    rounding = min(1e-13 * np.abs(by_count[by_count > -np.inf]).max(initial=1), MOST_ROUNDING)
    agrees = np.isclose(log_f - log_f.max(), (by_count - log_f.max())[ones], 1e-13, rounding)
    if not agrees.all():
        state = int(np.argmin(agrees))
        one, other = map(spelled, target.space.at([firsts[ones[state]], state]))
        raise InputError(
            f"f differs between {one} and {other}, which have equally many ones, so the chain "
            "cannot be lumped."
        )
    return by_count
