"""`log_sum`: trial runs choose the schedule, fresh runs give the estimate, and others test it."""

from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import brentq
from scipy.special import logsumexp, softmax

from walklab.errors import InputError, OutOfReach, in_interval, whole_number
from walklab.records import Record
from walklab.sampling.exact.elimination.mini_buckets import Ceilings, ceilings
from walklab.sampling.exact.laws import law_of
from walklab.sampling.log_sum.annealing import WINDOWS, Passage, better_knots, first_knots, passage
from walklab.sampling.log_sum.phases import BRIEF, COLDEST, DRAWN, KEPT, suspects
from walklab.sampling.samplers.starts import uniform_states
from walklab.sampling.targets.factors import FormTarget
from walklab.sampling.targets.target import Target

RUNS, TRIAL_RUNS, SCOUTS = 128, 32, 8
MOST_RUNS = 32 * RUNS
FROM_ENDS, FROM_BEST = 24, 16  # returning runs, besides those of the scouts
SEARCHING = (
    4 * DRAWN * RUNS + 32 * KEPT
) / BRIEF + 3.75 * KEPT  # the cost of the suspects, in runs
TESTING = 3.75 * SCOUTS + FROM_ENDS + 1.25 * FROM_BEST + SEARCHING  # and that of all the tests
FAILURE_PROBABILITY = 1e-9
MOST_STEPS = 1e10  # of a sparse Ising model: half a minute on two cores
FEWEST_SWEEPS = 256  # in a run
NEGLIGIBLE = 6.0  # A state this far below ln Σf holds 0.25% of it.
BASIN = 0.05  # what the states around a peak may add to its log, for each site
MOST_MEMORY = 0.25  # Runs that mix show more about once in 300 times.

SPREAD = "The runs' weights differ too much for their mean to be trusted: raise most_steps."
STUCK = "Runs keep their own levels of log f, so they do not mix: raise most_steps."
MISSED = "Runs started in the deepest modes show mass that the others missed: raise most_steps."
UNSEEN = "The bounds leave room for a state with much of the mass, which no run found."
FORMLESS = "f has no factor form, so nothing rules out a narrow mode that no run found."
OUTSIDE = "The runs' own estimate lay outside the bracket, so the nearer end is given."


@dataclass(frozen=True, repr=False, eq=False)
class LogSum(Record):
    """ln Σf is about `value`, give or take `standard_error`, and lies from `lower` to `upper`.

    The bracket is proven, but for `failure_probability`. The standard error is an estimate, which
    allows for heavy runs that were not drawn. It is to be trusted only if `reliable`; otherwise
    `reason` says why not. `method` is "annealing", with the runs' `log_weights` and their `steps`
    in all, or the method of `truth`, whose only error is rounding.
    """

    value: float
    standard_error: float
    lower: float
    upper: float
    failure_probability: float
    reliable: bool
    reason: str
    method: str
    steps: int
    log_weights: np.ndarray = field(repr=False)


def log_sum(
    target: Target,
    seed: int = 0,
    standard_error: float = 0.025,
    most_steps: float | None = None,
    most_entries: float = 1e9,
) -> LogSum:
    """ln Σf of a target: exact where that is cheap, and otherwise an estimate inside a bracket.

    The estimate is by annealed importance sampling (Neal, 2001), which aims at `standard_error` and
    takes at most about `most_steps` steps, by default half a minute's worth. A `seed` gives one
    result on any number of cores. The lower end is from Markov's inequality, and the upper from
    weighted mini-buckets (Liu and Ihler, 2011); it is infinite if f has no factor form.
    `most_entries` limits the work of the exact sum, as in `truth`, and that of the upper end.

    >>> from walklab.sampling.targets.on_bits import IndependentBits
    >>> abs(log_sum(IndependentBits(1000, p=0.2)).value) < 1e-9
    True
    """
    if not isinstance(target, Target):
        raise InputError("`log_sum` takes a target; `as_target` makes one of a function.")
    rng = np.random.default_rng([whole_number("seed", seed), 0xA15])
    goal = in_interval("standard_error", standard_error, 0, np.inf, "()")
    most_entries = in_interval("most_entries", most_entries, 1, 1e18)
    if most_steps is None:
        most_steps = MOST_STEPS / target.step_cost
    budget = in_interval("most_steps", most_steps, 1, 1e18)
    with suppress(OutOfReach):
        law = law_of(target, most_entries=most_entries)
        value, error = law.log_sum, _rounding(target, law.log_sum)
        ends = value - error, value + error
        return LogSum(value, error, *ends, 0.0, True, "", law.method, 0, np.empty(0))
    return _annealed(target, goal, budget, most_entries, rng)


