"""E[h] with a standard error, and a verdict on whether that error can be trusted.

The draws alone can show that a run was too short, but not that it was long enough. So a run that
passes on its draws is also set against the exact chain or, where that is out of reach, against
chains that start far away.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import gcd
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import ndtri, softmax

from walklab.chains.chain import Chain
from walklab.chains.structure import structure
from walklab.errors import InputError
from walklab.records import Record
from walklab.sampling.diagnostics.batches import Batches, Spread
from walklab.sampling.diagnostics.diagnose import stay_lengths
from walklab.sampling.diagnostics.observables import Observable
from walklab.sampling.diagnostics.scouts import unseen_slowness
from walklab.sampling.diagnostics.tails import FEWEST_SUMS, unseen_stays
from walklab.sampling.exact.run_error import Listed, listed_error
from walklab.sampling.samplers.sampler import as_sampler
from walklab.sampling.stream import BLOCK_BYTES, Kept, Stream

if TYPE_CHECKING:
    import pandas as pd

FEWEST_EFFECTIVE = 200  # draws, over all chains
FEWEST_TIMES = 20  # autocorrelation times in each chain
LONGEST_MEMORY = 6  # batches
FEWEST_EVENTS, FEWEST_EVENTS_IF_EXACT = 60, 3
LIGHT_TAIL, LARGEST_TAIL, LARGEST_STAYS = 0.1, 0.5, 1.0  # what they add, in standard errors
DOUBLING_SKEW = 0.072  # A mean so skewed rests on a few excursions, and a longer one is overdue.
CHANCE_TAILS = 0.02  # Among many entries of h, this share may seem heavy by chance.
LONG_NOISE = 1.13  # One time in six, chance makes the long batches' error this much too large.
FEWEST_STAYS = 1_000  # With fewer, the chain may be periodic, or nearly so.
FALSE_ALARM = 1e-4  # of each test, on a sound run
WORK = 5e8  # multiplications for the exact chain, or ten for each step of the run if that is more
JUDGED_STAYS, JUDGED_VALUES = 1_024, 1 << 21
KEPT_CHAINS, KEPT_DRAWS, KEPT_BYTES = 16, 1 << 16, 1 << 24

DRAWS, SCOUTS, EXACT = "the draws", "the draws, and chains started far away", "the exact chain"
SHORT = "The chains are too short for their autocorrelation, or disagree: raise T."
BIASED = "The mean is biased by where the chains started: raise burn_in."
CONSTANT = "h, or an entry of it, never varied, so its error is unknown."
SELDOM = "h, or an entry of it, varied too seldom, or in a few huge jumps: raise T."
HEAVY = "h, or an entry of it, has a heavy tail, so values not yet met may move the mean: raise T."
STICKY = "Some states hold the chain so long that one not yet met may move the mean: raise T."
IN_STEP = "The chain is periodic, or nearly so, and thin is in step with it: use thin=1, or lazy."
MISSED = "The draws do not fit the exact law of h, so the chains have missed a part of it: raise T."


@dataclass(frozen=True, repr=False, eq=False)
class Estimate(Record):
    """A mean from a run. The first four fields have the shape of h's values.

    Attributes:
        mean: The mean of h over the draws.
        standard_error: `mean` ± 1.96 of these is a 95% interval, if the run is `reliable`.
        autocorrelation_time: How many steps are worth one independent draw.
        effective_size: How many independent draws the run is worth.
        reliable: Whether the run passed every check of its error. This is an estimate, whose
            rate of success is measured by `make verify`.
        reason: Why it is not reliable, and what to change; "" if it is.
        evidence: What the error was checked against.
        acceptance: The share of steps that moved.
        evaluations: How often f was evaluated in the T steps of all chains.
        queries: On an `Oracle`, how many different states had their neighbours asked for.
    """

    mean: Any
    standard_error: Any
    autocorrelation_time: Any
    effective_size: Any
    reliable: bool
    reason: str
    evidence: str
    acceptance: float
    evaluations: int
    queries: int | None

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each entry of h."""
        import pandas as pd

        names = "mean", "standard_error", "autocorrelation_time", "effective_size"
        return pd.DataFrame({name: np.ravel(getattr(self, name)) for name in names})


