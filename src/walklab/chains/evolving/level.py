"""Comparing a computed distance with ε, when the distance is known only to within some doubt.

A start is surely unmixed while its distance is above ε + doubt, and surely mixed once it is below
ε − doubt. A distance can rest between the two for any number of steps, so both times are searched
for. Nearly always they are the same.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from walklab.chains.chain import Chain

DENOMINATOR = 10**6  # the largest of a simple fraction
EXACT_WORK = 3e6  # multiplications of fractions

Threshold = Callable[[int], float]


@dataclass(frozen=True)
class Level:
    """`doubt(t)` is the most by which a distance that was computed for step t may be off."""

    eps: float
    doubt: Callable[[int], float]

    def above(self, time: int) -> float:
        return self.eps + self.doubt(time)

    def below(self, time: int) -> float:
        return self.eps - self.doubt(time)


def exact_times(
    chain: Chain, pi: np.ndarray, eps: float, starts: np.ndarray, last: float
) -> np.ndarray | None:
    """Each start's own time, without rounding, if the chain is small and made of simple fractions.

    Textbook chains often rest exactly at ε. No start may need more than `last` steps.
    """
    if chain.n**3 * max(last, 30) > EXACT_WORK or last > 1000:
        return None
    simple = np.frompyfunc(lambda x: Fraction(x).limit_denominator(DENOMINATOR), 1, 1)
    matrix, law, level = simple(chain.dense()), simple(pi), simple(eps)
    faithful = (matrix.astype(float) == chain.dense()).all() and (matrix.sum(axis=1) == 1).all()
    if not (faithful and law.sum() == 1 and (law @ matrix == law).all()):
        return None
    level = level if float(level) == eps else Fraction(eps)
    # Whole numbers over a common denominator are far quicker than fractions.
    scale = np.lcm.reduce([x.denominator for x in (*matrix.flat, *law)], dtype=object)
    if scale > DENOMINATOR**2:
        return None
    matrix, law = (np.frompyfunc(int, 1, 1)(part * scale) for part in (matrix, law))
    gaps, times = np.eye(chain.n, dtype=object)[starts] * scale - law, np.zeros(len(starts))
    while (unmixed := np.abs(gaps).sum(axis=1) > 2 * level * scale).any():
        gaps, level, times = gaps @ matrix, level * scale, times + unmixed
    return times