def _annealed(
    target: Target, goal: float, budget: float, most_entries: float, rng: np.random.Generator
) -> LogSum:
    form = target.factor_form
    unbounded = Ceilings(np.inf, np.inf, np.inf, target.k, np.empty((0, target.k), np.int64))
    # All choices are made before the runs that count, which keeps their weights unbiased.
    soft, knots, count, length, spent = _tuned(target, goal, budget, rng)
    # A smaller error takes more runs, and is spoiled by a lighter phase: so more draws too.
    bounds = unbounded if form is None else ceilings(form, most_entries, DRAWN * count, rng)
    logs, runs = _log_weights(target, soft, knots, length, count, rng)
    target.require_repeatable(runs.ends)
    odd = suspects(soft, bounds.guesses[1:], runs.ends, knots, length, rng)
    deepest, modes = _scouted(target, soft, knots, length, np.r_[bounds.guesses[:1], odd], rng)
    starts = np.r_[modes, _resampled(runs.ends, logs, rng)]
    returning = _returning(soft, starts, knots, length, rng)

    value, effective = _mean(logs)
    rounding = _rounding(target, value if np.isfinite(value) else 0)
    lower, upper = max(_markov(logs), deepest) - rounding, bounds.log_sum + rounding
    if lower > upper:  # Only Markov's bound can fail.
        lower = deepest - rounding
    error = max(_error(logs, returning), rounding)
    spread = np.sqrt(max(np.log(count / max(effective, 1)), 0))
    room = bounds.log_peak + BASIN * bounds.core - value if bounds.core else -np.inf
    doubts = {
        OUTSIDE: value < lower - 3 * error or value > upper + 3 * error,
        SPREAD: effective < count / 2,
        STUCK: runs.memory > MOST_MEMORY,
        MISSED: returning.max(initial=-np.inf) > value + spread**2 / 2 + 5 * spread + rounding,
        FORMLESS: form is None,
        UNSEEN: room > -NEGLIGIBLE and bounds.log_f > deepest + rounding,
    }
    reason = next((doubt for doubt, applies in doubts.items() if applies), "")
    value, steps = float(np.clip(value, lower, upper)), int(spent + (count + TESTING) * length)
    bracket = float(lower), float(upper), FAILURE_PROBABILITY
    return LogSum(value, error, *bracket, not reason, reason, "annealing", steps, logs)


