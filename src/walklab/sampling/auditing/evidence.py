"""Running every check, on chains or on independent draws."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from walklab.sampling.auditing import moves
from walklab.sampling.auditing.chains import pilot_length, sweep_length
from walklab.sampling.auditing.checks import CELLS, Batched, Checks, Gauge, Independent
from walklab.sampling.auditing.pace import Pace
from walklab.sampling.auditing.quantities import Batch, Family, Marks, families, keys_of
from walklab.sampling.auditing.traps import clearest_first, tried
from walklab.sampling.exact.truth import Truth
from walklab.sampling.targets.target import Target

MOST_VALUES = 1 << 24  # of sites, in all the draws that are checked
CHEAP_STEP = 10  # Up to this `step_cost`, the checks take longer than the heat bath.
MOST_DRAWS, FEWEST_DRAWS, FEWEST_PYTHON_DRAWS = 1 << 19, 1 << 13, 1 << 11
INDEPENDENT_ALLOWANCE = 4  # Each such draw is worth more.
REPEATED_DRAWS, MOST_REPEATS = 1 << 16, 4
FEWEST_SLICES = 8
MOST_GROUPS = CELLS // FEWEST_SLICES  # Up to this many chains, each is a group of its own.
#: Of each move's part of the false-alarm rate: for the averages, and for each of five others.
SHARES = 0.5, 0.1
LONG_CHAIN = 48  # draws after the pilot; a shorter one cannot show its pace
WIDEST_POWER = 100.0
ONE_SIDED = 0.1  # If so few partners lie on one side, a single step tells the power better.


@dataclass(frozen=True)
class Evidence:
    """`checks` of `used` draws.

    `reference` has their partners: `exact` draws if there are any, and else the heat bath's.
    `convictions` has the worst failure of each family that slowness cannot explain, the clearest
    first. `pace` is that of the chains beside the heat bath.
    """

    marks: Marks
    used: int
    drawn: Batch
    reference: Batch
    exact: bool
    one_mode: bool
    checks: list[Checks]
    #: The most by which a checked probability can be off, at `CONFIDENCE`.
    error_bound: float
    #: The b for which the draws look most like f to the power b, and its margin.
    power: tuple[float, float]
    convictions: list[tuple[Checks, int]] = field(default_factory=list)
    pace: Pace | None = None

    @property
    def p_value(self) -> float:
        """For independent draws, the least false-alarm rate at which some check fails."""
        return min(1.0, *(Independent.p_value(np.abs(c.z).max()) / c.share for c in self.checks))


def affordable_draws(target: Target) -> int:
    """How many draws can each be given two sweeps of the heat bath in a second or so."""
    cost = len(Marks(target.space)) * max(target.step_cost / CHEAP_STEP, 1)
    fewest = FEWEST_DRAWS if target.threaded else FEWEST_PYTHON_DRAWS
    return int(np.clip(MOST_VALUES / cost, fewest, MOST_DRAWS))


def of_independent(
    states: np.ndarray, target: Target, law: Truth | None, rate: float, rng: np.random.Generator
) -> Evidence:
    """Any failure convicts, since independent draws cannot be slow."""
    # A file may be sorted, and its first quarter is to be a fair sample.
    most = INDEPENDENT_ALLOWANCE * affordable_draws(target)
    states = states[rng.permutation(len(states))[:most]]
    first = pilot_length(len(states))
    new = _new_states(keys_of(states[:first], target.space), first)
    found = _checked(Batch(states, target), law, new, Independent(len(states)), rate, rng)
    return replace(found, convictions=clearest_first([(c, c.failed) for c in found.checks]))


def of_chains(
    states: np.ndarray,
    keys: np.ndarray,
    target: Target,
    law: Truth | None,
    rate: float,
    rng: np.random.Generator,
) -> Evidence:
    """No draw after the pilot may have f = 0."""
    first = pilot_length(keys.shape[1])
    judged = states[:, first:]
    chain, time, cell, grid = _chosen(len(keys), judged.shape[1], affordable_draws(target), rng)
    drawn = Batch(judged[chain, time], target)
    gauge = Batched(cell, grid, np.array([drawn.log_f, drawn.total]))
    found = _checked(drawn, law, _new_states(keys[:, :first], 0), gauge, rate, rng)
    found = replace(found, used=min(len(chain), len(keys) * judged.shape[1]))
    sweep = sweep_length(judged) if any(c.failed.any() for c in found.checks) else 1
    if judged.shape[1] < LONG_CHAIN * sweep or judged[..., 0].size < CELLS * sweep:
        return found
    if sweep > 1:  # What a scan conserves may differ from one point of its sweep to another.
        again = of_chains(states[:, ::sweep], keys[:, ::sweep], target, law, rate, rng)
        return replace(found, convictions=again.convictions, pace=again.pace)
    # The heat bath stays inside a mode, so a chain that lacks another mode is not at odds with it.
    # The other move serves only where f forbids every change of one site.
    move = next((c.move for c in found.checks if c.means.error.any()), found.checks[0].move)
    checks, places = [c for c in found.checks if c.move is move], np.array([chain, time])
    convictions, pace = tried(checks, judged, places, drawn, gauge, rate, rng)
    return replace(found, convictions=convictions, pace=pace)


def _chosen(
    chains: int, length: int, most: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray, tuple[int, int]]:
    """The chain, time and cell of each draw to check, in order of the cells; and their grid.

    Of many draws some are picked at random, since a fixed stride could keep step with a sweep. A
    few draws are each listed several times, so that their partners add less noise.
    """
    total = chains * length
    stride = -(-total // most)
    places = np.arange(0, total - stride + 1, stride)
    places += rng.integers(0, stride, len(places))
    repeats = np.clip(min(most, REPEATED_DRAWS) // total, 1, MOST_REPEATS)
    chain, time = np.divmod(places.repeat(repeats), length)
    groups = min(chains, CELLS // min(FEWEST_SLICES, length))
    slices = min(4 * -(-CELLS // (4 * groups)), length)
    cell = chain * groups // chains * slices + time * slices // length
    order = np.argsort(cell, kind="stable")
    return chain[order], time[order], cell[order], (groups, slices)


def _new_states(known: np.ndarray, first: int) -> Family:
    """Of the draws from row `first` on. It finds a part of the space that has no simple shape."""
    known = np.unique(known).view(np.int64)  # NumPy 2.0's isin overflows on larger numbers.

    def values(batch: Batch) -> np.ndarray:
        keys = batch.keys.view(np.int64)
        return (~np.isin(keys, known) & (np.arange(len(keys)) >= first))[None]

    return Family("new states", lambda _: "the state is one that a first quarter lacks", values)


def _checked(
    drawn: Batch,
    law: Truth | None,
    new: Family,
    gauge: Gauge,
    rate: float,
    rng: np.random.Generator,
) -> Evidence:
    target, checks = drawn.target, []
    local, far = moves.heat_bath(target), moves.exact(law) if law else moves.mirror(target)
    for move in local, far:
        moved = Batch(move.partners(drawn.states, rng), target)
        for family in *families(drawn, moved), *[new] * (move is far):
            values = family.values(drawn), family.values(moved)
            count, events = max(family.among, len(values[0])), values[0].dtype == bool
            share, means = SHARES[events] / (2 * count), gauge.means(*values)
            limit = gauge.limit(rate * share)
            checks.append(Checks(family, move, moved, events, count, share, means, limit))
        if move is local:
            rises = drawn.log_f - moved.log_f
            if min(np.sum(rises > 0), np.sum(rises < 0)) < ONE_SIDED * np.count_nonzero(rises):
                rises = drawn.log_f - target(moves.heat_bath(target, 1).partners(drawn.states, rng))
            power = _power(rises, checks[0], gauge)
    # Only the check whose true error is largest must be covered, so their number does not enter.
    bounded = [c for c in checks if c.events and (law is None or c.move is far)]
    bound = max(float(np.max(np.abs(c.miss) + gauge.margin(c, bool(law)))) for c in bounded)
    kinds = law is not None, law is None and moves.has_one_mode(target)
    size, reference = len(drawn.states), bounded[0].partners
    return Evidence(drawn.marks, size, drawn, reference, *kinds, checks, min(bound, 1.0), power)


def _power(rises: np.ndarray, averages: Checks, gauge: Gauge) -> tuple[float, float]:
    """If the draws follow f^b, the odds that the draw and not its partner is the one whose log f is
    higher by r are exp((b − 1)·r). So b − 1 is the slope of a logistic regression.

    The margin leaves out 1 only if the check of log f fails.
    """
    rises = np.where(np.abs(rises) > 1e-9, rises, 0)
    some = rises[rises != 0]

    def score(slope: float) -> float:
        return float(np.sum(some * expit(-slope * some)))

    if not score(-WIDEST_POWER) > 0 > score(WIDEST_POWER):
        return np.nan, np.nan
    slope = brentq(score, -WIDEST_POWER, WIDEST_POWER, xtol=1e-9)
    other = expit(-slope * rises)
    error = gauge.means((rises * other)[None], np.zeros((1, len(rises)))).error[0]
    spread = error / np.mean(rises**2 * other * (1 - other))
    return 1 + slope, averages.limit * max(spread, abs(slope) / max(abs(averages.z[0]), 1))
