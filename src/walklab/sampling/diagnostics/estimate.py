"""E[h] with a standard error, and a verdict on whether that error can be trusted.

The draws alone can show that a run was too short, but not that it was long enough. So a run that
passes on its draws is also set against the exact chain or, where that is out of reach, against
chains that start far away and against repeats of itself.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from math import gcd, prod
from typing import TYPE_CHECKING, Any

import numpy as np

from walklab.chains.chain import Chain
from walklab.chains.structure import structure
from walklab.errors import InputError
from walklab.records import Record
from walklab.sampling.diagnostics import doubts
from walklab.sampling.diagnostics.balance import proposal_balance
from walklab.sampling.diagnostics.batches import Batches, Spread
from walklab.sampling.diagnostics.diagnose import stay_lengths
from walklab.sampling.diagnostics.observables import Observable
from walklab.sampling.diagnostics.repeats import repeated
from walklab.sampling.diagnostics.scouts import PROBED_DRAWS, Scouting
from walklab.sampling.exact.run_error import listed_error
from walklab.sampling.samplers.sampler import as_sampler
from walklab.sampling.stream import BLOCK_BYTES, Kept, Stream
from walklab.sampling.targets.target import named, refuse_noise

if TYPE_CHECKING:
    import pandas as pd

LOOKS_PER_TIME = 8  # at h, in each autocorrelation time of a repeat
FEWEST_STAYS = 1_000  # With fewer, the chain may be periodic, or nearly so.
WORK = 5e8  # multiplications for the exact chain, or ten for each step of the run if that is more
LEVEL_CHAINS, LEVEL_STEPS = 2_048, 16  # to test a user's proposal, in an eighth of the run's steps
KEPT_CHAINS, KEPT_DRAWS, KEPT_BYTES = 16, 1 << 16, 1 << 24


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
        evidence: What the error was checked against, and how rare an event may have been missed.
        checked_steps: At how many steps of the chains h was read, with the repeats. None where the
            exact chain covers every state.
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
    checked_steps: int | None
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
        most = int(np.clip(KEPT_BYTES // run.state_bytes, 256, KEPT_DRAWS))
        self._kept = Kept(run, most, KEPT_CHAINS)
        self.batches = self._summed(run, self._kept.add, watch)

    def _summed(self, run: Stream, *watchers: Callable[[np.ndarray], None]) -> Batches:
        """The `watchers` see each block's states, and its values of h."""
        batches = Batches(run.chains, run.draws)
        block, run.block = run.block, 1  # The first draw shows how much room a value of h takes.
        for states in run.blocks():
            values = self._h(states.reshape(-1, *states.shape[2:]))
            values = values.reshape(*states.shape[:2], *values.shape[1:])
            batches.add(values, self._log_weights(states))
            for watcher, seen in zip(watchers, (states, values), strict=False):
                watcher(seen)
            run.block = int(np.clip(2 * BLOCK_BYTES // max(values[:, 0].nbytes, 1), 1, block))
        run.require_arrival(states[:, -1])
        return batches

    def _log_weights(self, states: np.ndarray) -> np.ndarray | None:
        if self._reweight is None:
            return None
        rows, sampler = states.reshape(-1, *states.shape[2:]), as_sampler(self._run.chain)
        if (own := sampler.log_f_of(rows)) is None:
            raise InputError(
                "reweight needs a chain whose own weights are known, such as a walk on an "
                "undirected graph or what `metropolis` makes."
            )
        refuse_noise(sampler.log_f_of, rows)  # One over an estimate of f is no estimate of 1/f.
        gains = np.where(own > -np.inf, self._reweight(rows) - np.nan_to_num(own), -np.inf)
        return gains.reshape(states.shape[:2])

    def judged(self) -> Estimate:
        run, seen = self._run, self.batches.spread()
        check = self._checked(seen)
        # The batches of a slow chain are not independent, but whole chains are.
        apart = np.where(doubts.too_short(run, seen), seen.chains_error, 0)
        error, widened = np.fmax(check.error, apart), np.fmax(check.widened, apart)
        unknown = np.where(seen.variance > 0, 0, np.nan)
        with np.errstate(divide="ignore", invalid="ignore"):
            size = seen.variance / error**2 + unknown
            parts = seen.mean, np.hypot(widened, check.bias) + unknown, run.steps / size, size
        mean, standard_error, time, size = (
            self._h.padded(part.reshape(self.batches.shape), fill)
            for part, fill in zip(parts, (0.0, 0.0, np.nan, np.nan), strict=True)
        )
        verdict = not check.reason, check.reason, check.grounds, check.steps
        costs = run.acceptance, run.evaluations, as_sampler(run.chain).queries
        return Estimate(mean, standard_error, time, size, *verdict, *costs)

    def _checked(self, seen: Spread) -> doubts.Check:
        run = self._run
        check = doubts.by_the_draws(run, seen)
        if check.reason:
            return check
        states = self._kept.values.reshape(-1, *self._kept.values.shape[2:])
        # Rare events would take many repeats, so the exact chain is then worth more work.
        work = WORK * (8 if doubts.seldom(seen) else 1)
        as_sampler(run.chain).explore(run.firsts)
        if reason := self._doubt_of_support(states) or self._doubt_of_proposal():
            return check._replace(reason=reason)
        if listed := listed_error(run, self._h, self._reweight, len(seen.mean), states, work):
            check = doubts.by_the_list(seen, check, listed)
        if check.reason or check.evidence == doubts.EXACT:
            return check
        return self._scouted(seen, check)

    def _doubt_of_support(self, states: np.ndarray) -> str:
        """No weight can make up for a state that is never drawn."""
        if self._reweight is None:
            return ""
        rng = np.random.default_rng([self._run.seed, 4])
        near = states[:: len(states) // PROBED_DRAWS + 1]
        for forbidden in as_sampler(self._run.chain).forbidden(near, rng):
            with suppress(InputError), np.errstate(all="ignore"):  # It need not work there.
                if (weighted := self._reweight(forbidden) > -np.inf).any():
                    return doubts.UNVISITED.format(named(forbidden[np.argmax(weighted)]))
        return ""

    def _doubt_of_proposal(self) -> str:
        run = self._run
        room = KEPT_BYTES // max(run.state_bytes, 8 * prod(self.batches.shape))
        count = min(run.chains * run.steps // (8 * LEVEL_STEPS), LEVEL_CHAINS, room)
        with suppress(InputError), np.errstate(all="ignore"):  # Functions need not work everywhere.
            p = proposal_balance(run.chain, count, LEVEL_STEPS, run.seed + 1, self._h)
            if p is not None and p < doubts.FALSE_ALARM:
                return doubts.UNBALANCED
        return ""

    def _scouted(self, seen: Spread, check: doubts.Check) -> doubts.Check:
        """The check of a run whose exact chain is out of reach."""
        run, sampler = self._run, as_sampler(self._run.chain)
        reason, swing = self._doubt_of_period(seen)
        # Where some states hold the chain for long, one that it missed may hold it longer still.
        longest = int(stay_lengths(sampler.comparable(self._kept.values)).max())
        longest = max((longest - 1) * self._kept.stride, 1)
        stay = 1.5 * np.sqrt(seen.variance) * longest / (run.chains * run.draws)
        bias = np.sqrt(check.bias**2 + swing**2 + stay**2)
        check = check._replace(evidence=doubts.SCOUTS, bias=bias)
        if reason:
            return check._replace(reason=reason)
        times = run.steps * seen.error**2 / seen.variance
        scouting = Scouting(run, self._kept, self._h, float(times.max()))
        # Marginals have no tail. Only rare events, or long stays, could hide a part of their error.
        plain = self._h.marginals and self._reweight is None and not doubts.lopsided(seen)
        if (reason := scouting.doubt()) or (plain and (longest - 1) * run.thin < times.min()):
            return check._replace(reason=reason)
        return self._repeated(seen, check, scouting, times)

    def _repeated(
        self, seen: Spread, check: doubts.Check, scouting: Scouting, times: np.ndarray
    ) -> doubts.Check:
        run, slowest = self._run, scouting.slowest_time()
        stride = int(times.min() / LOOKS_PER_TIME / run.thin) | 1

        def again() -> tuple[Batches, float]:
            more = run.continued(stride)
            if not scouting.hidden.any():
                return self._summed(more), 0
            batches = self._summed(more, (kept := Kept(more, PROBED_DRAWS, KEPT_CHAINS)).add)
            return batches, scouting.largest_hidden_spell(kept.values)

        stretches = run.draws // max(round(slowest / run.thin), 1)
        try:
            found = repeated(self.batches, seen, again, stretches)
        except InputError as error:
            return check._replace(reason=f"A repeat of the run, to check it, failed. {error}")
        return doubts.by_repeats(seen, check, found, run.chains * (run.draws // stride))

    def _doubt_of_period(self, seen: Spread) -> tuple[str, np.ndarray | float]:
        """The reason for doubt, and what thinning in step with a period may add to the mean."""
        run, sampler = self._run, as_sampler(self._run.chain)
        if sampler.space is None and (exact := sampler.cheap_exact()):
            if (classes := structure(exact)).period is None:
                return f"The mean depends on the start, since {classes.obstacle}.", 0
            if gcd(classes.period, run.thin) > 1:
                return doubts.IN_STEP, 0
        if run.thin == 1 or run.steps * (1 - run.acceptance) >= FEWEST_STAYS:
            return "", 0
        swing = np.abs(self._summed(run.one_step_later()).spread().mean - seen.mean) / 2
        in_step = (swing > doubts.beyond_chance(seen) * seen.error).any()
        return doubts.IN_STEP * bool(in_step), swing
