"""Eigenvalues, and the two claims about where they lie."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from walklab.pipeline.planning import costs
from walklab.pipeline.stages.graphs import chain_settings, graph, on_chain, on_graph
from walklab.pipeline.stages.stage import Cut, Needs, Spec, Stages, Topic
from walklab.pipeline.stages.task import Output, Task
from walklab.report.study.sections import walks as sections

if TYPE_CHECKING:
    from walklab.claims.finding import Finding
    from walklab.pipeline.config.points import Point

STAGES = Stages()
STORED_EIGENVALUES = 100


def on_spectrum(natural: str, *keys: str) -> Cut:
    """For a stage that needs the gap. `natural` is the chain that it takes by default."""

    def cut(point: Point) -> Needs:
        source = Spec(spectrum, chain_settings(point, natural), (graph.at(point),))
        return point.values(*keys), (source,)

    return cut


@STAGES.measurement(
    "spectrum",
    Topic.SPECTRA,
    on_chain(),
    costs.dense_or_iterative,
    sections.GRAPHS,
    "spectra",
    "eigenvalues",
)
def spectrum(task: Task) -> Output:
    import numpy as np

    from walklab.chains import spectrum as spectra

    chain = task.chain
    found = spectra.spectrum(chain)
    second = complex(math.nan if found.lambda2 is None else found.lambda2)
    row = {
        "nodes": chain.n,
        "lambda2": second.real,
        "lambda2_imag": second.imag,
        "lambda_min": math.nan if found.lambda_min is None else found.lambda_min,
        "slem": found.slem,
        "gap": math.nan if found.gap is None else found.gap,
        "absolute_gap": found.absolute_gap,
        "residual": found.residual,
        "error": found.error,
        "slem_error": found.slem_error,
        "error_is_estimate": found.error_is_estimate,
        "slem_is_lower_bound": found.slem_is_lower_bound,
        "slem_upper": found.slem_upper,
        "failure_probability": found.failure_probability,
        "method": found.method,
        "note": found.reason,
    }
    values, errors = found.eigenvalues, found.eigenvalue_errors
    if not found.complete and found.lambda_min is not None:
        values, errors = np.append(values, found.lambda_min), np.append(errors, found.error)
    outer = np.argsort(-np.abs(values), kind="stable")[:STORED_EIGENVALUES]
    listed = {"real": values[outer].real, "imag": values[outer].imag, "error": errors[outer]}
    return Output({"spectra": row, "eigenvalues": listed})


@STAGES.claim(
    "spectrum-range",
    Topic.SPECTRA,
    on_graph("as_written"),
    costs.dense_or_iterative,
    sections.SPECTRUM_RANGE,
    "graph_eigenvalues",
)
def spectrum_range(task: Task) -> Finding:
    from walklab.claims import spectrum_range as claim

    return claim.spectrum_range(task.graph, as_written=task["as_written"])


@STAGES.claim(
    "positive-gap", Topic.PAGERANK, on_spectrum("pagerank"), costs.one_pass, sections.POSITIVE_GAP
)
def positive_gap(task: Task) -> Finding:
    from walklab.claims import gaps

    return gaps.positive_gap(task.chain, task.gap)