def estimate(
    chain: Chain,
    T: int,
    h: Any = None,
    chains: int = 4,
    seed: int = 0,
    thin: int = 1,
    start: Any = None,
    burn_in: int = 0,
    vectorised: bool = False,
    reweight: Any = None,
) -> Estimate:
    """The mean of h over the draws that `sample` would give with the same settings.

    Only sums are kept, so memory does not grow with T. The error comes from Poisson's equation
    where the states can be listed, and otherwise from batch means with Geyer's (1992) rule.

    Args:
        chain: Any chain, such as `metropolis` or `random_walk` makes.
        T: The steps of each chain, after the burn-in.
        h: A function from a state to a number or an array; or a value for each state, as an array,
            or by label as a dict or Series. On sites it defaults to the marginals.
        chains: How many independent chains to run.
        seed: The same seed gives the same result on any number of cores.
        thin: Only every `thin`-th state counts.
        start: Where the chains start, as `sample` takes it.
        burn_in: Steps taken before any state counts.
        vectorised: Whether the functions `h` and `reweight` take many states at once.
        reweight: Another log f, given as h is, or 0 for the uniform law. The result is then the
            mean under that f: each draw is weighted by f over the chain's own weights.

    Returns:
        An `Estimate`. Read its `reliable` before its `standard_error`.

    >>> result = estimate(Chain([[0.5, 0.5], [0.5, 0.5]]), T=10_000, h=[0, 1])
    >>> result.reliable, bool(abs(result.mean - 0.5) < 4 * result.standard_error)
    (True, True)
    """
    chain = as_sampler(chain).counting() or chain
    observed = Observable(h, chain, vectorised)
    weights = None if reweight is None else Observable(reweight, chain, vectorised, is_log=True)
    run = Stream(chain, T, chains, seed, thin, start, burn_in)
    return Survey(run, observed, weights).judged().about(chain)


