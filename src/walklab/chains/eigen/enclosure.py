"""What is known of one communicating class's eigenvalues: estimates, and ranges that hold them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

Measure = Callable[[np.ndarray], np.ndarray]

#: The three things of which the largest is wanted: the modulus, λ and −λ.
MEASURES: tuple[Measure, ...] = (np.abs, np.real, lambda values: -values.real)
EXACT = "structure"


class Range(NamedTuple):
    low: float
    high: float

    def error_of(self, value: float) -> float:
        """How far `value` may be from whatever lies in the range."""
        return float(max(value - self.low, self.high - value))


@dataclass(frozen=True, eq=False)
class ClassSpectrum:
    """A class's eigenvalues, without the roots of unity that its period accounts for.

    `ranges` hold the largest of each of the `MEASURES`; the last two count only if the values are
    `real`. `doubt` is the cause to give if one is wide. Unless `confirmed`, the values may be far
    from the outermost. `listed_error` is for any values besides the ends, and values of a smaller
    modulus than `unlisted` may have been skipped. `by_chance` says that the ranges rest on a random
    start, and `estimated` that they rest on an estimate of conditioning. `blur` is then how far
    rounding may have moved each value.
    """

    values: np.ndarray
    ranges: tuple[Range, ...]
    residual: float = 0.0
    method: str = EXACT
    real: bool = True
    complete: bool = True
    doubt: str = ""
    confirmed: bool = True
    listed_error: float = 0.0
    unlisted: float = 0.0
    by_chance: bool = False
    estimated: bool = False
    blur: np.ndarray | float = 0.0


def around(values: np.ndarray, error: float = 0.0) -> tuple[Range, ...]:
    """The ranges for `values` that are each within `error` of the truth."""
    peaks = (float(measure(values).max(initial=-np.inf)) for measure in MEASURES)
    return tuple(Range(peak - error, peak + error) for peak in peaks)


def roots_of_unity(period: int) -> np.ndarray:
    """The eigenvalues of modulus 1 of a closed class, with ±1 and conjugates exact."""
    turns = np.arange(period)
    turns = np.where(2 * turns > period, turns - period, turns)
    return np.where(2 * turns == period, -1, np.exp(2j * np.pi * turns / max(period, 1)))


def without_roots(values: np.ndarray, period: int) -> np.ndarray:
    """`values` less the one nearest to each root of unity."""
    for root in roots_of_unity(period)[: len(values)]:
        values = np.delete(values, np.argmin(np.abs(values - root)))
    return values
