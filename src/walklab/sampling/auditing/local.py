"""Checks that need no normalising constant, and that hold inside any one mode.

Given the other bits, bit i is 1 with a probability p_i that f gives. So the residual x_i − p_i has
mean 0, and so has its product with any function of the other bits. A right sampler that is trapped
behind a barrier of low f passes all of these. One that is trapped by its own proposals does not,
and so a failure convicts only on bits that the sampler is seen to move freely.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from walklab.progress import announce
from walklab.sampling.auditing.checks import Checks, Gauge
from walklab.sampling.auditing.gains import SURE
from walklab.sampling.auditing.tally import Tally, bit_keys

#: What the residuals are multiplied by, as (family, what a failure means).
DIRECTIONS = (
    ("field", "the bits are 1 too {often}, given the rest"),
    ("temperature", "the bits take the value that the rest favour too {often}"),
    ("alignment", "the bits follow the majority too {often}, given the rest"),
    ("spread", "log f is extreme too {often}"),
)
FIELD, TEMPERATURE, ALIGNMENT = 0, 1, 2
EXPLORED_CELLS = 32  # that must reach a level for it to count as explored
OVERDUE_FLIPS = 10
WALL_VISITS = 20
WALLED_STATES = 256


@dataclass(frozen=True)
class Wall:
    """The state in `row` is visited again and again, but never its neighbour across `bit`."""

    row: int
    bit: int
    ratio: float


@dataclass(frozen=True)
class Local:
    """`convicting[n]` marks the failures in `checks[n]` that being trapped cannot explain.

    `frozen` bits never changed, though they should have. `doubt` is the sum of p_i(1 − p_i).
    """

    checks: list[Checks]
    convicting: list[np.ndarray]
    frozen: np.ndarray
    walls: list[Wall]
    bits: Checks
    temperature: Checks
    doubt: float


class _Sums:
    """By direction, cell and bit: sums of the products, and the squares that scale them."""

    def __init__(self, tally: Tally, gains: np.ndarray) -> None:
        cells, k, count = len(tally.sizes), tally.k, len(DIRECTIONS)
        self.sums = np.zeros((count, cells, k))
        self.squares, self.variances = np.zeros((2, count, k))
        self.uphill, self.downhill = np.zeros((2, cells, k), bool)
        self.pair_sums = np.zeros((cells, len(tally.pairs[0])))
        ones, log_f = (v - tally.mean(v) for v in (tally.ones, tally.log_f))
        for cell, (rows, n) in enumerate(tally.cells()):
            announce("Checking each bit against the rest", cell / cells)
            bits, gain = tally.states[rows], gains[rows].astype(np.float64)
            self.uphill[cell], self.downhill[cell] = gain.max(axis=0) > 0, gain.min(axis=0) < 0
            spins, other = 2.0 * bits - 1, 1 / (1 + np.exp(-gain))
            residual, log_odds = spins * other, -spins * gain
            square, variance = other**2, other * (1 - other)
            # None of these changes when the bit itself flips.
            factors = ones[rows, None] - spins / 2, log_odds * (log_f[rows, None] + gain / 2)
            for direction, factor in enumerate((np.ones(k), log_odds, *factors)):
                self.sums[direction, cell] = n @ (residual * factor)
                factor = factor**2
                self.squares[direction] += n @ (square * factor)
                self.variances[direction] += n @ (variance * factor) / tally.size
            if self.pair_sums.size:
                products = (residual.T * n) @ spins
                self.pair_sums[cell] = (products + products.T)[tally.pairs]


def local_checks(gauge: Gauge, gains: np.ndarray) -> Local:
    """For each bit, for each pair of bits, and summed over the bits in each direction."""
    tally = gauge.tally
    found = _Sums(tally, gains)
    first, second = tally.pairs

    def by_bit(family: str, what: str, direction: int, crossings: np.ndarray) -> Checks:
        parts = found.sums[direction], found.squares[direction], found.variances[direction]
        return gauge.checks(family, lambda i: f"bit {i} {what}", *parts, crossings)

    flips = tally.undecided_cells(tally.bit_counts)
    bits = by_bit("each bit", "is 1 too {often}, given the rest", FIELD, flips)
    both_ways = (found.uphill & found.downhill).sum(axis=0)
    favoured = "takes the value that the rest favour too {often}"
    pulls = by_bit("each bit's pull", favoured, TEMPERATURE, both_ways)
    pairs = gauge.checks(
        "each pair",
        lambda j: f"bits {first[j]} and {second[j]} agree too {{often}}, given the rest",
        found.pair_sums,
        found.squares[FIELD, first] + found.squares[FIELD, second],
        found.variances[FIELD, first] + found.variances[FIELD, second],
        tally.undecided_cells(tally.agreements),
    )

    walls = _walls(tally, gains)
    blocked = (bits.failed & ~bits.lively) | (pulls.failed & ~pulls.lively)
    for ends in tally.pairs:
        blocked[ends[pairs.failed & ~pairs.lively]] = True
    blocked[[wall.bit for wall in walls]] = True
    free = bits.lively & ~blocked
    checks, trusted = [], []
    for direction in range(len(DIRECTIONS)):
        # Frozen bits bias the sum over all bits, and choosing the lively ones biases theirs.
        whole = _summed(gauge, found, direction, np.ones(tally.k, bool))
        part = whole if free.all() else _summed(gauge, found, direction, free)
        checks.append(whole)
        trusted.append(part.failed & part.lively & (part.z * whole.z > 0))
    checks += bits, pulls, pairs
    trusted += free, free & pulls.lively, free[first] & free[second] & pairs.lively
    convicting = [family.failed & trust for family, trust in zip(checks, trusted, strict=True)]
    doubts = found.variances[FIELD]
    overdue = blocked | (doubts * np.median(bits.ess) >= OVERDUE_FLIPS)
    frozen = np.flatnonzero(overdue & ~tally.changes & (tally.ids.shape[1] > 1))
    return Local(checks, convicting, frozen, walls, bits, checks[TEMPERATURE], doubts.sum())


def keep_to_explored(tally: Tally, gains: np.ndarray) -> None:
    """Forbid, in place, each flip that starts or ends where the chains seldom go.

    A right sampler can miss a tail of log f or of the number of ones, as one with independent
    proposals does. That biases only the flips across the edge of what it has explored. The
    identities hold for any set of flips that is the same from both ends.
    """
    spins = 2 * tally.states.view(np.int8) - 1
    inside = np.ones(gains.shape, bool)
    for values, steps in (tally.log_f, gains), (tally.ones, -spins):
        ends = np.array([(values[rows].min(), values[rows].max()) for rows, _ in tally.cells()])
        low, high = np.sort(ends[:, 0])[EXPLORED_CELLS], np.sort(ends[:, 1])[-1 - EXPLORED_CELLS]
        slack = 1e-4 * (high - low)  # Gains are in single precision.
        below, above = (low - slack - values)[:, None], (high + slack - values)[:, None]
        inside &= (below <= 0) & (above >= 0) & (steps >= below) & (steps <= above)
    gains[~inside] = -SURE


def _summed(gauge: Gauge, found: _Sums, direction: int, bits: np.ndarray) -> Checks:
    """Different bits' products are nearly uncorrelated, so their variances are added."""
    family, meaning = DIRECTIONS[direction]
    sums = found.sums[direction][:, bits]
    size = gauge.tally.size
    means = sums.sum(axis=0) / size
    squares = (found.squares[direction, bits] - size * means**2).sum() + size * means.sum() ** 2
    cells = found.uphill[:, bits].any(axis=1) & found.downhill[:, bits].any(axis=1)
    crossings = cells.size if direction in (FIELD, ALIGNMENT) else cells.sum()
    scalars = squares, found.variances[direction, bits].sum(), crossings
    return gauge.checks(
        family, lambda _: meaning, sums.sum(axis=1, keepdims=True), *map(np.atleast_1d, scalars)
    )


