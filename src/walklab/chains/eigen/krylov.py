"""The Lanczos vectors of a symmetric operator, from a random start.

A vector is an n × width array, whose columns move together under one recurrence. With two columns
the start is far less likely to miss an eigenvector, and a sparse product costs little more.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from walklab.chains.seeds import FAILURE
from walklab.native.jit import kernel
from walklab.native.threads import in_parallel
from walklab.progress import announce

Operator = Callable[[np.ndarray], np.ndarray]
Rows = tuple[int, int]
#: A Lanczos vector, the length to divide it by, and its two entries of the tridiagonal matrix.
Step = tuple[np.ndarray, float, float, float]

BREAKDOWN = 1e-14
CACHED_ROWS = 1_024


@dataclass(frozen=True)
class Start:
    """`width` Gaussian vectors of size `n`, orthogonal to the unit vectors `locked`.

    Operators with the same eigenvectors may share it: they are then unlucky together or not at all.
    The operator lists the states in the given `order`.
    """

    n: int
    width: int
    locked: Sequence[np.ndarray]
    seed: tuple[int, ...]
    order: np.ndarray | slice

    @property
    def log_growth(self) -> float:
        """ln(‖g‖/δ), where the start g has a part below δ along an eigenvector only by rare chance.

        Over both ends, two starts and any number of locked vectors, those sum to less than FAILURE.
        """
        chance = FAILURE / 8 / (1 + len(self.locked)) ** 2
        # The part's square has a χ² law, whose density is at most its value near 0.
        log_delta = math.log(2) / 2 + math.log(chance * math.gamma(self.width / 2 + 1)) / self.width
        longest = math.sqrt(self.n * self.width) + 10  # ‖g‖ passes it with a chance below e⁻⁵⁰.
        return math.log(longest) - log_delta

    def draws(self) -> Iterator[np.ndarray]:
        """The start itself, and then others like it."""
        # A start that found a locked vector has no part along that eigenvalue's other copies.
        rng = np.random.default_rng([*self.seed, len(self.locked)])
        while True:
            yield project_out(rng.standard_normal((self.n, self.width)), self.locked)[self.order]

    @cached_property
    def directions(self) -> np.ndarray:
        """The locked vectors as rows, in the operator's order."""
        return np.ascontiguousarray(np.reshape(self.locked, (-1, self.n))[:, self.order])


class Piecewise(Protocol):
    """An operator in `pieces` of rows, which `prepare` must all have seen before any `multiply`.

    A step does the rest of its work on a piece while that is in the cache.
    """

    pieces: list[Rows]

    def prepare(self, rows: Rows, vector: np.ndarray) -> None: ...

    def multiply(self, rows: Rows, vector: np.ndarray, image: np.ndarray) -> None: ...


class Whole:
    """Any operator on vectors of `n` rows, as a single piece."""

    def __init__(self, apply: Operator, n: int) -> None:
        self._apply, self.pieces = apply, [(0, n)]

    def prepare(self, rows: Rows, vector: np.ndarray) -> None:
        pass

    def multiply(self, rows: Rows, vector: np.ndarray, image: np.ndarray) -> None:
        image[:] = self._apply(vector)


