"""Faults of whole chains: draws with f = 0, copies, chains that stick, and chains that differ."""

import numpy as np

from walklab.sampling.auditing.quantities import MIXER, Marks
from walklab.sampling.diagnostics.diagnose import FEWEST_DRAWS, Diagnostics, diagnose, stay_lengths
from walklab.sampling.targets.target import Target

MISSED_MOVES = 20  # that a chain would have made, at the usual rate, while it stuck
COPIED_MOVES = 8  # that two chains must share before it is no coincidence
UNEVEN = 2  # times the variance of a Poisson count
WATCHED_SITES = 6
FEWEST_PER_CHAIN = 64  # thinning stops here
GLANCE = 1_000  # draws
BLOCK = 1 << 22  # values


def pilot_length(length: int) -> int:
    """The first quarter of a chain stands in for burn-in, and is not judged."""
    return length // 4


def impossible(states: np.ndarray, keys: np.ndarray, target: Target) -> np.ndarray:
    """By chain and draw, whether f = 0."""
    if target.positive:
        return np.zeros(keys.shape, bool)
    _, positions, ids = np.unique(keys, return_index=True, return_inverse=True)
    blocks = np.array_split(positions, 1 + len(positions) * target.k // BLOCK)
    log_f = [target(states[np.divmod(block, keys.shape[1])]) for block in blocks]
    return (np.concatenate(log_f) == -np.inf)[ids.reshape(keys.shape)]


def stuck_chains(keys: np.ndarray) -> dict[int, tuple[int, int]]:
    """The first and last draw of each stay that is far too long for how fast the chains move."""
    first = pilot_length(keys.shape[1])
    stays = stay_lengths(keys[:, first:])
    moves, length = np.count_nonzero(stays, axis=1) - 1, stays.shape[1]
    rate = np.median(moves[moves > 0]) / length if moves.any() else 1 / length
    chains = np.flatnonzero(stays.max(axis=1) >= max(length / 4, MISSED_MOVES / rate)).tolist()
    lasts = {chain: first + int(stays[chain].argmax()) for chain in chains}
    return {c: (last + 1 - stay_lengths(keys[[c]])[0, last], last) for c, last in lasts.items()}


def copied_chains(keys: np.ndarray) -> dict[int, int]:
    """For each chain whose last stretch also occurs in another chain, that other chain.

    This finds exact copies, copies shifted in time, and chains that shared a seed and so merged.
    """
    chains, length = keys.shape
    if chains == 1:
        return {}
    hashes, window = keys.copy(), 1
    while 4 * window <= length:  # A hash of each stretch, from the hashes of its halves.
        hashes ^= hashes >> np.uint64(29)
        hashes = hashes[:, :-window] * (MIXER + np.uint64(2 * window)) + hashes[:, window:]
        window *= 2
    moves = np.count_nonzero(np.diff(keys[:, -window:]), axis=1)
    telling = moves >= COPIED_MOVES + 2 * np.log2(chains)
    ends = np.sort(hashes[:, -1])
    holders, times = np.nonzero(ends[np.searchsorted(ends[:-1], hashes)] == hashes)
    holding: dict[int, list[int]] = {}
    for end, holder in sorted(
        {*zip(hashes[holders, times].tolist(), holders.tolist(), strict=True)}
    ):
        holding.setdefault(end, []).append(holder)
    copies: dict[int, int] = {}
    for chain in reversed(np.flatnonzero(telling).tolist()):
        others = (other for other in holding[int(hashes[chain, -1])] if other != chain)
        if (original := next((other for other in others if other not in copies), None)) is not None:
            copies[chain] = original
    return dict(sorted(copies.items()))


def sweep_length(states: np.ndarray) -> int:
    """After how many draws a scan in a fixed order is at the same site again; 1 for other chains.

    Under a scan, how often each site changes depends on the number of the draw, modulo k.
    """
    k = states.shape[2]
    changes = np.diff(states[: 1 + BLOCK // states[0].size, -BLOCK // k :], axis=1) != 0
    if (sweeps := changes.shape[1] // k) < 2:
        return 1
    counts = changes[:, : sweeps * k].reshape(-1, k, k).sum(axis=0)

    def repeats(length: int) -> bool:
        folded = counts.reshape(-1, length, k)
        return bool(np.mean(folded.var(axis=0) / (folded.mean(axis=0) + 1e-9)) < UNEVEN)

    return next(length for length in range(1, k + 1) if k % length == 0 and repeats(length))


def never_stays(states: np.ndarray) -> bool:
    """Whether every step, of the last thousand or so, changes exactly one site."""
    changes = (np.diff(states[:4, -GLANCE:], axis=1) != 0).sum(axis=2)
    return bool(changes.size >= FEWEST_PER_CHAIN and (changes == 1).all())


def usual_diagnostics(
    states: np.ndarray, target: Target, most: int
) -> tuple[Diagnostics | None, list[str], np.ndarray]:
    """R-hat and ESS of log f, the total and the sites on which halves of chains differ most.

    With them come those quantities' names, and their values by chain and draw. About `most` draws
    are used: thinning can only lower the ESS.
    """
    if states.shape[1] < FEWEST_DRAWS:
        return None, [], np.empty((len(states), 0, 0))
    marks = Marks(target.space)
    states = states[:, :: states.shape[1] // max(most // len(states), FEWEST_PER_CHAIN) | 1]
    means = np.vstack([half.mean(axis=1) for half in np.array_split(states, 2, axis=1)])
    spread = means.mean(axis=0) * (target.sizes - 1 - means.mean(axis=0))
    sites = np.argsort(-means.var(axis=0) / np.maximum(spread, 1e-12), kind="stable")
    columns = {"log f": target(states), marks.total: states.sum(axis=2)}
    columns |= {f"{marks.noun} {site}": states[:, :, site] for site in sites[:WATCHED_SITES]}
    columns = {name: v for name, v in columns.items() if np.ptp(v) > 1e-9} or columns
    values = np.stack(list(columns.values()), axis=2, dtype=np.float64)
    return diagnose(values), list(columns), values
