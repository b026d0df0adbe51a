"""Writing each start's law as a combination of a few exactly known ones.

Near its mixing time a slow chain has forgotten all but a few features of its start, so the rows
of Mᵗ − π nearly lie in a space of small dimension. Sketch values are linear in those rows, so they
show which starts span that space, and with what coefficients. Nothing here has to be right: a
fresh sketch bounds what the combination misses.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import scipy.sparse as sp
from scipy.linalg import qr

from walklab.chains.evolving.budget import DENSE_PRICE
from walklab.chains.evolving.evolution import BATCH, Evolution
from walklab.chains.evolving.sketch import Sketch
from walklab.native.threads import in_parallel

MOST_LANDMARKS = 256
CANDIDATES = 1024  # of the slowest starts, and as many again from among the rest
NEGLIGIBLE = 1e-10  # of the largest singular value
TILE = (128, 1024)  # starts and states whose combinations fit in cache
STARTS_AT_ONCE = 16_384
POOLING_PRICE = 20  # for each entry of a landmark
SAMPLED = 4096  # starts are enough to count the features by

#: Gives a row of coefficients on the landmarks for each of some starts.
Fit = Callable[[np.ndarray], np.ndarray]


class Landmarks:
    """Starts whose deviations from π are held, and the used sketches that others are fitted by."""

    def __init__(self, evolution: Evolution, pi: np.ndarray) -> None:
        self.evolution, self._pi = evolution, pi
        self.states = np.empty(0, dtype=int)
        self._deviations, self._time = np.empty((0, evolution.n, evolution.width)), 0
        self._sketches: list[Sketch] = []
        self._most = min(MOST_LANDMARKS, evolution.capacity // 2)

    def __len__(self) -> int:
        return len(self.states)

    def remember(self, sketch: Sketch) -> None:
        """Keep a sketch of `BATCH` vectors to fit by, if there is room."""
        if BATCH * (len(self._sketches) + 1) <= self._most:
            self._sketches.append(sketch)

    def wanted(self, available: int) -> int:
        """As many again, as far as there are sketch values to fit them by, in whole batches."""
        room = BATCH * len(self._sketches) - len(self)
        return min(room, max(len(self), BATCH), available) // BATCH * BATCH

    def needed(self) -> float:
        """Roughly how many landmarks would span the laws, or ∞ if there is no room for them.

        Where there are k features, the signs of two sketch vectors correlate by about 1/√k.
        """
        n = self.evolution.n
        values = self._sketches[-1].values(np.arange(0, n, max(n // SAMPLED, 1)))
        signs = np.sign(values - np.median(values, axis=0))
        correlations = (signs.T @ signs / len(signs))[np.triu_indices(signs.shape[1], 1)]
        features = 1 / max(np.mean(correlations**2), 1 / n)
        return features if features <= self._most else math.inf

    def choose(self, starts: np.ndarray, estimates: np.ndarray) -> np.ndarray:
        """Starts that are slow, and far from the span of the landmarks and of one another.

        `starts` come slowest first, and `estimates` holds each state's distance.
        """
        count = self.wanted(len(starts))
        starts = np.union1d(starts[:CANDIDATES], starts[:: max(len(starts) // CANDIDATES, 1)])
        values = self._values(starts, self._sketches)
        scale = _norms(values, axis=0)  # Cauchy vectors differ hugely in size.
        values /= scale
        values *= (estimates[starts] / _norms(values, axis=1))[:, None]
        if len(self):
            basis = qr((self._values(self.states, self._sketches) / scale).T, mode="economic")[0]
            values -= values @ basis @ basis.T
        return starts[qr(values.T, mode="r", pivoting=True)[1][:count]]

    def add(self, states: np.ndarray, deviations: np.ndarray, time: int) -> None:
        self.advance(time)
        self._deviations = np.concatenate([self._deviations, deviations])
        self.states = np.append(self.states, states)
        self._renew(stale=time // 16)

    def follow(self, evolve: Callable[[np.ndarray, np.ndarray], tuple[int, np.ndarray]]) -> None:
        """Let `evolve` move the states' deviations on, to a time that it chooses."""
        self._time, self._deviations = evolve(self.states, self._deviations)

    def _renew(self, stale: int) -> None:
        """Bring sketches from before `stale` up to date: a fit to them would follow noise."""
        for i, sketch in enumerate(self._sketches):
            if sketch.time < stale:
                sketch = replace(sketch, evolution=self.evolution)
                self._sketches[i] = sketch.after(self._time - sketch.time)

    def advance(self, time: int) -> None:
        if len(self) and time > self._time:
            self._deviations = self.evolution.onward(self._deviations, time - self._time, self._pi)
        self._time = time

    def fit(self) -> Fit:
        """Least squares on the sketches so far. Later ones do not change it."""
        sketches = list(self._sketches)
        values = self._values(self.states, sketches)
        scale = _norms(values, axis=0)
        solver = np.linalg.pinv(values / scale, rtol=NEGLIGIBLE) / scale[:, None]
        return lambda starts: self._values(starts, sketches) @ solver

    def distances(self) -> np.ndarray:
        return self.evolution.distances(self._deviations)

    def crude_bounds(self, fit: Fit, starts: np.ndarray) -> np.ndarray:
        """Bounds on the `combined_distances`, by the triangle inequality."""
        ceilings = self.distances()
        return np.concatenate([np.abs(part) @ ceilings for part in _in_pieces(fit, starts)])

    def pooled_bounds(self, fit: Fit, starts: np.ndarray) -> np.ndarray:
        """Closer bounds. Each state is pooled with the landmark that is most often there.

        A deviation is nearly proportional to π within a pool. That part is combined exactly, one
        number for each pool, and only the rest needs the triangle inequality.
        """
        n, pi, blocks = self.evolution.n, self._pi, self._deviations
        self.evolution.budget.spend(POOLING_PRICE * n * len(self))
        best = np.argmax([block.max(axis=1) for block in blocks], axis=0)
        pools = best * blocks.shape[2] + blocks[best, np.arange(n)].argmax(axis=1)
        pooling = sp.csr_array((np.ones(n), (pools, np.arange(n))))
        shares = np.divide(pi, (pooling @ pi)[pools], out=np.zeros(n), where=pi > 0)
        totals, rests = [], []
        for block in blocks:
            total = pooling @ block
            rests.append(np.abs(block - shares[:, None] * total[pools]).sum(axis=0))
            totals.append(total)
        pooled, rest = np.hstack(totals).T, np.concatenate(rests)
        parts = _in_pieces(fit, starts)
        return (
            np.concatenate([np.abs(c @ pooled).sum(axis=1) + np.abs(c) @ rest for c in parts]) / 2
        )

    def combined_distances(self, fit: Fit, starts: np.ndarray, marks: np.ndarray) -> np.ndarray:
        """Half the 1-norm of each start's combination of the landmarks' deviations.

        Single precision is used wherever it is enough to tell on which side of its mark that lies.
        """
        self.evolution.budget.spend(len(starts) * self.combination_price(len(self)))
        halves, ceilings = np.empty(len(starts)), self.distances()
        for first in range(0, len(starts), STARTS_AT_ONCE):
            part = slice(first, first + STARTS_AT_ONCE)
            coefficients = fit(starts[part])
            rough = self._combined_norms(coefficients.astype(np.float32)) / 2
            terms = (len(self) + 2) * (np.abs(coefficients) @ ceilings) + TILE[1] * rough
            near = ~(np.abs(rough - marks[part]) > np.finfo(np.float32).eps * terms + 1e-20)
            if near.any():
                rough[near] = self._combined_norms(coefficients[near]) / 2
            halves[part] = rough
        return halves

    def combination_price(self, landmarks: float) -> float:
        return self.evolution.n * (DENSE_PRICE * landmarks + 4) / 2

    def _combined_norms(self, coefficients: np.ndarray) -> np.ndarray:
        (tall, wide), kind = TILE, coefficients.dtype

        def over_states(first: int) -> np.ndarray:
            tile = np.hstack(list(self._deviations[:, first : first + wide]), dtype=kind).T
            totals, ones = np.empty(len(coefficients)), np.ones(tile.shape[1], kind)
            for top in range(0, len(coefficients), tall):
                combined = coefficients[top : top + tall] @ tile
                totals[top : top + tall] = np.abs(combined, out=combined) @ ones
            return totals

        return np.sum(in_parallel(over_states, range(0, self.evolution.n, wide)), axis=0)

    @staticmethod
    def _values(starts: np.ndarray, sketches: list[Sketch]) -> np.ndarray:
        return np.hstack([sketch.values(starts) for sketch in sketches])


def _in_pieces(fit: Fit, starts: np.ndarray) -> Iterator[np.ndarray]:
    return map(fit, np.array_split(starts, math.ceil(len(starts) / 4096)))


def _norms(values: np.ndarray, axis: int) -> np.ndarray:
    return np.linalg.norm(values, axis=axis) + 1e-150
