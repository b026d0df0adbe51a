"""An analysis for scripts. What is infinite or undefined is null, and `reasons` says why."""

import json
import math
from typing import Any

from walklab.chains.analysis import Analysis
from walklab.graphs.graph import Graph
from walklab.report.analysis.words import behind_the_cut, cut_size, typical_time

LISTED_NODES = 100


def analysis_json(found: Analysis) -> str:
    subject, graph, classes = found.subject, found.graph, found.structure
    values: dict[str, Any] = {}
    reasons: dict[str, str] = {}

    def put(why_null: str, **named: Any) -> None:
        for name, value in named.items():
            if value is None or value == math.inf:
                value, reasons[name] = None, why_null
            values[name] = value

    is_graph = isinstance(subject, Graph)
    put(
        "the input is a transition matrix",
        kind="graph" if is_graph else "chain",
        nodes=subject.n,
        edges=subject.edge_count if isinstance(subject, Graph) else int(subject.links.nnz),
        directed=subject.directed if isinstance(subject, Graph) else None,
        components=int(subject.components.max()) + 1
        if isinstance(subject, Graph)
        else len(classes.closed),
        analyzed_nodes=found.chain.n,
        analyzed_edges=graph and graph.edge_count,
        trimmed_nodes=found.trimmed_nodes,
        eps=found.eps,
        lazy=found.lazy,
        min_degree=found.min_degree,
    )
    put(
        classes.obstacle,
        closed_classes=int(classes.closed.sum()),
        transient_states=int(classes.transient.sum()),
        period=classes.period,
        reversible=found.reversible,
        mixes=not classes.obstacle,
    )

    ends = found.spectrum
    real = ends is not None and not isinstance(ends.lambda2, complex)
    unreal = "there is one state" if found.chain.n == 1 else "the spectrum is not known to be real"
    unreal = ends.reason if ends and ends.error == math.inf else unreal
    put(
        found.missing.get("spectrum", unreal),
        lambda2=ends.lambda2 if ends and real else None,
        lambda_min=ends and ends.lambda_min,
        slem=ends and ends.slem,
        slem_is_lower_bound=ends and ends.slem_is_lower_bound,
        slem_upper=ends and ends.slem_upper,
        gap=ends and ends.gap,
        absolute_gap=ends and ends.absolute_gap,
    )
    put(
        found.missing.get("spectrum", (ends and ends.reason) or ""),
        spectrum_error=ends and ends.error,
        spectrum_error_is_estimate=ends and ends.error_is_estimate,
        spectrum_failure_probability=ends and ends.failure_probability,
    )

    law = found.stationary
    put(law.proof if law else found.missing["stationary"], stationary_error=law and law.error)

    mixing = found.mixing
    no_time = found.missing["mixing"] if mixing is None else mixing.reason
    put(
        no_time,
        t_mix_lower=mixing and mixing.lower,
        t_mix_upper=mixing and mixing.upper,
        worst_start=mixing and mixing.worst_start,
        t_mix_lower_method=mixing and mixing.lower_method,
        t_mix_method=mixing and mixing.method,
        failure_probability=mixing and mixing.failure_probability,
        work=mixing and mixing.work,
    )
    starts = found.starts
    put(
        found.missing.get("starts", no_time),
        t_mix_median=starts and typical_time(starts.upper),
        starts_timed=0 if starts is None else len(starts.times),
    )
    if (before := found.untrimmed) is not None:
        put(before.reason, untrimmed_t_mix_lower=before.lower, untrimmed_t_mix_upper=before.upper)

    cut = found.bottleneck
    put(
        found.missing.get("bottleneck", ""),
        conductance=cut and cut.conductance,
        bottleneck_mass=cut and cut.mass,
        bottleneck_size=cut and len(cut.nodes),
        bottleneck_edges=cut and cut_size(found),
        bottleneck_nodes=cut and [*map(found.chain.label, behind_the_cut(found, LISTED_NODES))],
    )
    if mixing is not None and mixing.reason:
        reasons["t_mix_upper"] = mixing.reason
    if ends is not None and ends.slem_is_lower_bound:
        reasons["slem"] = reasons["absolute_gap"] = ends.reason
    whole = values | {"reasons": reasons, "notes": list(subject.notes)}
    return json.dumps(whole, indent=2, allow_nan=False)
