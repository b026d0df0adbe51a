"""When a run's error cannot be trusted, and how much it is widened when it can."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from walklab.sampling.diagnostics.batches import LONG_NOISE, Spread
from walklab.sampling.diagnostics.repeats import Repeats
from walklab.sampling.exact.run_error import Listed
from walklab.sampling.stream import Stream

FEWEST_DRAWS, FEWEST_EFFECTIVE = 256, 200  # over all chains
FEWEST_TIMES = 20  # autocorrelation times in each chain
LONGEST_MEMORY = 6  # batches
FEWEST_EVENTS, MANY_EVENTS = 3, 60
SLIGHT_SKEW = 0.06  # of the mean
UNMET_WEIGHT = 1.5  # The repeats meet too little of a tail, too, and count only its excess.
PER_DOUBLING = 0.4  # of the error. Under a light tail, the largest spell seldom doubles even once.
FALSE_ALARM = 1e-4  # of each test, on a sound run
MEETINGS = 5  # An event that is due so many times is missed in fewer than 1% of runs.

DRAWS, SCOUTS, EXACT = "the draws", "the draws, and chains started far away", "the exact chain"
REPEATS = "the draws, chains started far away, and repeats of the run"
SHORT = "The chains are too short for their autocorrelation, or disagree: raise T."
BIASED = "The mean is biased by where the chains started: raise burn_in."
CONSTANT = "h, or an entry of it, never varied, so its error is unknown."
SELDOM = "h, or an entry of it, varied too seldom, or in a few huge jumps: raise T."
HEAVY = "Rare, large values of h, or long stays in a few states, may move the mean: raise T."
IN_STEP = "The chain is periodic, or nearly so, and thin is in step with it: use thin=1, or lazy."
MISSED = "The draws do not fit the law of h, so the chains have missed a part of it: raise T."
UNVISITED = (
    "reweight gives weight to state {}, where the chain's own f is 0, so that the chain never goes "
    "there. Use a chain that does, or make reweight -inf wherever the chain's f is 0."
)
UNBALANCED = (
    "The proposal favours some moves over their reverses, so the chain does not aim at f. Given "
    "alone, `propose` must be symmetric: give `log_q`, or correct it."
)
SLOWER = (
    "The chain is far slower than the draws show, so they have missed a mode, a slow corner or a "
    "period: raise T, or try tempering."
)


class Check(NamedTuple):
    """A verdict. The mean's standard deviation is `error`, and `widened` allows for more.

    It rests on h at so many `steps`, or at every state if that is None.
    """

    evidence: str
    reason: str
    error: np.ndarray
    widened: np.ndarray
    bias: np.ndarray
    steps: int | None

    @property
    def grounds(self) -> str:
        """The evidence and, if the run passed, how far it reaches."""
        if self.reason or self.steps is None:
            return self.evidence
        rarest = f"once in {self.steps // MEETINGS:,} steps"
        return f"{self.evidence}; events that begin less than {rarest} may have been missed"


def by_the_draws(run: Stream, seen: Spread) -> Check:
    widened = np.fmax(seen.error, seen.long_error / LONG_NOISE)
    widened *= _allowance(seen) + np.abs(seen.skew)
    # The part of the opening's pull that chance does not explain.
    with np.errstate(invalid="ignore"):
        bias = np.sqrt(np.fmax(seen.drift**2 - (seen.chance_drift * widened) ** 2, 0))
    if too_short(run, seen).any() or run.draws < max(FEWEST_TIMES, FEWEST_DRAWS / run.chains):
        reason = SHORT
    elif not (seen.variance > 0).all():
        reason = CONSTANT
    elif (seen.drift > beyond_chance(seen) * seen.chance_drift * widened).any():
        reason = BIASED
    else:
        reason = SELDOM * seldom(seen, FEWEST_EVENTS)
    return Check(DRAWS, reason, seen.error, widened, bias, run.chains * run.draws)


def by_the_list(seen: Spread, check: Check, listed: Listed) -> Check:
    """The `check` of the draws, set against as much as listing the states has given."""
    if listed.error is not None and listed.bias is not None:
        reason = _slower(seen, listed.error) or BIASED * bool(
            (listed.bias > 0.7 * listed.error).any()
        )
        widened = np.fmax(listed.error, seen.error)
        check = Check(EXACT, reason, listed.error, widened, listed.bias, None)
    return check._replace(reason=check.reason or _misfit(seen, listed, check.widened))


def by_repeats(seen: Spread, check: Check, found: Repeats, draws: int) -> Check:
    """The `check` of the draws, set against repeats that each took so many `draws`."""
    allowance = _allowance(seen) + PER_DOUBLING * np.fmax(np.log2(found.growth) - 1, 0)
    widened = np.fmax(found.error, seen.error) * allowance + UNMET_WEIGHT * found.unmet
    heavy = not found.enough or bool((found.unmet > found.error).any())
    reason = HEAVY * heavy or _slower(seen, found.error) or _misfit(seen, found, widened)
    evidence = REPEATS if found.runs > 1 else check.evidence
    steps = check.steps and check.steps + (found.runs - 1) * draws
    return Check(evidence, reason, found.error, widened, check.bias, steps)


def too_short(run: Stream, seen: Spread) -> np.ndarray:
    """For each entry of h."""
    fewest = max(FEWEST_EFFECTIVE, FEWEST_TIMES * run.chains)
    short = (fewest * seen.error**2 > seen.variance) | (seen.memory > LONGEST_MEMORY)
    return short & (seen.variance > 0)


def seldom(seen: Spread, fewest: float = MANY_EVENTS) -> bool:
    """Even normal batches count for only a third as many events, which few batches must allow."""
    return bool((seen.events < min(fewest, seen.batches / 6)).any())


def lopsided(seen: Spread) -> bool:
    """Whether the mean rests on so few events or excursions that a larger one may be overdue."""
    by_chance = beyond_chance(seen) * np.sqrt(6) / seen.batches
    return seldom(seen) or bool((np.abs(seen.skew) > SLIGHT_SKEW + by_chance).any())


def beyond_chance(seen: Spread) -> float:
    """The number of standard errors that no entry of h should be off by."""
    return float(-ndtri(FALSE_ALARM / (2 * len(seen.mean))))


def _allowance(seen: Spread) -> np.ndarray:
    """A run that missed a slow swing looks too good, most of all if it only just passes."""
    return (1 + 12 * np.nan_to_num(seen.memory) / seen.batches).clip(max=3)


def _slower(seen: Spread, error: np.ndarray) -> str:
    return SLOWER * bool((error > 2 * np.fmax(seen.error, seen.long_error)).any())


def _misfit(seen: Spread, law: Listed | Repeats, error: np.ndarray) -> str:
    far = np.abs(seen.mean - law.mean) > beyond_chance(seen) * error
    return MISSED * bool((far | (law.variance > 3 * seen.variance)).any())
