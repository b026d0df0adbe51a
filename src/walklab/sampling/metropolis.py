"""Metropolis–Hastings: a chain whose stationary law is f/Σf, from a space and log f."""

from typing import Any

from walklab.errors import InputError
from walklab.graphs.graph import Graph
from walklab.sampling.on_cube import CubeSampler
from walklab.sampling.on_graph import GraphSampler
from walklab.sampling.rules import INFORMED, METROPOLIS, checked_rule
from walklab.sampling.sampler import Sampler
from walklab.sampling.spaces import Hypercube
from walklab.sampling.targets import as_target


def metropolis(space: Any, log_f: Any, rule: str = METROPOLIS, lazy: float = 0.0) -> Sampler:
    """The chain that proposes a neighbour in `space`, and accepts it so as to sample from f.

    On a `Graph`, `log_f` is an array by node or a function of a node's position. On a `Hypercube`
    it is a target or a function of a 0/1 array. With probability `lazy` a step does nothing.

    - "metropolis" is Algorithm 1: propose each neighbour with probability 1/r, where r is the
      largest degree, and accept with probability min(1, f(v)/f(u)).
    - "degree-corrected" proposes a uniform neighbour, and accepts by f(v)·deg(u)/(f(u)·deg(v)).
    - "heat-bath" proposes as Algorithm 1 does, and accepts with probability f(v)/(f(u) + f(v)).
    - "informed", on the hypercube, favours the flips that raise f.

    >>> metropolis(Hypercube(1), lambda x: 0.0, lazy=0.25).dense().tolist()
    [[0.25, 0.75], [0.75, 0.25]]
    """
    if isinstance(space, Hypercube):
        return CubeSampler(as_target(log_f, space.k), rule, lazy)
    if checked_rule(rule) == INFORMED:
        raise InputError("The informed rule flips bits, so it needs a Hypercube.")
    return GraphSampler(space if isinstance(space, Graph) else Graph(space), log_f, rule, lazy)
