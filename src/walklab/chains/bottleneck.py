"""The cut that holds a chain back.

A set S has conductance Φ = flow(S→Sᶜ)/min(π(S), π(Sᶜ)), and t_mix(ε) ≥ (½ − ε)/Φ. States are
ordered by the second right eigenvector, and the best of the n − 1 cuts along that order is taken;
for a reversible chain it has gap/2 ≤ Φ ≤ √(2·gap). Any other chain is first averaged with its time
reversal, which changes the flow across no cut.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import breadth_first_order

from walklab.chains.cache import remembered
from walklab.chains.chain import Chain, random_walk
from walklab.chains.eigen.eigenpairs import ends, is_small, second_vector
from walklab.chains.eigen.sweep import best_cut
from walklab.chains.eigen.tiny_gap import TINY_GAP, tiny_gap
from walklab.chains.reversibility import balancing_law
from walklab.chains.seeds import FAILURE
from walklab.chains.stationary import stationary
from walklab.chains.structure import structure
from walklab.errors import InputError, OutOfReach, in_interval
from walklab.graphs.graph import Graph
from walklab.graphs.labels import Labels
from walklab.records import Record

if TYPE_CHECKING:
    import pandas as pd

LIGHTEST = 1e-290


@dataclass(frozen=True, repr=False, eq=False)
class Bottleneck(Record):
    """A cut of the states in two, and its `conductance` Φ.

    `side` masks the lighter side, `nodes` names its states, and `mass` is its π. `t_mix_lower` is
    the bound that the cut puts on the mixing time at ε = 1/4. `log_conductance` reaches below the
    smallest float. All these hold whichever way the cut was found, which `method` says.

    A reversible chain's cut has Φ ≤ √(2·gap) too, but for a chance of `failure_probability` that
    the second eigenvector was missed. That is 1 if nothing of the kind was shown.
    """

    conductance: float
    mass: float
    nodes: Labels
    t_mix_lower: float
    method: str
    failure_probability: float
    log_conductance: float = field(repr=False)
    side: np.ndarray = field(repr=False)
    labels: Labels = field(repr=False)
    links: sp.csr_array | None = field(repr=False)

    def lower_bound(self, eps: float) -> float:
        """The bound on the mixing time at `eps`."""
        return self.t_mix_lower * 4 * (0.5 - in_interval("eps", eps, 0, 0.5, "()"))

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame({"state": list(self.labels), "side": self.side})


@remembered
def bottleneck(chain: Chain) -> Bottleneck:
    """The narrowest cut of `chain` among those along its second eigenvector.

    This is the sweep of Cheeger's inequality (Jerrum and Sinclair, 1989). Transient states carry no
    flow, and are never on the `side`.

    Of several closed classes the smallest is the side, with conductance 0; its mass is then under
    the law that gives each class an equal share.

    >>> cut = bottleneck(Chain([[0.75, 0.25], [0.125, 0.875]]))
    >>> cut.nodes, round(cut.conductance, 12)
    (['0'], 0.25)
    """
    found = structure(chain)
    closed = np.flatnonzero(found.closed)
    if len(closed) > 1:
        side = found.classes == closed[np.argmin(np.bincount(found.classes)[closed])]
        return _cut(chain, side, 1 / len(closed), -math.inf, math.inf, "closed class", 0.0)
    states = np.flatnonzero(~found.transient)
    if len(states) == 1:
        raise InputError("The chain settles on a single state, so there is no cut to find.")
    return _swept(chain, chain.block(states), states)


def _swept(whole: Chain, chain: Chain, states: np.ndarray) -> Bottleneck:
    """The cut of `chain`, which is the closed class `states` of `whole`."""
    log_pi, reversible, method = balancing_law(chain), chain, "sweep of the second eigenvector"
    error, least = 1e-9, -math.inf
    if log_pi is None:
        law = stationary(chain)
        if not (error := law.error) < 1e-3:
            raise OutOfReach("The stationary law is unproven, so the flow across a cut is too.")
        # Raising the lightest states overstates flows, and leaves the mass of a heavier side alone.
        log_pi, least = np.maximum(law.log_pi, math.log(LIGHTEST)), math.log(1e20 * LIGHTEST)
        reversible = _averaged_with_reversal(chain, np.exp(log_pi))
        method += " of the chain averaged with its reversal"
    cuts = (best_cut(chain, log_pi, order, least) for order in _orders(reversible, log_pi))
    lighter, log_mass, log_conductance = min(cuts, key=lambda cut: cut[2])
    if log_conductance == math.inf:
        raise OutOfReach("All but one state are too rare for the flow across a cut to be measured.")
    side = np.zeros(whole.n, dtype=bool)
    side[states[lighter]] = True
    # The bound allows for the error of Φ, and stays finite where Φ underflows.
    steps = (1 - 1e-10) / (4 * max(math.exp(log_conductance), LIGHTEST) * (1 + error) ** 2)
    # Cheeger's inequality needs the true second eigenvector; the bound on the time needs nothing.
    failure, second = FAILURE * (not is_small(reversible)), ends(reversible, True).top
    gap = _least_gap(reversible)
    shown = gap > 0 and 2 * log_conductance <= math.log(2 * gap)
    if not (second.settled and chain.held and shown):
        failure, method = 1.0, f"{method}, done only roughly"
    return _cut(whole, side, math.exp(log_mass), log_conductance, steps, method, failure)


def _least_gap(chain: Chain) -> float:
    """Where this is lost in rounding, the vector found may mix λ₂'s with those of wider cuts."""
    found = ends(chain, True)
    if 1 - found.top.value < TINY_GAP and (refined := tiny_gap(chain)):
        return refined.value - refined.error
    return 1 - found.top.value - found.top.margin - found.top.residual - found.rounding


