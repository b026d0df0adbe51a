"""How many steps a sampler really needs, beside what R-hat and ESS make of its draws."""

from typing import Any

import numpy as np

from walklab.chains.chain import DENSE_LIMIT, Chain
from walklab.chains.mixing import mixing_time
from walklab.chains.spectrum import spectrum
from walklab.claims.curves import horizon, thinned
from walklab.claims.mixing import mixing_row
from walklab.errors import OutOfReach
from walklab.pipeline.stages.samplers import Subject, subject_of
from walklab.pipeline.stages.task import Output, Task
from walklab.sampling.diagnostics import efficiency as measures
from walklab.sampling.diagnostics.coupling import coupling_bound
from walklab.sampling.diagnostics.diagnose import RHAT_LIMIT
from walklab.sampling.exact.cells import UNLISTED, Cells, cells_of, disconnection
from walklab.sampling.exact.lumped import EXACT_FROM
from walklab.sampling.stream import Stream

NO_MATRIX = "This sampler has no exact chain."
PAIRS = 200  # of coupled chains; fewer where log f is plain Python
COUPLED_STEPS = 1_000_000  # at most, for pairs that do not meet
MIXING_BUDGET = 2e10


def stream_of(subject: Subject, task: Task) -> Stream:
    start = subject.start(task["starts"])
    settings = task["T"], task["chains"], task.seed, task["thin"], start, task["burn_in"]
    return Stream(subject.chain, *settings)


def work_of(run: Stream) -> dict[str, Any]:
    return {"acceptance": run.acceptance, "evaluations": run.evaluations}


def _statistics(subject: Subject, cells: Cells) -> dict[str, np.ndarray]:
    """On a proposal graph the nodes stand for strings of bits, whose ones can be counted."""
    space = None if subject.target is None else subject.target.space
    return measures.statistics_by_cell(Cells(cells.log_f, space, cells.lumped))


def efficiency(task: Task) -> Output:
    """Estimated against true ESS for each statistic; the worse of them stands for the sampler."""
    subject = subject_of(task)
    cells, run = cells_of(subject.chain), stream_of(subject, task)
    columns = measures.efficiency(
        run, cells, None if cells is None else _statistics(subject, cells)
    )
    exact = None if cells is None else subject.chain.exact(cells.lumped)
    ess, true_ess = (np.fmin.reduce(columns[name]) for name in ("ess", "true_ess"))
    if exact is not None and np.isnan(columns["tau"][columns["exact_sd"] > 0]).any():
        true_ess = np.nan  # The slowest statistic is the one that could not be solved for.
    work = work_of(run)
    evaluations = work["evaluations"] or np.nan
    summary = _gap(cells, exact) | {
        "rhat": np.fmax.reduce(columns["rhat"]),
        "ess": ess,
        "true_ess": true_ess,
        "ess_per_evaluation": ess / evaluations,
        "true_ess_per_evaluation": true_ess / evaluations,
    }
    return Output({"estimates": columns, "efficiency": work | summary})


def _gap(cells: Cells | None, exact: Chain | None) -> dict[str, Any]:
    if cells is None or exact is None:
        empty = dict.fromkeys(["gap", "absolute_gap", "gap_error", "failure_probability"], np.nan)
        return empty | {"note": NO_MATRIX if cells else UNLISTED}
    found = spectrum(exact)
    notes = [found.reason, disconnection(exact), EXACT_FROM * cells.lumped]
    known = not found.slem_is_lower_bound
    return {
        "gap": found.gap if known and found.gap is not None else np.nan,
        "absolute_gap": found.absolute_gap if known else np.nan,
        "gap_error": max(found.gap_error or 0, found.slem_error) if known else np.nan,
        "failure_probability": found.failure_probability,
        "note": " ".join(filter(None, notes)),
    }


def sampler_distance(task: Task) -> Output:
    """The distance from f/Σf after t steps: exact, or else bounded by coupled chains."""
    subject = subject_of(task)
    chain, start = subject.chain, subject.start(task["starts"])
    # From any other start the number of ones forgets less than the state does.
    even = subject.target is not None and (start is None or len(set(start)) == 1)
    cells = cells_of(chain, 1 if even else np.inf)
    if cells is not None and chain.exact(cells.lumped) is None:
        cells = cells_of(chain, np.inf)  # A user's proposal may tell the bits apart.
    exact = None if cells is None else chain.exact(cells.lumped)
    if cells is not None and exact is not None:
        times, distances = _distances(subject, cells, exact, start, task["T"])
        curve = thinned(t=times, distance=distances) | {"method": "exact"}
        return Output({"sampler_distances": curve | {"lower": np.nan, "upper": np.nan}})
    if not chain.couples:
        raise OutOfReach("There is no exact chain to step, and this sampler cannot be coupled.")
    pairs = PAIRS if chain.threaded else PAIRS // 4
    found = coupling_bound(chain, pairs, task.seed, start, limit=min(task["T"], COUPLED_STEPS))
    if found.unmet:
        raise OutOfReach(f"{found.reason} The limit is T, up to {COUPLED_STEPS:,}.")
    bound = thinned(t=found.times, distance=found.bound, lower=found.lower, upper=found.upper)
    return Output({"sampler_distances": bound | {"method": "coupling"}})


def _distances(
    subject: Subject, cells: Cells, exact: Chain, start: Any, T: int
) -> tuple[np.ndarray, np.ndarray]:
    """To T, or to rounding error, or as far as a chain too large to square can be stepped."""
    steps = T if exact.n <= DENSE_LIMIT else horizon(exact, T)
    curve = measures.exact_distances(subject.chain, cells, steps, start)
    return curve.times, curve.distances


def phase_transition(task: Task) -> Output:
    """Whether R-hat passes the run, and whether the chain had really mixed by its end."""
    subject = subject_of(task)
    if (cells := cells_of(subject.chain, lump_from=1)) is None:
        raise OutOfReach(UNLISTED)
    run = stream_of(subject, task)
    name, places = next(iter(_statistics(subject, cells).items()))
    seen = measures.histogram_fit(run, cells, places)
    row = work_of(run) | {"statistic": name} | seen
    row["evaluations_per_draw"] = run.evaluations / seen["ess"]
    row |= _mixing(subject, cells, task)
    # With no exact chain, the draws' own histogram has to tell.
    distance = row["error"] if np.isnan(row["distance"]) else row["distance"]
    passes, unmixed = bool(seen["rhat"] < RHAT_LIMIT), bool(distance > task["eps"])
    return Output({"phase_transition": row | {"rhat_passes": passes, "missed": passes and unmixed}})


def _mixing(subject: Subject, cells: Cells, task: Task) -> dict[str, Any]:
    exact = subject.chain.exact(cells.lumped)
    row = _gap(cells, exact) | dict.fromkeys(["t_mix_lower", "t_mix_upper", "distance"], np.nan)
    if exact is None or disconnection(exact):
        return row
    budget = MIXING_BUDGET if task["budget"] is None and exact.n > 2_000 else task["budget"]
    found = mixing_row(mixing_time(exact, task["eps"], budget))
    row |= {name: found[name] for name in ("t_mix_lower", "t_mix_upper")}
    row["failure_probability"] += found["failure_probability"]
    row["note"] = f"{found['note']} {row['note']}".strip()
    end = task["burn_in"] + task["T"]
    times, distances = _distances(subject, cells, exact, subject.start(task["starts"]), end)
    # A distance never grows, so one that is small early is small at the end.
    if times[-1] == end or distances[-1] <= task["eps"]:
        row["distance"] = distances[-1]
    return row
