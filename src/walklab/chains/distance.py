"""The law of the walk after t steps, and its distance from π as t grows.

Distance is total variation. What is evolved is the deviation p − π, so that small distances keep
their digits.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice, pairwise
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from scipy.linalg.blas import dasum, daxpy

from walklab.chains.cache import require_chain
from walklab.chains.chain import DENSE_LIMIT, Chain
from walklab.chains.evolving.budget import DEFAULT_BUDGET, Budget
from walklab.chains.evolving.evolution import BATCH, HELD_NUMBERS, Evolution
from walklab.chains.evolving.squaring import SMALL, Powers, squaring_price
from walklab.chains.mixing import mixing_time
from walklab.chains.one_law import Leap, is_label, lone_leaps, point_mass, starting_law
from walklab.chains.stationary import stationary
from walklab.chains.structure import structure
from walklab.errors import OutOfReach, whole_number
from walklab.native.blas import EPSILON, one_blas_thread
from walklab.records import Record

if TYPE_CHECKING:
    import pandas as pd

FLOOR, WORST_FLOOR = 1e-13, 1e-3
MOST_TIMES = 400
MOST_STEPS_LISTED = 2_000_000
CURVE_BUDGET, GLIMPSE_BUDGET = 4e10, 4e8
MOST_WORK = 10**14  # multiplications: about a day
CACHED_STATES = 50_000  # up to here a block of vectors moves about as fast as one
WORST = "the worst start at each time"

Curve = tuple[list[int], np.ndarray]


@dataclass(frozen=True, repr=False, eq=False)
class DistanceCurve(Record):
    """`distances[i]` is the distance from π after `times[i]` steps, from what `start` describes.

    Distances below `floor` are lost in rounding or in the error of π; the first ends the curve.
    `worst_case` says whether they are the largest over all starts.
    """

    times: np.ndarray
    distances: np.ndarray
    floor: float
    start: str
    worst_case: bool = False

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame({"t": self.times, "distance": self.distances})


def distance_curve(
    chain: Chain, T: int, start: Any = None, every_step: bool = False
) -> DistanceCurve:
    """How far the law of `chain` is from π, in total variation, at times from 0 to `T`.

    The result has at most a few hundred times, unless `every_step`. `start` is a label, or a law:
    a probability for each state, in order or by label. By default it is the worst start at each
    time or, where evolving them all costs too much, the start that is slowest to mix.

    >>> distance_curve(Chain([[0.75, 0.25], [0.25, 0.75]]), 3).distances
    array([0.5   , 0.25  , 0.125 , 0.0625])
    """
    T, pi = whole_number("T", T), stationary(chain).pi
    floor = max(FLOOR, error_of_pi(chain))
    times = partial(_times, T, every_step)
    with one_blas_thread():
        if start is None:
            (seen, distances), name = _worst_curve(chain, pi, times, T, floor)
        else:
            seen, distances = _follow_law(chain, starting_law(chain, start), pi, times(), T, floor)
            name = f"state {start}" if is_label(chain, start) else "the given law"
    if not every_step and (far := Evolution(chain, Budget(0)).far(seen[-1])):
        floor = max(floor, far.terms.error)
        kept = np.count_nonzero(distances >= floor) + 1
        seen, distances = seen[:kept], distances[:kept]
    return DistanceCurve(np.array(seen), distances, floor, name, name == WORST).about(chain)


def affordable_curve(chain: Chain, T: int, start: Any, main: bool = True) -> DistanceCurve:
    """`distance_curve`, ended early where following a large chain until T would cost too much.

    Only a `main` curve is worth as much squaring as a mixing time is.
    """
    evolution = Evolution(chain, Budget(math.inf), lone=True)

    def price(T: int) -> float:
        return sum(evolution.price(leap, 1) for leap in _leaps(T))

    squaring = squaring_price(chain.n, T) if chain.held else math.inf
    fanned = evolution.far(T) and chain.n <= CACHED_STATES
    leaping = T.bit_length() * evolution.price(T, BATCH // 2) if fanned else math.inf
    if squaring > (DEFAULT_BUDGET if main else CURVE_BUDGET) and leaping > DEFAULT_BUDGET / 2:
        # A curve that never settles, or must stop far short of T, shows little at any price.
        telling = not structure(chain).obstacle and price(T // 8) <= CURVE_BUDGET
        budget = CURVE_BUDGET if telling else GLIMPSE_BUDGET
        while T > 1 and price(T) > budget:
            T //= 2
    return distance_curve(chain, T, start)


def law_at(chain: Chain, law: Any, t: int | Iterable[int]) -> np.ndarray:
    """The law of `chain` after `t` steps: each state's probability, in the order of the labels.

    `law` is where the walk starts: a label, or a probability for each state, in order or by label.
    If `t` is a list of times, the result has a row for each, for about the price of the latest.

    >>> law_at(Chain([[0.75, 0.25], [0.25, 0.75]]), [1, 0], 2)
    array([0.625, 0.375])
    >>> law_at(Chain([[0.75, 0.25], [0.25, 0.75]]), "0", [2, 0])
    array([[0.625, 0.375],
           [1.   , 0.   ]])
    """
    several = np.iterable(t) and not isinstance(t, str)
    most = max(HELD_NUMBERS // require_chain(chain).n, 1)
    asked = list(islice(cast(Iterable[int], t), most + 1)) if several else [t]
    if len(asked) > most:
        raise OutOfReach(f"The laws at over {most:,} times will not fit in memory; ask for fewer.")
    times, now, law = [whole_number("t", time) for time in asked], 0, starting_law(chain, law)
    squares = chain.held and chain.n <= DENSE_LIMIT
    if not squares and max(times, default=0) > MOST_WORK / chain.step_cost:
        raise OutOfReach(
            f"A chain this large is stepped at most {MOST_WORK // chain.step_cost:,} times."
        )
    laws, leap = np.empty((len(times), chain.n)), lone_leaps(chain, plain=True)
    with one_blas_thread():
        for row in sorted(range(len(times)), key=times.__getitem__):
            law = leap(law, times[row] - now)
            laws[row] = law = law / law.sum()  # A hub's long sum rounds the same way at every step.
            now = times[row]
    return laws if several else laws[0]


def error_of_pi(chain: Chain) -> float:
    """In total variation. A law with residual r is within t·r of π, if the chain mixes in t."""
    law = stationary(chain)
    if law.error <= WORST_FLOOR:
        return law.error
    if not (error := mixing_time(chain).upper * max(law.residual, EPSILON)) <= WORST_FLOOR:
        raise OutOfReach("The stationary law is unproven, so the distance from it is too.")
    return error


def _follow_law(
    chain: Chain, law: np.ndarray, pi: np.ndarray, times: Iterable[int], T: int, floor: float
) -> Curve:
    evolution = Evolution(chain, Budget(math.inf))
    stepping_wins = chain.n > DENSE_LIMIT or 4 * evolution.price(T, 1) < squaring_price(chain.n, T)
    if evolution.compiled and SMALL < chain.n <= CACHED_STATES and stepping_wins:
        return _fan_out(evolution, law - pi, pi, times, floor)

    def distance(deviation: np.ndarray) -> float:
        # Recentred in place: a temporary for each pass would cost more than a matrix-free step.
        daxpy(pi, deviation, a=-deviation.sum())
        return dasum(deviation) / 2

    return _follow(law - pi, lone_leaps(chain), distance, times, floor)


def _fan_out(
    evolution: Evolution, deviation: np.ndarray, pi: np.ndarray, times: Iterable[int], floor: float
) -> Curve:
    """Copies of one vector leap side by side, each to a different time, for the price of one."""
    seen, distances, later = [0], [np.abs(deviation).sum() / 2], islice(times, 1, None)
    while distances[-1] >= floor and (targets := list(islice(later, evolution.width))):
        leaps = np.resize(np.array(targets) - seen[-1], evolution.width)
        block = evolution.forward(
            np.repeat(deviation, len(leaps)).reshape(1, -1, len(leaps)), leaps
        )
        deviation = _recentred(block[0, :, len(targets) - 1].copy(), pi)
        for time, distance in zip(targets, evolution.distances(block), strict=False):
            if distances[-1] >= floor:
                seen.append(time)
                distances.append(distance)
    return seen, np.array(distances)


def _recentred(deviations: np.ndarray, pi: np.ndarray) -> np.ndarray:
    """Takes away, in place, the mass that rounding added to each row. It would never decay."""
    deviations -= np.multiply.outer(deviations.sum(axis=-1), pi)
    return deviations


def _follow(
    state: np.ndarray,
    leap: Leap,
    distance: Callable[[np.ndarray], float],
    times: Iterable[int],
    floor: float,
) -> Curve:
    seen, distances = [0], [distance(state)]
    for time in islice(times, 1, None):
        if distances[-1] < floor:
            break
        state = leap(state, time - seen[-1])
        seen.append(time)
        distances.append(distance(state))
    return seen, np.array(distances)


def _worst_curve(
    chain: Chain, pi: np.ndarray, times: Callable[[], Iterable[int]], T: int, floor: float
) -> tuple[Curve, str]:
    """The curve, and the start that it is from."""
    n = chain.n
    if chain.transitive:
        return _follow_law(chain, point_mass(n, 0), pi, times(), T, floor), WORST
    if chain.held and n <= SMALL:
        return _follow_rows(chain, pi, times(), floor), WORST
    slowest = mixing_time(chain).worst_start
    start = int(np.argmin(pi)) if slowest is None else chain.position(slowest)
    seen, distances = _follow_law(chain, point_mass(n, start), pi, times(), T, floor)
    evolution = Evolution(chain, Budget(math.inf))
    stepping = sum(evolution.price(int(leap), n) for leap in np.diff(seen))
    squaring = squaring_price(n, 1) * len(seen) if chain.held else math.inf
    if min(stepping, squaring) > CURVE_BUDGET:
        name = f"state {chain.label(start)}, the slowest found: a lower bound on the worst"
        return (seen, distances), name
    if squaring < stepping:
        return _follow_rows(chain, pi, times(), floor), WORST
    batches = np.array_split(np.arange(n), math.ceil(n / (8 * BATCH)))
    curves = [_follow_starts(evolution, starts, pi, times(), floor) for starts in batches]
    seen, distances = max(curves, key=lambda curve: len(curve[0]))
    for _, other in curves:
        distances[: len(other)] = np.maximum(distances[: len(other)], other)
    return (seen, distances), WORST


def _follow_rows(chain: Chain, pi: np.ndarray, times: Iterable[int], floor: float) -> Curve:
    def distance(rows: np.ndarray) -> float:
        return np.abs(_recentred(rows, pi)).sum(axis=1).max() / 2

    return _follow(
        np.eye(chain.n) - pi, Powers(chain, Budget(math.inf)).leap, distance, times, floor
    )


def _follow_starts(
    evolution: Evolution, starts: np.ndarray, pi: np.ndarray, times: Iterable[int], floor: float
) -> Curve:
    def distance(blocks: np.ndarray) -> float:
        if evolution.distances(blocks).max() < 1e-6:
            _recentred(blocks.swapaxes(1, 2), pi)
        return evolution.distances(blocks).max()

    return _follow(evolution.deviations(starts, pi), evolution.forward, distance, times, floor)


def _times(T: int, every_step: bool) -> Iterator[int]:
    """From 0 to T, equally many in each octave, so that every leap is a power of 2."""
    bits = T.bit_length()
    if not every_step and T > MOST_TIMES:
        bits = max((b for b in range(1, 9) if (bits - b + 2) << b - 1 <= MOST_TIMES), default=1)
    time = 0
    while time < T:
        if every_step and time > MOST_STEPS_LISTED:
            raise OutOfReach(f"A curve lists at most {MOST_STEPS_LISTED:,} steps one by one.")
        yield time
        time += 1 << max(time.bit_length() - bits, 0)
    yield T


def _leaps(T: int) -> Iterator[int]:
    return (later - time for time, later in pairwise(_times(T, every_step=False)))