def _cut(
    chain: Chain,
    side: np.ndarray,
    mass: float,
    log_conductance: float,
    steps: float,
    method: str,
    failure: float,
) -> Bottleneck:
    shown = math.exp(log_conductance), mass, chain.labels[side], steps, method, failure
    links = chain.links if chain.held else None
    return Bottleneck(*shown, log_conductance, side, chain.labels, links)


def _orders(chain: Chain, log_pi: np.ndarray) -> Iterator[np.ndarray]:
    """The states by the second right eigenvector, and if rounding blurs that, by distance too."""
    tiny = 1 - ends(chain, True).top.value < TINY_GAP
    if tiny and (refined := tiny_gap(chain)):
        yield np.argsort(refined.function, kind="stable")
        return
    vector = second_vector(chain)
    with np.errstate(divide="ignore"):  # The order of vector/√π, which itself may overflow.
        size = np.log(np.abs(vector)) - log_pi / 2
    yield np.lexsort([np.where(vector < 0, -size, size), vector >= 0])
    if tiny and chain.held:
        farthest = breadth_first_order(chain.links, 0)[0][-1]
        if len(order := breadth_first_order(chain.links, farthest)[0]) == chain.n:
            yield order


def _averaged_with_reversal(chain: Chain, pi: np.ndarray) -> Chain:
    if not chain.held or chain.jumps is not None:
        return _Averaged(chain, pi)
    flows = sp.diags_array(pi) @ chain.links
    flows = (flows + flows.T).tocsr()
    flows.sort_indices()
    return random_walk(Graph.trusted(flows, chain.labels, directed=False))


class _Averaged(Chain):
    """(P + P*)/2 without its matrix, where P* is the time reversal of P."""

    known_reversible = True

    def __init__(self, chain: Chain, pi: np.ndarray) -> None:
        self._chain, self._pi = chain, pi
        self._labels, self.log_weights = chain.labels, np.log(pi)

    def known_classes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """One class. Calling it aperiodic only means that a −1 would be computed, not known."""
        return np.zeros(self.n, dtype=np.int8), np.ones(1, dtype=bool), np.ones(1, dtype=int)

    @property
    def step_cost(self) -> int:
        return 2 * self._chain.step_cost

    def backward(self, functions: np.ndarray) -> np.ndarray:
        pi = self._pi if functions.ndim == 1 else self._pi[:, None]
        return (self._chain.backward(functions) + self._chain.forward(pi * functions) / pi) / 2