class Survey:
    """The sums of h over a whole run, and a few of its states. `watch` sees every block of h."""

    def __init__(
        self,
        run: Stream,
        h: Observable,
        reweight: Observable | None = None,
        watch: Callable[[np.ndarray], None] = lambda values: None,
    ) -> None:
        self._run, self._h, self._reweight = run, h, reweight
        self.batches = Batches(run.chains, run.draws)
        most = int(np.clip(KEPT_BYTES // run.state_bytes, 256, KEPT_DRAWS))
        self._kept = Kept(run, most, KEPT_CHAINS)
        block, run.block = run.block, 1  # The first draw shows how much room a value of h takes.
        for states in run.blocks():
            rows = states.reshape(-1, *states.shape[2:])
            values = h(rows)
            values = values.reshape(*states.shape[:2], *values.shape[1:])
            self.batches.add(values, self._log_weights(states))
            self._kept.add(states)
            watch(values)
            run.block = int(np.clip(2 * BLOCK_BYTES // max(values[:, 0].nbytes, 1), 1, block))
        run.require_arrival(states[:, -1])

    def _log_weights(self, states: np.ndarray) -> np.ndarray | None:
        if self._reweight is None:
            return None
        rows = states.reshape(-1, *states.shape[2:])
        if (own := as_sampler(self._run.chain).log_f_of(rows)) is None:
            raise InputError(
                "reweight needs a chain whose own weights are known, such as a walk on an "
                "undirected graph or what `metropolis` makes."
            )
        gains = np.where(own > -np.inf, self._reweight(rows) - np.nan_to_num(own), -np.inf)
        return gains.reshape(states.shape[:2])

    def judged(self) -> Estimate:
        run, seen = self._run, self.batches.spread()
        evidence, error, widened, listed = DRAWS, seen.error, _widened(seen), None
        # The part of the opening's pull that chance does not explain.
        with np.errstate(invalid="ignore"):
            bias = np.sqrt(np.fmax(seen.drift**2 - (seen.chance_drift * widened) ** 2, 0))
        if not (reason := self._doubt_of_draws(seen)):
            states = self._kept.values.reshape(-1, *self._kept.values.shape[2:])
            # With rare events only the exact chain can vouch for the run, so it is worth more work.
            work = WORK * (8 if _seldom(seen, FEWEST_EVENTS) else 1)
            as_sampler(run.chain).explore(run.firsts)
            listed = listed_error(run, self._h, self._reweight, len(error), states, work)
            reason = _misfit(seen, listed, widened)
        if listed is not None and listed.error is not None and listed.bias is not None:
            evidence, error, bias = EXACT, listed.error, listed.bias
            widened = np.maximum(error, seen.error)
            reason = _doubt_of_exact(seen, error, bias) or _misfit(seen, listed, widened)
        elif not reason:
            evidence, (reason, bias) = SCOUTS, self._doubt_beyond_draws(seen, bias)
        # The batches of a slow chain are not independent, but whole chains are.
        apart = np.where(self._short(seen), seen.chains_error, 0)
        error, widened = np.fmax(error, apart), np.fmax(widened, apart)
        unknown = np.where(seen.variance > 0, 0, np.nan)
        with np.errstate(divide="ignore", invalid="ignore"):
            effective = seen.variance / error**2 + unknown
            parts = seen.mean, np.hypot(widened, bias) + unknown, run.steps / effective, effective
        mean, standard_error, time, size = (
            self._h.padded(part.reshape(self.batches.shape), fill)
            for part, fill in zip(parts, (0.0, 0.0, np.nan, np.nan), strict=True)
        )
        costs = run.acceptance, run.evaluations, as_sampler(run.chain).queries
        return Estimate(mean, standard_error, time, size, not reason, reason, evidence, *costs)

    def _short(self, seen: Spread) -> np.ndarray:
        fewest = max(FEWEST_EFFECTIVE, FEWEST_TIMES * self._run.chains)
        short = (fewest * seen.error**2 > seen.variance) | (seen.memory > LONGEST_MEMORY)
        return short & (seen.variance > 0)

    def _doubt_of_draws(self, seen: Spread) -> str:
        few = max(FEWEST_TIMES, FEWEST_SUMS / self._run.chains)
        if self._short(seen).any() or self._run.draws < few:
            return SHORT
        if not (seen.variance > 0).all():
            return CONSTANT
        if (seen.drift > _beyond_chance(seen) * seen.chance_drift * _widened(seen)).any():
            return BIASED
        return SELDOM if _seldom(seen, FEWEST_EVENTS_IF_EXACT) else ""

    def _doubt_beyond_draws(self, seen: Spread, bias: np.ndarray) -> tuple[str, np.ndarray]:
        """The reason for doubt, and `bias` with what periods and sticky states may add."""
        run, sampler = self._run, as_sampler(self._run.chain)
        if _seldom(seen, FEWEST_EVENTS):
            return SELDOM, bias
        if np.mean(seen.tail > LARGEST_TAIL * seen.error) > CHANCE_TAILS:
            return HEAVY, bias
        if sampler.space is None and (exact := sampler.cheap_exact()):
            if (classes := structure(exact)).period is None:
                return f"The mean depends on the start, since {classes.obstacle}.", bias
            if gcd(classes.period, run.thin) > 1:
                return IN_STEP, bias
        if run.thin > 1 and run.steps * (1 - run.acceptance) < FEWEST_STAYS:
            between = Survey(run.one_step_later(), self._h, self._reweight).batches.spread()
            swing = np.abs(between.mean - seen.mean) / 2
            bias = np.hypot(bias, swing)
            if (swing > _beyond_chance(seen) * seen.error).any():
                return IN_STEP, bias
        # Where some states hold the chain for long, one that it missed may hold it longer still.
        lengths = stay_lengths(sampler.comparable(self._kept.values))
        if np.mean(self._unseen_stays(seen, lengths) > LARGEST_STAYS) > CHANCE_TAILS:
            return STICKY, bias
        longest = lengths.max() * self._kept.stride
        bias = np.hypot(bias, 1.5 * np.sqrt(seen.variance) * longest / (run.chains * run.draws))
        time = float(np.max(run.steps * seen.error**2 / seen.variance))
        return unseen_slowness(run, self._kept, self._h, time), bias

    def _unseen_stays(self, seen: Spread, lengths: np.ndarray) -> np.ndarray:
        """In standard errors of the mean of the kept draws, had those of all chains been kept."""
        most = min(JUDGED_STAYS, JUDGED_VALUES // len(seen.mean) + 1, int((lengths > 1).sum()))
        if most < FEWEST_SUMS:
            return np.zeros(1)
        places = np.unravel_index(np.argsort(-lengths, None, "stable")[:most], lengths.shape)
        states, sizes = self._kept.values[places], lengths[places].astype(np.float64)
        if (gains := self._log_weights(states[None])) is not None and gains.max() > -np.inf:
            sizes *= most * softmax(gains[0])
        draws = self._run.chains * lengths.shape[1]
        shares = sizes[:, None] * (self._h(states).reshape(most, -1) - seen.mean) / draws
        return unseen_stays(shares) / np.fmax(seen.error, np.sqrt(seen.variance / draws))


def _widened(seen: Spread) -> np.ndarray:
    """The error that the draws show, widened for what makes it likely to fall short.

    A run that missed some rare events, or a slow swing, looks better than it is. Such runs are the
    ones that just pass the checks, so the allowance is greatest for them.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        heavy = np.fmax(seen.tail / seen.error - LIGHT_TAIL, 0) / (1 - LIGHT_TAIL / LARGEST_TAIL)
    lopsided = np.abs(seen.skew) + (seen.skew / DOUBLING_SKEW) ** 6
    allowance = 1 + lopsided + heavy + 12 * np.nan_to_num(seen.memory) / seen.batches
    return np.fmax(seen.error, seen.long_error / LONG_NOISE) * allowance.clip(max=3)


def _seldom(seen: Spread, fewest: float) -> bool:
    """Even normal batches count for only a third as many events, which few batches must allow."""
    return bool((seen.events < min(fewest, seen.batches / 6)).any())


def _beyond_chance(seen: Spread) -> float:
    """The number of standard errors that no entry of h should be off by."""
    return float(-ndtri(FALSE_ALARM / (2 * len(seen.mean))))


def _misfit(seen: Spread, listed: Listed | None, error: np.ndarray) -> str:
    if listed is None:
        return ""
    far = np.abs(seen.mean - listed.mean) > _beyond_chance(seen) * error
    return MISSED if (far | (listed.variance > 3 * seen.variance)).any() else ""


def _doubt_of_exact(seen: Spread, error: np.ndarray, bias: np.ndarray) -> str:
    if (error > 2 * np.fmax(seen.error, seen.long_error)).any():
        return (
            "The exact chain is far slower than the draws show, so they have missed a mode, a "
            "slow corner or a period: raise T, or try tempering."
        )
    return BIASED if (bias > 0.7 * error).any() else ""
