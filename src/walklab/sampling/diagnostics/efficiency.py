"""A run of a sampler beside the truth: its histogram's error, and its real effective size."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from walklab.chains.chain import Chain
from walklab.chains.distance import DistanceCurve, distance_curve
from walklab.errors import OutOfReach
from walklab.sampling.diagnostics.diagnose import FEWEST_DRAWS, diagnose
from walklab.sampling.diagnostics.estimate import Survey
from walklab.sampling.diagnostics.fit import perfect_error
from walklab.sampling.diagnostics.observables import Observable, Statistic
from walklab.sampling.exact.autocorrelation import autocorrelation_time
from walklab.sampling.exact.cells import Cells, disconnection
from walklab.sampling.samplers.sampler import as_sampler
from walklab.sampling.stream import Kept, Stream

KEPT_VALUES = 1 << 19  # of a statistic, over all chains
MOST_COUNTS = 1 << 25  # in the histograms of all chains
CHECKPOINTS = 13
ESS_BATCHES = 1 << 16  # Many short batches give a steadier ESS.
ONES, LOG_F, NODE = "number of ones", "log f", "node number"

Columns = dict[str, Any]


def statistics_by_cell(cells: Cells) -> dict[str, np.ndarray]:
    """The two functions by which a run is measured: where a state lies, and how high."""
    place = {NODE: np.arange(len(cells.log_f))} if cells.ones is None else {ONES: cells.ones}
    return place | {LOG_F: cells.log_f}


def efficiency(run: Stream, cells: Cells | None, statistics: Columns | None = None) -> Columns:
    """For each statistic, what the draws of `run` say of it, beside the truth where that is known.

    `cells` are those of the run's chain, and `statistics` maps a name to a value for each cell.
    Without cells the statistics are the number of ones and log f. The columns are those of a
    study's `estimates` table.
    """
    sampler = as_sampler(run.chain)
    tables = {} if cells is None else statistics or statistics_by_cell(cells)

    def observe(states: np.ndarray) -> np.ndarray:
        if cells is None:
            return np.c_[np.count_nonzero(states == 1, axis=-1), sampler.log_f_of(states)]
        return table[cells.of(states)]

    def watch(values: np.ndarray) -> None:
        np.maximum(largest, [column.max() for column in values.T], out=largest)

    names = list(tables) or [ONES, LOG_F]
    table, largest = np.array(list(tables.values()), float).T.copy(), np.full(len(names), -np.inf)
    survey, seen = _measured(run, Statistic(observe), watch)
    found, exact = survey.judged(), None if cells is None else sampler.exact(cells.lumped)
    rows = [_true_values(tables.get(name), cells, exact) for name in names]
    columns = {"statistic": np.array(names), "mean": found.mean}
    columns |= {"standard_error": found.standard_error, "largest": largest} | seen
    columns |= {name: np.array([row[name] for row in rows]) for name in rows[0]}
    # Thinned draws have another autocorrelation time, and that of a periodic function can be 0.
    comparable = (columns["tau"] > 1e-9) & (run.thin == 1)
    true_ess = run.steps / np.where(comparable, columns["tau"], np.nan)
    return columns | {"true_ess": true_ess, "note": found.reason}


def _true_values(h: np.ndarray | None, cells: Cells | None, exact: Chain | None) -> Columns:
    found = dict.fromkeys(["exact_mean", "exact_sd", "tau"], np.nan)
    if h is None or cells is None:
        return found
    h, varies = np.where(np.isfinite(cells.log_f), h, 0.0), np.ptp(h[cells.pi > 0]) > 0
    mean = float(cells.pi @ h)
    found |= {"exact_mean": mean, "exact_sd": varies * np.sqrt(cells.pi @ (h - mean) ** 2)}
    if varies and exact is not None and not disconnection(exact):
        with suppress(OutOfReach):
            found["tau"] = autocorrelation_time(exact, h).tau
    return found


def histogram_fit(run: Stream, cells: Cells, places: np.ndarray) -> dict[str, float]:
    """The `rhat` and `ess` of a whole number for each cell, and the `error` of its histogram."""
    law = np.bincount(places, cells.pi)
    counts = np.zeros(len(law))

    def watch(values: np.ndarray) -> None:
        counts[:] += np.bincount(values.ravel(), minlength=len(law))

    h = Statistic(lambda states: places[cells.of(states)])
    _, seen = _measured(run, h, watch)
    error = np.abs(counts / counts.sum() - law).sum() / 2
    return {"error": error, "rhat": seen["rhat"][0], "ess": seen["ess"][0]}


def histogram_errors(run: Stream, cells: Cells) -> Columns:
    """At some times `t`, the mean distance of a chain's histogram from f/Σf.

    `perfect_error` is that of as many independent draws, and `histograms` counts the chains used.
    """
    pi = cells.pi
    times = np.unique(np.geomspace(min(10, run.draws), run.draws, CHECKPOINTS).round().astype(int))
    counts, errors = np.zeros((min(run.chains, max(MOST_COUNTS // len(pi), 1)), len(pi)), int), []
    for draws in times.tolist():
        for states in run.blocks(until=draws):
            for own, visited in zip(counts, cells.of(states[: len(counts)]), strict=True):
                np.add.at(own, visited, 1)
        errors.append(np.mean([np.abs(own / draws - pi).sum() / 2 for own in counts]))
    perfect = [perfect_error(pi, draws) for draws in times.tolist()]
    curve = {"t": times * run.thin, "error": errors, "perfect_error": perfect}
    return curve | {"histograms": len(counts)}


def exact_distances(chain: Chain, cells: Cells, T: int, start: Any = None) -> DistanceCurve:
    """The distance of a sampler from f/Σf up to time T, from `start` as `sample` takes it."""
    sampler = as_sampler(chain)
    if (exact := sampler.exact(cells.lumped)) is None:
        raise OutOfReach("This sampler has no exact chain.")
    if missing := disconnection(exact):
        raise OutOfReach(missing)
    law = np.exp(cells.log_law(power=0))
    if start is not None:
        law = np.zeros(len(law))
        law[cells.of(sampler.starts(start, 1, np.random.default_rng(0)))] = 1
    return distance_curve(exact, T, start=law / law.sum())


def _measured(
    run: Stream, h: Statistic, watch: Callable[[np.ndarray], None]
) -> tuple[Survey, Columns]:
    """The survey of a run, and each statistic's R-hat and ESS, which rest on the draws alone."""
    if run.draws < FEWEST_DRAWS:
        raise OutOfReach(f"R-hat and ESS need {FEWEST_DRAWS} draws a chain: raise T.")
    kept = Kept(run, max(KEPT_VALUES, 8 * FEWEST_DRAWS * run.chains), run.chains)

    def keep(values: np.ndarray) -> None:
        kept.add(values)
        watch(values)

    survey = Survey(run, Observable(h, run.chain), watch=keep)
    seen = survey.batches.spread(ESS_BATCHES)
    with np.errstate(divide="ignore", invalid="ignore"):
        return survey, {"rhat": diagnose(kept.values).rhat, "ess": seen.variance / seen.error**2}
