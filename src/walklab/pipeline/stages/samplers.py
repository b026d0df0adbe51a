"""The sampler that a case's settings describe, and where its chains start."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from walklab.errors import InputError, OutOfReach
from walklab.pipeline.config.samplers import SAMPLERS
from walklab.pipeline.config.targets import TARGETS
from walklab.pipeline.stages.problems import log_of
from walklab.pipeline.stages.task import Task
from walklab.sampling.samplers.sampler import Sampler
from walklab.sampling.targets.target import Target

ONE_WAY = "The graph is directed, and Metropolis-Hastings needs a way back for every move."


@dataclass(frozen=True)
class Subject:
    """A sampler under study. Its states are arrays of sites if there is a `target`."""

    chain: Sampler
    target: Target | None = None

    def bits(self, states: np.ndarray) -> np.ndarray:
        """On a proposal graph the draws are the states' numbers."""
        assert self.target is not None
        return states if self.chain.space else self.target.space.at(states)

    def start(self, written: str) -> Any:
        """The setting `starts` as the state that `sample` takes, or None for uniform starts."""
        if written == "uniform":
            return None
        if self.target is None:
            if written not in self.chain.labels:
                raise InputError(f"starts={written} is not among the nodes {self.chain.labels}.")
            assert self.chain.aim is not None
            state, log_f = written, self.chain.aim[self.chain.position(written)]
        else:
            k = self.target.k
            digits = {"zeros": "0" * k, "ones": "1" * k}.get(written, written)
            if len(digits) != k:
                raise InputError(f"starts={written} has {len(digits):,} digits for {k:,} sites.")
            state = self.target.space.label(self.target.space.states(list(map(int, digits))))
            log_f = self.target(state)
        if log_f == -np.inf:
            raise InputError(f"starts={written} is a state with f = 0. Start where f > 0.")
        return state


def subject_of(task: Task) -> Subject:
    sampler, target = SAMPLERS.chosen(task), TARGETS.chosen(task)
    if is_one_way(task):
        raise OutOfReach(ONE_WAY)
    if _on_nodes(task):
        graph = task.walked_graph
        return Subject(sampler.build(graph, log_of(target.weights(task, graph)), task))
    log_f = target.build(task)
    if sampler.needs_bits and not log_f.space.binary:
        raise InputError(
            f"sampler={sampler.name} flips bits, and this target's sites are not bits."
        )
    return Subject(sampler.build(log_f.space, log_f, task), log_f)


def is_one_way(task: Task) -> bool:
    return _on_nodes(task) and task.graph.directed


def _on_nodes(task: Task) -> bool:
    return TARGETS.chosen(task).on_nodes and "graph" in task.inputs