def recurrence(operator: Piecewise, start: Start) -> Iterator[Step]:
    """The steps of the Lanczos method, without end. Nothing else may use `operator` meanwhile."""
    draws, locked = start.draws(), start.directions
    shape = (0,) * start.width  # A kernel knows a tuple's length as it compiles.

    def subtract(
        rows: Rows, a: float, b: float, other: np.ndarray, parts: np.ndarray, against: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """Make these rows of `following` a·following − b·other − parts·locked.

        Returns their products with `against` and with the locked vectors.
        """
        arrays, found = (following.ravel(), other.ravel(), against.ravel()), np.zeros(astray.shape)
        return _subtract(*rows, shape, a, b, *arrays, locked, parts, found), found

    def first_half(rows: Rows) -> tuple[float, np.ndarray]:
        operator.multiply(rows, vector, following)
        return subtract(rows, 1 / length, behind, previous, astray[:0], vector)

    def second_half(rows: Rows) -> tuple[float, np.ndarray]:
        sums = subtract(rows, 1.0, diagonal / length, vector, parts, following)
        operator.prepare(rows, following)
        return sums

    def summed(half: Callable[[Rows], tuple[float, np.ndarray]]) -> tuple[float, np.ndarray]:
        products, found = zip(*in_parallel(half, operator.pieces), strict=True)
        return sum(products), sum(found[1:], found[0])

    previous = vector = next(draws)
    length, behind, astray = float(np.linalg.norm(vector)), 0.0, locked @ vector
    operator.prepare((0, start.n), vector)
    while True:
        following = np.empty_like(vector)
        product, parts = summed(first_half)
        diagonal = product / length
        # What rounding left of `vector` along the locked ones would grow if it were passed on.
        parts -= diagonal / length * astray
        square, astray = summed(second_half)
        beside = math.sqrt(square)
        if beside <= BREAKDOWN:
            # What is left may be rounding, or an eigenvalue that the start nearly missed. Noise of
            # the size of rounding keeps the run going, so that the far side is still bounded.
            noise = next(draws)
            following += 2 * BREAKDOWN / np.linalg.norm(noise) * noise
        if beside <= max(1e12 * np.abs(astray).sum(), BREAKDOWN):
            # So much cancelled that rounding along the locked vectors now matters.
            beside, astray = (
                float(np.linalg.norm(project_out(following, locked))),
                locked @ following,
            )
            operator.prepare((0, start.n), following)
        yield vector, length, diagonal, beside
        previous, vector, behind, length = vector, following, beside / length, beside


def combination(steps: Iterable[Step], start: Start, weights: np.ndarray) -> np.ndarray:
    """The unit eigenvector that `weights` make of the Lanczos vectors of `steps`."""
    total = np.zeros((start.n, start.width))
    for weight, (vector, length, _, _) in zip(weights, steps, strict=False):
        announce("Finding an eigenvector")
        total += weight / length * vector
    # Each column is near an eigenvector, and the longest is the nearest for its length.
    lengths, found = np.linalg.norm(total, axis=0), np.empty(start.n)
    found[start.order] = total[:, np.argmax(lengths)] / lengths.max()
    return found


def project_out(vectors: np.ndarray, locked: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """Remove, in place, the parts of a vector or of columns along the orthonormal `locked`."""
    for direction in locked:
        vectors -= np.multiply.outer(direction, direction @ vectors)
    return vectors


@kernel(fastmath={"reassoc", "contract"})
def _subtract(
    first: int,
    stop: int,
    shape: tuple,
    a: float,
    b: float,
    target: np.ndarray,
    other: np.ndarray,
    against: np.ndarray,
    locked: np.ndarray,
    parts: np.ndarray,
    found: np.ndarray,
) -> float:
    """All that one half of a step does to some rows, while they are in the cache."""
    width, product = len(shape), 0.0
    for top in range(first, stop, CACHED_ROWS):
        end = min(top + CACHED_ROWS, stop)
        entries = slice(top * width, end * width)
        x, y, z = target[entries], other[entries], against[entries]
        for i in range(len(x)):
            x[i] = a * x[i] - b * y[i]
        for k in range(len(parts)):
            direction, one, two = locked[k, top:end], parts[k, 0], parts[k, width - 1]
            for i in range(len(direction)):
                x[width * i] -= one * direction[i]
                if width == 2:
                    x[width * i + 1] -= two * direction[i]
        for k in range(len(found)):
            direction, one, two = locked[k, top:end], 0.0, 0.0
            for i in range(len(direction)):
                one += direction[i] * x[width * i]
                two += direction[i] * x[width * i + width - 1]
            found[k, 0] += one
            if width == 2:
                found[k, 1] += two
        for i in range(len(x)):
            product += x[i] * z[i]
    return product