def _walls(tally: Tally, gains: np.ndarray) -> list[Wall]:
    """For each bit, the most visited state from which it should have led somewhere, but did not."""
    rows = np.argsort(-tally.visits, kind="stable")[:WALLED_STATES]
    rows = rows[tally.visits[rows] >= WALL_VISITS]
    ratios = np.exp(gains[rows].astype(np.float64))
    unseen = tally.rows_of(tally.keys[rows, None] ^ bit_keys(tally.k)) < 0
    walled = unseen & (tally.visits[rows, None] * np.minimum(ratios, 1) >= WALL_VISITS)
    places = [
        (int(walled[:, bit].argmax()), int(bit)) for bit in np.flatnonzero(walled.any(axis=0))
    ]
    return [Wall(int(rows[at]), bit, float(ratios[at, bit])) for at, bit in places]


def mirror_checks(gauge: Gauge, mirrored_log_f: np.ndarray) -> Checks:
    """The same identity for flipping every bit at once, which finds a missed mirror-image mode."""
    tally = gauge.tally
    other = expit(mirrored_log_f - tally.log_f)
    sums = np.array(
        [
            np.einsum("i,ij->j", n * other[rows], 2 * tally.states[rows].view(np.int8) - 1)
            for rows, n in tally.cells()
        ]
    )
    return gauge.checks(
        "mirror image",
        lambda i: f"bit {i} is 1 too {{often}}, given the state up to flipping every bit",
        sums,
        np.array([tally.size * tally.mean(other**2)]),
        np.array([tally.mean(other * (1 - other))]),
        np.zeros(tally.k),
    )
