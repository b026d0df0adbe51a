"""Samplers beside their exact chains."""

from typing import Any

import numpy as np

from walklab.chains.chain import Chain
from walklab.claims import metropolis as claim
from walklab.claims.fit import error_against_time
from walklab.io.weights import read_node_weights
from walklab.pipeline.compute.inputs import graph_of, walked_graph
from walklab.pipeline.compute.task import Output, Task
from walklab.sampling.metropolis import metropolis
from walklab.sampling.sample import sample
from walklab.sampling.spaces import Hypercube
from walklab.sampling.targets import CurieWeiss, IndependentBits

ON_BITS: dict[str, Any] = {"independent_bits": IndependentBits, "curie_weiss": CurieWeiss}
CHAINS, MOST_BITS = 4, 50_000_000


def metropolis_target(task: Task) -> Output:
    return Output.of(claim.metropolis_target(sampler_of(task), task["T"], task.seed))


def sampling_error(task: Task) -> Output:
    chain = sampler_of(task)
    exact = claim.exact_view(chain)
    draws = sample(chain, min(task["T"], MOST_BITS // getattr(chain, "k", 8)), CHAINS, task.seed)
    errors = error_against_time(exact.positions(draws.states), np.exp(exact.log_pi))
    return Output({"sampling_error": errors})


def sampler_of(task: Task) -> Chain:
    if task["target"] in ON_BITS:
        target = ON_BITS[task["target"]](task["k"], **task.option("target"))
        return metropolis(Hypercube(task["k"]), target, lazy=task["lazy"])
    graph = walked_graph(task)
    weights = graph.degrees if task["target"] == "degree" else np.ones(graph.n)
    if task["target"] == "weights":
        labels = graph_of(task).labels
        weights = read_node_weights(task["target.path"], labels)[labels.positions(graph.labels)]
    with np.errstate(divide="ignore"):
        return metropolis(graph, np.log(weights), lazy=task["lazy"])
