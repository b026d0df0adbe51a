"""Samplers beside the truth: the error as T grows, and the marginals."""

from typing import Any

import numpy as np

from walklab.errors import OutOfReach
from walklab.pipeline.stages.efficiency import stream_of, work_of
from walklab.pipeline.stages.samplers import subject_of
from walklab.pipeline.stages.task import Output, Task
from walklab.sampling.diagnostics.efficiency import histogram_errors
from walklab.sampling.diagnostics.estimate import estimate
from walklab.sampling.exact.cells import UNLISTED, Cells, cells_of
from walklab.sampling.exact.truth import truth
from walklab.sampling.spaces import Sites
from walklab.sampling.targets.target import Target

LISTED_STATES = 10
MOST_ENTRIES = 1e10  # of an elimination: some ten seconds


def sampling_error(task: Task) -> Output:
    """The mean distance of a chain's histogram from f/Σf, beside that of independent draws."""
    subject = subject_of(task)
    if (cells := cells_of(subject.chain)) is None:
        raise OutOfReach(UNLISTED)
    curve = histogram_errors(run := stream_of(subject, task), cells)
    about = {"binned_by": cells.kind, "histograms": curve.pop("histograms")}
    last = {name: column[-1] for name, column in curve.items()}
    return Output({"sampling_error": curve | about, "sampling": last | about | work_of(run)})


def marginals(task: Task) -> Output:
    """The chance of each value at each site, sampled and, where it can be summed, exact."""
    subject = subject_of(task)
    chain, target = subject.chain, subject.target
    if target is None:
        return Output()
    space = target.space
    bits = None if chain.space else subject.bits(np.arange(chain.n))
    run = task["chains"], task.seed, task["thin"], subject.start(task["starts"]), task["burn_in"]
    found, cells = estimate(chain, task["T"], bits, *run), cells_of(chain)
    names = (
        [f"x{bit}" for bit in range(target.k)]
        if target.site_names is None
        else list(target.site_names)
    )
    # A bit needs only the chance that it is 1.
    possible = (
        np.ones(target.k, bool) if space.binary else np.arange(space.largest) < space.sizes[:, None]
    )
    sites, *values = where = np.nonzero(possible)
    columns = (
        {"bit": sites}
        | ({"value": values[0]} if values else {})
        | {
            "name": [names[site] for site in sites],
            "exact": np.broadcast_to(_exact_marginals(target, cells), possible.shape)[where],
            "sampled": found.mean[where],
            "standard_error": found.standard_error[where],
            "note": found.reason,
        }
    )
    if cells is None or target.site_names is None:
        return Output({"marginals": columns})
    return Output({"marginals": columns, "likeliest_states": _likeliest(space, cells, names)})


def _exact_marginals(target: Target, cells: Cells | None) -> Any:
    if cells is not None and cells.lumped:
        return float(cells.pi @ np.linspace(0, 1, len(cells.pi)))
    try:
        return truth(target, most_entries=MOST_ENTRIES).marginals
    except OutOfReach:
        return np.nan


def _likeliest(space: Sites, cells: Cells, names: list[str]) -> dict[str, Any]:
    states = np.argsort(-cells.pi, kind="stable")[:LISTED_STATES]
    states = states[cells.pi[states] > 0]
    shown = [
        ", ".join(np.compress(state, names)) if space.binary else space.label(state)
        for state in space.at(states)
    ]
    return {
        "rank": np.arange(1, len(states) + 1),
        "ones": [text or "(none)" for text in shown],
        "probability": cells.pi[states],
        "log_f": cells.log_f[states],
    }
