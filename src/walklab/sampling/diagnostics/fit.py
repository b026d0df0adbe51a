"""Whether counts fit a law, and how far from it even perfect samples would fall.

Chi-square tests reject good samples of a skewed law far too often at the level used here, so each
count is set against its exact binomial tails, with a union bound over the counts.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import betainc, gammaln, xlog1py, xlogy

POOLS = 16
#: Of every bound on the error that a passed test rules out.
CONFIDENCE = 0.99


def margin(draws: int) -> float:
    """How far a share of independent draws can fall short of its chance (Hoeffding, 1963)."""
    return math.sqrt(-math.log1p(-CONFIDENCE) / (2 * draws))


def binomial_p(counts: np.ndarray, trials: np.ndarray | int, chances: np.ndarray) -> float:
    """A p-value for: each count is binomial with its own trials and chance."""
    counts, trials, chances = np.broadcast_arrays(counts, trials, np.clip(chances, 0, 1))
    some, short = counts > 0, counts < trials
    at_least = betainc(counts[some], (trials - counts + 1)[some], chances[some])
    at_most = betainc((trials - counts)[short], counts[short] + 1, 1 - chances[short])
    return float(min(1, 2 * counts.size * min(at_least.min(initial=1), at_most.min(initial=1))))


class Fit(NamedTuple):
    """A p-value and, at `CONFIDENCE`, the most by which a probability that was checked is off.

    Only the check whose true error is largest must be covered, so their number does not enter.
    """

    p: float
    error: float

    @classmethod
    def of_all(cls, fits: "list[Fit]") -> "Fit":
        return cls(min(1.0, len(fits) * min(f.p for f in fits)), max(f.error for f in fits))


def fit(states: np.ndarray, law: np.ndarray, level: np.ndarray | None = None) -> Fit:
    """A test of: `states` are positions, drawn independently from `law`.

    States are also pooled by probability, since on a large space no one state is seen enough. The
    lower tails of the pools, and of a whole-numbered `level` of each state, show a slight drift.
    """
    order, draws = np.argsort(law, kind="stable"), len(states)
    pool = np.empty(len(law), dtype=np.int64)
    pool[order] = np.minimum((np.cumsum(law[order]) - law[order] / 2) * POOLS, POOLS - 1)
    seen, counts = np.unique(states, return_counts=True)
    # Of the states never seen, the likeliest has the smallest tail and stands for them all.
    unseen = np.delete(law, seen).max(initial=0)
    alone = _counts_fit(np.append(counts, 0), draws, np.append(law[seen], unseen))
    fits = [
        alone._replace(p=alone.p * max(1, len(law) / (len(seen) + 1))),
        _counts_fit(np.bincount(pool[states], None, POOLS), draws, np.bincount(pool, law, POOLS)),
    ]
    for rank in [pool] if level is None else [pool, level]:
        below = np.cumsum(np.bincount(rank, law))
        fits.append(_counts_fit(np.bincount(rank[states], None, len(below)).cumsum(), draws, below))
    return Fit.of_all(fits)


def _counts_fit(counts: np.ndarray, draws: int, chances: np.ndarray) -> Fit:
    miss = float(np.abs(counts / draws - chances).max())
    return Fit(binomial_p(counts, draws, chances), miss + margin(draws))


def balance_p(before: np.ndarray, after: np.ndarray) -> float:
    """A p-value for: each row of values is as likely to have risen as fallen.

    That is so in a stationary, reversible chain. Each column is an independent chain.
    """
    rises, falls = (after > before).sum(axis=1), (after < before).sum(axis=1)
    return binomial_p(rises, rises + falls, np.array(0.5))


def histogram_error(states: np.ndarray, law: np.ndarray) -> float:
    """The total variation distance of the draws' histogram from `law`."""
    seen, counts = np.unique(states, return_counts=True)
    return float(np.maximum(counts / len(states) - law[seen], 0).sum())


def perfect_error(law: np.ndarray, draws: int) -> float:
    """The mean `histogram_error` of independent draws, from de Moivre's mean deviation."""
    chances, copies = np.unique(law[(law > 0) & (law < 1)], return_counts=True)
    above = np.floor(draws * chances) + 1
    choices = gammaln(draws + 1) - gammaln(above + 1) - gammaln(draws - above + 1)
    logs = choices + xlogy(above, chances) + xlog1py(draws - above + 1, -chances)
    return float(copies @ (above * np.exp(logs)) / draws)


def error_against_time(paths: np.ndarray, law: np.ndarray) -> dict[str, list[float]]:
    """The mean error of each path's histogram as it grows, beside perfect sampling's."""
    length = paths.shape[1]
    times = np.unique(np.geomspace(min(10, length), length, 13).round().astype(int)).tolist()
    return {
        "t": times,
        "error": [float(np.mean([histogram_error(p[:t], law) for p in paths])) for t in times],
        "perfect_error": [perfect_error(law, t) for t in times],
    }
