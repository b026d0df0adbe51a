"""What a sampler should find: Σf, the marginals, and independent draws from f/Σf."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from walklab.chains.chain import Chain
from walklab.chains.simulation.runs import spare_memory
from walklab.errors import InputError, OutOfReach, in_interval, whole_number
from walklab.graphs.labels import Labels
from walklab.records import Record
from walklab.sampling.diagnostics.observables import values_on_support
from walklab.sampling.exact.elimination.sums import MOST_ENTRIES
from walklab.sampling.exact.laws import ByState, Law, by_levelling, law_of, raised
from walklab.sampling.metropolis import metropolis
from walklab.sampling.samplers.sampler import as_sampler
from walklab.sampling.targets.target import Target

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class Truth(Record):
    """The law π = f/Σf, exact up to rounding. `log_sum` is ln Σf; the rest is found when asked for.

    `method` says how: "listing" the states, "counting" the ones, or "elimination". An elimination
    has a `width`, the most sites in one of its tables, and takes `memory` bytes for Σf.
    """

    log_sum: float
    method: str
    width: int | None
    memory: int | None
    chain: Chain = field(repr=False)
    _law: Law = field(repr=False)

    @property
    def pi(self) -> np.ndarray:
        """The probability of each state, if the states were listed."""
        if self._law.pi is None:
            raise OutOfReach(
                "The states are too many to list, or their factors conflict too much. Try "
                "`marginals`, or `draw` for exact draws, over which anything can be averaged."
            )
        return self._law.pi

    @property
    def labels(self) -> Labels | None:
        """The names of the states, if they were listed."""
        return None if self._law.pi is None else self.chain.labels

    @property
    def site_laws(self) -> np.ndarray | None:
        """Entry (i, v) is the probability that site i has the value v; None without sites."""
        return self._law.site_laws

    @property
    def marginals(self) -> np.ndarray | None:
        """P(bit i = 1) if every site is a bit, and otherwise `site_laws`."""
        laws, target = self.site_laws, as_sampler(self.chain).target
        return laws[:, 1] if laws is not None and target and target.space.binary else laws

    @property
    def mode(self) -> str:
        """The label of a state where f is largest."""
        state, target = self._law.mode, as_sampler(self.chain).target
        return target.space.label(state) if target else self.chain.label(int(state))

    def draw(self, n: int, seed: int = 0) -> np.ndarray:
        """`n` independent draws from π: a row of values each or, without sites, positions.

        The same `seed` gives the same draws. They are independent of a sampler's with that seed.
        """
        n, target = whole_number("n", n), as_sampler(self.chain).target
        most = spare_memory() // (32 + (4 * target.k if target else 0))
        if n > most:
            raise OutOfReach(f"Memory holds about {most:,} draws; {n:,} were asked for.")
        return self._law.draw(n, np.random.default_rng([whole_number("seed", seed), 0xD8A3]))

    def expectation(self, h: Any, vectorised: bool = False) -> Any:
        """E[h] under π, for h as `estimate` takes it. The states must have been listed."""
        batches = values_on_support(h, self.chain, self.pi, vectorised)
        return sum(np.einsum("i,i...", self.pi[states], values) for states, values in batches)

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each state if they were listed, and otherwise for each value of each site."""
        import pandas as pd

        laws, target = self.site_laws, as_sampler(self.chain).target
        if self._law.pi is not None or laws is None or target is None:
            return pd.DataFrame({"state": np.asarray(self.chain.labels), "pi": self.pi})
        site, value = np.nonzero(np.arange(target.space.largest) < target.sizes[:, None])
        return pd.DataFrame({"site": site, "value": value, "probability": laws[site, value]})

    def _shown(self) -> dict[str, Any]:
        names = ("pi", "mode", "marginals") if self._law.pi is not None else ()
        shown = super()._shown() | {name: getattr(self, name) for name in names}
        return {name: value for name, value in shown.items() if value is not None}


def truth(subject: Target | Chain, power: float = 1.0, most_entries: float | None = None) -> Truth:
    """The exact law of a target, or of the target of a chain.

    Up to 2^24 states are listed. Past that, f must depend only on the number of ones, or be a
    product of small factors. Those are summed by variable elimination (Dechter, 1999), in an order
    that is searched for; its width and memory are announced before the sums begin.

    With `power`, the law is that of f to this power, where f = 0 stays 0. `most_entries` limits the
    table entries that are computed, about a nanosecond each; by default it is 10^11. What needs
    more, or does not fit in memory, raises `OutOfReach` at once.

    >>> from walklab.sampling.targets.on_bits import IndependentBits
    >>> truth(IndependentBits(3, p=0.2)).marginals.round(12).tolist()
    [0.2, 0.2, 0.2]
    """
    chain = metropolis(subject.space, subject) if isinstance(subject, Target) else subject
    if not isinstance(chain, Chain):
        raise InputError("`truth` takes a chain or a target; `as_target` makes one of a function.")
    power, sampler = in_interval("power", power, 0, np.inf, "[)"), as_sampler(chain)
    most = (
        MOST_ENTRIES if most_entries is None else in_interval("most_entries", most_entries, 1, 1e18)
    )
    law: Law
    listed = chain is subject and (sampler.target is None or chain.n <= most)
    if (
        listed
        and sampler.target
        and chain.listable
        and (levelled := by_levelling(sampler.target, power))
    ):
        law = levelled
    elif listed and sampler.aim is not None:
        law = ByState(raised(sampler.aim, power), sampler.space)  # The chain keeps its listing.
    elif sampler.target is not None:
        law = law_of(sampler.target, power, most)
    else:
        raise OutOfReach(
            "This chain has no listed target. For its stationary law, use `stationary`."
        )
    return Truth(law.log_sum, law.method, law.width, law.memory, chain, law).about(chain)
