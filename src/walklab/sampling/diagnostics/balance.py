"""Whether a user's proposal has the right Hastings correction.

That does not depend on f, and a constant f hides nothing by slowness. From uniform starts, each
quantity of a state must then be as likely to have risen as fallen.
"""

from collections.abc import Callable

import numpy as np

from walklab.chains.chain import Chain
from walklab.sampling.auditing.quantities import Marks
from walklab.sampling.diagnostics.fit import balance_p
from walklab.sampling.sample import sample
from walklab.sampling.samplers.sampler import as_sampler
from walklab.sampling.spaces import Sites

WATCHED = 256  # marks or nodes


def proposal_balance(
    chain: Chain, count: int, steps: int, seed: int, *more: Callable[[np.ndarray], np.ndarray]
) -> float | None:
    """A p-value from up to `count` chains, if there is a test. It watches `more` functions too."""
    if (level := as_sampler(chain).replica.levelled()) is None:
        return None
    rng, space = np.random.default_rng(seed), level.space
    if space is None:
        starts = rng.integers(level.n, size=count)
    else:
        starts = rng.integers(space.sizes, size=(count, space.k), dtype=space.dtype)
    if not len(starts := starts[[level.allows(start) for start in starts]]):
        return None
    ends = sample(level, steps, len(starts), seed, steps, starts).states[:, 0]
    before, after = (
        np.vstack([site_rows(space, states), *(h(states).reshape(len(states), -1).T for h in more)])
        for states in (starts, ends)
    )
    return balance_p(before, after)


def site_rows(space: Sites | None, states: np.ndarray) -> np.ndarray:
    """A row for the total and for some sites, or for a node's number."""
    if space is None:
        return states[None]
    marked = Marks(space).of(states)
    return np.vstack([states.sum(axis=1), marked[:: -(-len(marked) // WATCHED)]], dtype=np.float64)
