"""What the chains change least, beside a move that keeps the target."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.linalg import eigh

from walklab.sampling.auditing.quantities import Batch, Marks

LAGS = 32
FAIR_SHARE = 0.55  # of the variance of the change that the move makes
SLIGHT = 0.01  # a variance, added on both sides so that rare events count for little
MOST_DRAWS, GLANCED_DRAWS = 8_192, 1_024
DRAWS_PER_TERM = 3
#: Draws may vary this many times less than the move would have them, and yet forget. The second
#: figure is for states that recur, since the chains' ground is then known exactly.
NARROW, REPEATS = (3, 10), 3
WIDEST = 50  # log f is scaled to this range, which single precision can set beside a bit
#: A swing counts beyond so many standard errors. It inflates them itself, hence the two bounds.
SWING_ERRORS, SWINGS = 4, (0.015, 0.1)
SWINGING_VALUES = 1 << 21


@dataclass(frozen=True, order=True)
class Pace:
    """The chains change `quantity` by only this `share` of what they should."""

    share: float
    quantity: str

    @property
    def kept(self) -> bool:
        return self.share >= FAIR_SHARE


def pace(
    states: np.ndarray,
    places: np.ndarray,
    partners: Batch,
    pairs: np.ndarray,
    rng: np.random.Generator,
) -> Pace:
    """Of log f, the total, each site, some `pairs` of marks, and weighted sums of the first pairs.

    `places` has the chain and the time of the draw that each of the `partners` belongs to.
    """
    # The lag is even, since a step may undo the last.
    marks, length = partners.marks, states.shape[1]
    lag = 2 * max(length // (2 * LAGS), 1)
    rows = np.unique(places[0] * length + places[1], return_index=True)[1]
    rows = rng.permutation(rows[places[1, rows] < length - lag])
    rows = np.sort(rows[: MOST_DRAWS if pairs.size else GLANCED_DRAWS])
    chain, time = places[:, rows]
    ends = states[chain, time], states[chain, time + lag], partners.states[rows]
    batches = [Batch(each, partners.target) for each in ends]
    heights = np.concatenate([batch.log_f for batch in batches])
    scale = max(np.ptp(heights) / WIDEST, 1)

    def quantities(batch: Batch) -> np.ndarray:
        overall = (batch.log_f - heights[0]) / scale, batch.total
        return np.vstack([*overall, batch.marked, marks.both(*batch.marked[pairs])], dtype="f4")

    narrow = NARROW[REPEATS * len(np.unique(batches[0].keys)) < len(rows)]
    start, *later = map(quantities, batches)
    values = [start, *(each - start for each in later)]
    shares = _share([each.var(axis=1) for each in values], SLIGHT, narrow)
    names = ["log f", marks.total, *(f"whether {marks.say(mark)}" for mark in range(len(marks)))]
    names += [f"whether {marks.say_both(*pair)}" for pair in pairs.T]
    found = Pace(float(shares.min()), names[shares.argmin()])
    if not (pairs.size and found.kept):
        return found
    if _swings(states, marks, pairs):
        return Pace(0, "the cycle of states that they go round")
    # Each pair brings its own term and its marks', for as long as there are draws enough.
    brought = np.vstack([2 + pairs, 2 + len(marks) + np.arange(pairs.shape[1])]).T.ravel()
    terms = [*dict.fromkeys([0, 1, *brought.tolist()])][: len(rows) // DRAWS_PER_TERM]
    share = _slowest_sum([each[terms] for each in values], narrow)
    return min(found, Pace(share, f"a weighted sum of the {marks.noun}s and of their pairs"))


def _share(variances: list[np.ndarray], slight: float, narrow: float) -> np.ndarray:
    """From the variances of a quantity and of its changes.

    A chain that forgets changes a quantity by twice its variance, and need do no more. So the share
    is fair if it changes the quantity enough for the move, or has a correlation below a sixth.
    """
    spread, by_chain, by_move = variances
    return (by_chain + slight) / (np.clip(3 * spread, by_move / narrow, by_move) + slight)


def _slowest_sum(rows: list[np.ndarray], narrow: float) -> float:
    """Half of the draws choose the weights and the others measure, or chance would find one."""
    half, ridge = rows[0].shape[1] // 2, SLIGHT * np.eye(len(rows[0]))
    forms = [np.cov(each[:, :half]) + ridge for each in rows[1:]]
    weights = eigh(*forms, subset_by_index=(0, 0))[1][:, 0]
    variances = [np.var(weights @ each[:, half:]) for each in rows]
    return float(_share(variances, SLIGHT / narrow * weights @ weights, narrow))


def _swings(states: np.ndarray, marks: Marks, pairs: np.ndarray) -> bool:
    """Whether the pairs swing to and fro, as under a rule that leaves little to chance.

    That shows as a negative correlation at an even lag, which no reversible chain has. The standard
    error is Bartlett's.
    """
    most = SWINGING_VALUES // pairs.shape[1]
    states = states[: most // LAGS, ::2][:, -max(most // len(states), LAGS) :]
    paths = marks.both(*np.moveaxis(states[..., marks.sites[pairs]] == marks.values[pairs], 2, 0))
    paths = paths - paths.mean(axis=1, keepdims=True, dtype=np.float32)
    size = next_fast_len(2 * paths.shape[1])
    sums = irfft((np.abs(rfft(paths, size, axis=1)) ** 2).sum(axis=(0, 2)), size)
    correlations = sums[: paths.shape[1]] / (sums[0] + SLIGHT)
    white = SWING_ERRORS / math.sqrt(np.count_nonzero(paths) + 1)
    memory = correlations @ correlations
    # Taking off each path's own mean lowers every correlation, the more so if the path is slow.
    chance = white * math.sqrt(2 * memory) + (4 * memory - 3) / paths.shape[1]
    return bool(correlations.min() < -max(white, np.clip(chance, *SWINGS)))
