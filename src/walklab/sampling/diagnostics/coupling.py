"""An estimated upper bound on the distance from π, for hypercubes too large to list.

X and Y start from one law, and X runs L steps ahead. If they meet m steps after Y starts, then
d(t) ≤ E max(0, ⌈(m − t)/L⌉) from that law (Biswas, Jacob and Vanetti, 2019).

That mean is hard to estimate if L is short: a slow escape from one mode is then a rare pair with a
huge count. So pairs from far apart run first, and L is twice the longest that any of them took.
"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from walklab.chains.chain import Chain
from walklab.chains.simulation.intervals import binomial_intervals
from walklab.chains.simulation.runs import Crowd
from walklab.errors import InputError, in_interval, whole_number
from walklab.progress import announce
from walklab.records import Record
from walklab.sampling.diagnostics.scouts import far_starts
from walklab.sampling.sample import sample
from walklab.sampling.samplers.sampler import Runnable, as_sampler

if TYPE_CHECKING:
    import pandas as pd

TOO_HIGH, TOO_LOW = 0.049, 0.001  # The upper limit is the one that is relied on.
POINTS = 200
CAVEAT = (
    "An estimate, not a proof. It rests on pairs from random, constant and mirrored starts, and "
    "from exact draws where those are cheap. A mode that none of them finds is not allowed for."
)
MOST_TERMS = 64  # of the sum over lags; with more, the upper limit is 1


@dataclass(frozen=True, repr=False, eq=False)
class CouplingBound(Record):
    """At each of `times`, the estimated `bound` on the distance, and its 95% interval.

    The interval is lopsided: `upper` falls short of the bound only once in a thousand times.

    If pairs failed to meet there is no bound: the three curves are NaN, and `reason` says so.
    `meetings` holds each pair's steps until it met, or inf.
    """

    times: np.ndarray
    bound: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    lag: int
    unmet: int
    reason: str
    meetings: np.ndarray = field(repr=False)

    def steps(self, eps: float = 0.25) -> int | None:
        """The first of `times` at which the interval lies below `eps`, if there is one."""
        below = self.times[self.upper <= in_interval("eps", eps, 0, 1, "()")]
        return int(below[0]) if below.size else None

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        curves = {name: getattr(self, name) for name in ("bound", "lower", "upper")}
        return pd.DataFrame({"t": self.times, **curves})


def coupling_bound(
    chain: Chain,
    pairs: int = 200,
    seed: int = 0,
    start: Any = None,
    lag: int | None = None,
    limit: int | None = None,
) -> CouplingBound:
    """Estimate a bound on the distance after t steps from one `start`, or from the uniform one.

    Args:
        chain: The metropolis or heat-bath rule on a Hypercube.
        pairs: How many pairs of chains to run. The upper limit is never below about 7/`pairs`.
        seed: The same seed gives the same result on any number of cores.
        start: One state. By default chains start as those of `sample` do.
        lag: How many steps one chain of a pair runs ahead. By default it is twice the longest
            that a pair from far apart took to meet. A shorter one gives a looser upper limit.
        limit: The steps that a pair is given to meet; by default 50·k·ln k, and at least 100,000.

    Returns:
        A `CouplingBound`, which has no bound if any pair failed to meet.

    >>> import walklab as wl
    >>> chain = wl.metropolis(wl.Hypercube(50), wl.CurieWeiss(50, 0.3), "heat-bath")
    >>> coupling_bound(chain).steps(0.25) < 1_000
    True
    """
    sampler = as_sampler(chain)
    if not sampler.couples or sampler.space is None:
        raise InputError("Coupling needs the metropolis or heat-bath rule on a Hypercube.")
    pairs, seed = whole_number("pairs", pairs, 2), whole_number("seed", seed)
    lag = None if lag is None else whole_number("lag", lag, 1)
    k = sampler.space.k
    usual = max(100_000, int(50 * k * np.log(k)))
    limit = usual if limit is None else whole_number("limit", limit, 1)
    rng = np.random.default_rng([seed, 2])
    if start is not None:
        start = sampler.starts(start, 1, rng)

    starts = sampler.starts(None, 2 * pairs, rng)
    if start is not None:
        starts[1::2] = start
    settled = sample(chain, 20 * k, 4, _new_seed(rng), 20 * k, starts[1]).states[:, 0]
    if sampler.target is not None:
        sampler.target.require_repeatable(settled)
    # With fewer exact draws, a mode heavier than the least upper limit would be missed too often.
    far = far_starts(sampler, settled, pairs, 0, rng)
    scouting = np.stack([far, np.resize(starts[1::2], far.shape)], axis=1).reshape(-1, k)
    meetings = _meet(sampler, np.r_[starts, scouting], limit, rng)
    if np.isfinite(horizon := 2 * meetings.max() + 1):
        lag = lag or int(horizon)
        starts = sampler.starts(start, 2 * pairs, rng)
        ahead = sample(chain, lag, pairs, _new_seed(rng), thin=lag, start=starts[::2])
        starts[::2] = ahead.states[:, 0]
        meetings = _meet(sampler, starts, limit, rng)

    if unmet := int(np.isinf(meetings).sum()):
        reason = (
            f"No bound: {unmet:,} of {len(meetings):,} pairs had not met after {limit:,} steps. "
            "The chain is periodic, or has separate modes, or needs a higher limit."
        )
        times, unknown = np.array([0, limit]), np.full(2, np.nan)
        return CouplingBound(times, unknown, unknown, unknown, lag or 0, unmet, reason, meetings)
    assert lag is not None
    times = np.unique(np.linspace(0, meetings.max(), POINTS).round().astype(np.int64))
    bound, lower, upper = _interval(meetings, times, lag, max(horizon, meetings.max()))
    return CouplingBound(times, bound, lower, upper, lag, 0, CAVEAT, meetings)


def _meet(
    sampler: Runnable, starts: np.ndarray, limit: int, rng: np.random.Generator
) -> np.ndarray:
    """The steps until rows 2p and 2p + 1 meet, or inf."""
    paired = starts.reshape(-1, 2, starts.shape[1])
    crowd = Crowd(sampler.pairing, paired, _new_seed(rng), sampler.threaded)
    runs: list[Any] = crowd.runs
    done, stride = 0, max(limit // 100, 1)
    while done < limit and any(run.distances.any() for run in runs):
        announce("Coupling", done / limit)
        crowd.skip(min(stride, limit - done), task=None)
        done += stride
    return np.where(np.concatenate([run.distances for run in runs]), np.inf, crowd.moves)


def _new_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**63))


def _interval(meetings: np.ndarray, times: np.ndarray, lag: int, horizon: float) -> np.ndarray:
    """The bound at each time, and its lower and upper limits, all cut to [0, 1].

    The bound is the sum over j of P(m > t + j·lag). Each term up to the `horizon` gets Clopper and
    Pearson's exact interval, which stays open when no pair was that late.
    """
    pairs, terms = len(meetings), int(np.ceil(horizon / lag))
    later = times[:, None] + lag * np.arange(min(terms, MOST_TERMS))
    counts = pairs - np.searchsorted(np.sort(meetings), later, "right")
    low = binomial_intervals(counts.ravel(), pairs, 2 * TOO_HIGH)[0].reshape(counts.shape)
    high = binomial_intervals(counts.ravel(), pairs, 2 * TOO_LOW)[1].reshape(counts.shape)
    bound = np.ceil((meetings - times[:, None]) / lag).clip(0).mean(axis=1)
    return np.clip([bound, low.sum(axis=1), high.sum(axis=1) + (terms > MOST_TERMS)], 0, 1)