def _tuned(
    target: Target, goal: float, budget: float, rng: np.random.Generator
) -> tuple[Target, np.ndarray, int, int, int]:
    """What to anneal, the knots, how many runs and how long; and the steps spent on choosing."""
    longest = max(int(0.85 * budget / (RUNS + TESTING)), 2 * WINDOWS)
    wanted = min(np.log1p(RUNS * goal**2), 0.4)  # the variance of a log weight
    shortest, spent, harshness = min(FEWEST_SWEEPS * int((target.sizes - 1).sum()), longest), 0, 1
    soft = _softened(target, harshness)
    knots, length = first_knots(soft, rng), max(shortest // 16, 1)
    for trial in range(64):
        logs, runs = _log_weights(target, soft, knots, length, TRIAL_RUNS, rng)
        knots, spent = better_knots(knots, runs.unrest), spent + TRIAL_RUNS * length
        variance = _variance(logs)
        if (trial >= 2 and variance < 4 * wanted) or 8 * length > longest:
            break
        if trial >= 2 and np.isinf(logs).mean() > 0.2:
            soft = _softened(target, harshness := 2 * harshness)
        length *= 4
    needed = min(length * max(variance / wanted, 1), longest)
    # The error of n runs is at least 1/n, so a small one takes more runs, each shorter.
    reachable = max(goal, np.sqrt(variance * length / longest / RUNS))
    count = int(max(RUNS, min(3 / reachable, MOST_RUNS, RUNS * longest / shortest)))
    return soft, knots, count, int(max(needed * RUNS / count, min(needed, shortest))), spent


def _softened(target: Target, harshness: float) -> Target:
    """f with a penalty in place of each zero, since runs start on all states alike."""
    form = target.factor_form
    if form is None or target.positive:
        return target
    low, high, _ = form.extremes()
    pull = np.bincount(form.members, (high - low)[form.owners]).max(initial=0)
    penalty = pull + np.log(target.sizes.sum()) + 8
    return FormTarget(target.space, form.softened(harshness * penalty))


def _log_weights(
    target: Target,
    soft: Target,
    knots: np.ndarray,
    length: int,
    runs: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, Passage]:
    """Those of fresh runs, and the runs."""
    task = "Choosing how to anneal" if runs == TRIAL_RUNS else "Annealing"
    found = passage(soft, uniform_states(target.space, runs, rng), knots, length, rng, task)
    logs = np.where(target(found.ends) > -np.inf, found.sums, -np.inf)
    return logs + np.log(target.sizes).sum(), found


def _scouted(
    target: Target,
    soft: Target,
    knots: np.ndarray,
    length: int,
    guesses: np.ndarray,
    rng: np.random.Generator,
) -> tuple[float, np.ndarray]:
    """The largest log f found by cooling past the power 1, and states settled in the modes."""
    task, space = "Looking for missed modes", target.space
    cooling = np.r_[knots[::2], np.geomspace(1, COLDEST, WINDOWS // 2 + 1)[1:]]
    cooled = passage(soft, uniform_states(space, SCOUTS, rng), cooling, length, rng, task).ends
    even = np.minimum(np.arange(space.largest)[:, None], space.sizes - 1)
    even = even[np.argsort(-soft(even), kind="stable")[:SCOUTS]]
    modes = np.r_[cooled, even, guesses].astype(space.dtype)
    # One run may slip out of a narrow mode before it shows anything, so the best gets many.
    modes = np.r_[modes, modes[[target(modes).argmax()] * FROM_BEST]]
    settled = passage(soft, modes, np.ones(2), length // 4, rng, task).ends
    return target(np.r_[modes, settled]).max(), settled


def _resampled(ends: np.ndarray, logs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Ends picked in proportion to their weights: draws from the part of f/Σf that the runs saw."""
    if logs.max() == -np.inf:
        return ends[:0]
    return ends[rng.choice(len(logs), FROM_ENDS, p=softmax(logs))]


def _returning(
    soft: Target, starts: np.ndarray, knots: np.ndarray, length: int, rng: np.random.Generator
) -> np.ndarray:
    """Warm runs from `starts`. Each gives the log weight of a cooling run along the same path.

    From draws of f/Σf, a path is w/Σf times as likely as it is for a cooling run. So the heavy
    runs that are too rare to be drawn on the way there are common on the way back.
    """
    sums = passage(soft, starts, knots[::-1], length, rng, "Looking for missed runs").sums
    return np.log(soft.sizes).sum() - sums[sums > -np.inf]


def _mean(logs: np.ndarray) -> tuple[float, float]:
    """The log of the mean weight, and how many equal weights they are worth."""
    if logs.max() == -np.inf:
        return np.nan, 0.0
    return float(logsumexp(logs) - np.log(len(logs))), float(1 / (softmax(logs) ** 2).sum())


def _error(logs: np.ndarray, returning: np.ndarray) -> float:
    """The standard error of the log of the mean weight.

    A sample that happens to lack its heavy runs has too low a mean and too low a variance at once.
    So the variance is also taken from the returning runs, whose mean of w/Σf is 1 more than it. And
    a kind of run that has the chance 1/n is as often absent as present, so one more is allowed for,
    as heavy as any seen either way.

    Do not refuse a result for a large error here: that would keep just those that saw too little.
    """
    value, n = _mean(logs)[0], len(logs)
    if np.isnan(value):
        return np.nan
    there, back = np.exp(logs - value), np.exp(np.minimum(returning - value, 300))
    variance = max(there.var(ddof=1), back.mean() - 1 if len(back) else 0)
    heaviest = max(there.max(), back.max(initial=2))
    # arcsinh leaves a small relative error as it is, and takes the log of a large one.
    return float(np.arcsinh(np.sqrt(variance / n + ((heaviest - 1) / n) ** 2)))


def _variance(logs: np.ndarray) -> float:
    finite = logs[logs > -np.inf]
    return float(finite.var()) if len(finite) > 1 else np.inf


def _markov(logs: np.ndarray) -> float:
    """A number that exceeds ln Σf with at most the stated probability.

    For independent weights w and any share s, the product of s + (1 − s)·w/Σf has mean 1. So has
    the average of such products over s, which by Markov's inequality is seldom large. It falls as
    Σf rises, so values of Σf at which it would be too large are ruled out.
    """
    top, shares = logs.max(), np.array([1e-300, 0.1, 0.5, 0.9])[:, None]
    if top == -np.inf:
        return top

    def excess(below_top: float) -> float:
        terms = np.logaddexp(np.log(shares), np.log1p(-shares) + (logs - top) + below_top)
        return logsumexp(terms.sum(axis=1)) + np.log(FAILURE_PROBABILITY / len(shares))

    return top - brentq(excess, 0, 100 + len(logs))


def _rounding(target: Target, value: float) -> float:
    """A generous allowance for the rounding of ln Σf."""
    form = target.factor_form
    size = abs(value) + target.k + (0 if form is None else np.abs(form.extremes()[1]).sum())
    return float(1e-9 + 1e-12 * size)
