"""Communicating classes, periods and transient states: what follows from the possible moves."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np
import scipy.sparse as sp

from walklab.chains.chain import Chain
from walklab.graphs.components import periods, strong_components
from walklab.graphs.labels import Labels
from walklab.graphs.matrices import entry_rows, with_entries
from walklab.records import Record

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class Structure(Record):
    """`classes` numbers each state's class. `closed` and `periods` have an entry for each class.

    A state that can never return to itself is a class of period 0.
    """

    classes: np.ndarray
    closed: np.ndarray
    periods: np.ndarray
    labels: Labels = field(repr=False)

    @property
    def irreducible(self) -> bool:
        return len(self.closed) == 1

    @property
    def transient(self) -> np.ndarray:
        """A mask of the states that the chain leaves for good."""
        return ~self.closed[self.classes]

    @property
    def period(self) -> int | None:
        """The period of the closed class, or None if there are several."""
        return int(self.periods[self.closed][0]) if self.closed.sum() == 1 else None

    @property
    def obstacle(self) -> str:
        """Why the chain never mixes; empty if it does."""
        if self.period is None:
            first, second = np.flatnonzero(self.closed)[:2]
            a, b = (self.labels[int(np.argmax(self.classes == c))] for c in (first, second))
            return f"it has {self.closed.sum():,} closed classes: {a!r} never reaches {b!r}"
        if self.period > 1:
            return f"it has period {self.period}; the lazy walk does mix"
        return ""

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        columns = {"class": self.classes, "period": self.periods[self.classes]}
        return pd.DataFrame({"state": list(self.labels), **columns, "transient": self.transient})


_known: WeakKeyDictionary[Chain, Structure] = WeakKeyDictionary()


def structure(chain: Chain) -> Structure:
    """The classes of `chain`, from which moves are possible, however unlikely."""
    if chain not in _known:
        arcs = possible_moves(chain)
        classes = strong_components(arcs)
        closed = np.ones(classes.max() + 1, dtype=bool)
        if len(closed) > 1:
            tails = classes[entry_rows(arcs)]
            closed[tails[tails != classes[arcs.indices]]] = False
        count = classes[: chain.n].max() + 1
        period = periods(arcs, classes, hub=chain.n)
        _known[chain] = Structure(classes[: chain.n], closed[:count], period[:count], chain.labels)
    return _known[chain]


def possible_moves(chain: Chain) -> sp.csr_array:
    """A matrix of ones on the possible moves. Jumps pass through an extra node, numbered n."""
    arcs = with_entries(chain.links, np.ones(chain.links.nnz))
    if chain.jumps is None:
        return arcs
    into_hub = sp.csr_array(chain.jumps.chance[:, None] > 0)
    out_of_hub = sp.csr_array(chain.jumps.landing[None, :] > 0)
    return sp.block_array([[arcs, into_hub], [out_of_hub, None]], format="csr")
