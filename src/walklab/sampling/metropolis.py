"""Metropolis–Hastings: a chain whose stationary law is f/Σf, from a space and log f."""

from numbers import Real
from typing import Any

from walklab.errors import InputError
from walklab.graphs.graph import as_graph
from walklab.sampling.oracle import Oracle
from walklab.sampling.samplers.on_cube import CubeSampler
from walklab.sampling.samplers.on_graph import GraphSampler
from walklab.sampling.samplers.on_oracle import OracleSampler
from walklab.sampling.samplers.on_sites import SiteSampler
from walklab.sampling.samplers.proposals import Proposal, ProposalSampler
from walklab.sampling.samplers.rules import INFORMED, METROPOLIS, checked_rule
from walklab.sampling.samplers.sampler import ListedSampler, Sampler
from walklab.sampling.spaces import Hypercube, Sites
from walklab.sampling.targets.on_bits import target_on
from walklab.sampling.targets.target import Target


def metropolis(
    space: Any,
    log_f: Any,
    rule: str = METROPOLIS,
    lazy: float = 0.0,
    proposal: Proposal | None = None,
) -> Sampler:
    """The chain that proposes a neighbour in `space`, and accepts it so as to sample from f.

    On a `Graph`, `log_f` is an array by node or a function of a node's position. On a `Hypercube`
    it is a target, a function of a 0/1 array or an array by state; on an `Oracle`, a function of a
    state. For `Factors` or `Potts`, give the target's own `space`, in which neighbours differ at
    one site. With probability `lazy` a step does nothing. A `proposal` replaces the neighbours.
    The result is a `Chain` that `sample` and `estimate` run. `rule` is one of these (Metropolis et
    al., 1953; Hastings, 1970):

    - "metropolis" is Algorithm 1: propose each neighbour with probability 1/r, where r is the
      largest degree, and accept with probability min(1, f(v)/f(u)).
    - "degree-corrected" proposes a uniform neighbour, and accepts by f(v)·deg(u)/(f(u)·deg(v)).
    - "heat-bath" proposes as Algorithm 1 does, and accepts with probability f(v)/(f(u) + f(v)).
      On sites it is the Gibbs sampler: a random site is drawn anew, given all the others.
    - "informed", on the hypercube, favours the flips that raise f.

    >>> metropolis(Hypercube(1), lambda x: 0.0, lazy=0.25).dense().tolist()
    [[0.25, 0.75], [0.75, 0.25]]
    """
    if checked_rule(rule) == INFORMED and (proposal or not isinstance(space, Hypercube)):
        raise InputError(
            "The informed rule picks a bit to flip: it needs a Hypercube, and no proposal."
        )
    if proposal is not None and (isinstance(space, Oracle) or not isinstance(proposal, Proposal)):
        raise InputError("A proposal is given as Proposal(propose), on a Hypercube or a Graph.")
    if isinstance(space, Target):
        raise InputError("The space comes first: `metropolis(target.space, target)`.")
    if isinstance(space, Real):
        raise InputError(
            f"The space must be a Graph, Hypercube(k), `target.space` or an Oracle; got {space}."
        )
    if isinstance(space, Oracle):
        return OracleSampler(space, log_f, rule, lazy)
    sampler: ListedSampler
    if isinstance(space, Sites):
        sampler = (CubeSampler if space.binary else SiteSampler)(
            target_on(space, log_f), rule, lazy
        )
    else:
        sampler = GraphSampler(as_graph(space), log_f, rule, lazy)
    return sampler if proposal is None else ProposalSampler(sampler, proposal)
