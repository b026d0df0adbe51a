"""The energies of many currents in one network, by whichever solver does them all sooner."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from walklab.chains.electrical.gradients import iterated_energy
from walklab.chains.electrical.network import Network
from walklab.chains.solvers.elimination import Elimination, TooLarge, Trapped, planned
from walklab.chains.solvers.ordering import Plan
from walklab.chains.solvers.stopped import ALWAYS_ELIMINATE, ELIMINATION, ITERATION
from walklab.native.lanes import WIDTH, empty_blocks
from walklab.native.threads import in_parallel
from walklab.progress import announce

TRIAL_STEPS = 64
MOST_EDGES_READ = 2e10  # by the iteration on one block
BLOCK_ROWS = 1 << 18  # of all the blocks that share one dense product
# Costs, in the time that a block takes to read one edge.
PLANNING, DENSE_PRODUCT = 100, 0.03


@dataclass(frozen=True)
class Energies:
    """`fill(number, block, place)` writes the currents of a block, for node i in row `place[i]`.

    A block starts as zeros. No column is given more than `terms` entries, and they sum to 0 on
    each component.
    """

    network: Network
    blocks: int
    fill: Callable[[int, np.ndarray, np.ndarray], None]
    terms: int
    tol: float

    def found(self) -> tuple[np.ndarray, str]:
        """The rows of `Network.energy` for all blocks, and the name of the solver."""
        network, tried, cost = self.network, [], np.inf
        step = network.conductances.nnz + 4 * network.n
        if network.n > ALWAYS_ELIMINATE:
            first, steps = self._iterated(0, TRIAL_STEPS)
            if (first[2] <= first[1] * (1 + self.tol)).all():
                tried, cost = [first], (self.blocks - 1) * steps * step
        if cost > PLANNING * step and self.plan and self._cost(self.plan) < cost:
            with suppress(Trapped):
                return self._eliminated(self.plan), ELIMINATION
        most = int(np.clip(MOST_EDGES_READ / step, 8 * TRIAL_STEPS, 30_000))
        rest = range(len(tried), self.blocks)
        return np.hstack(tried + in_parallel(lambda i: self._iterated(i, most)[0], rest)), ITERATION

    @cached_property
    def plan(self) -> Plan | None:
        """How to eliminate the network, if that fits."""
        with suppress(TooLarge):
            return planned(self.network.conductances)
        return None

    def _cost(self, plan: Plan) -> float:
        return plan.cost + self.blocks * (2 * plan.entries + DENSE_PRODUCT * WIDTH * plan.core**2)

    def _currents(self, numbers: range, place: np.ndarray) -> np.ndarray:
        blocks = empty_blocks(len(numbers), len(place), WIDTH)
        blocks[:] = 0
        for number, block in zip(numbers, blocks, strict=True):
            self.fill(number, block, place)
        return blocks

    def _iterated(self, number: int, most_steps: int) -> tuple[np.ndarray, int]:
        (currents,) = self._currents(range(number, number + 1), np.arange(self.network.n))
        return iterated_energy(self.network, currents, self.terms, self.tol, most_steps)

    def _eliminated(self, plan: Plan) -> np.ndarray:
        factors = Elimination(self.network.conductances, self.network.leaks, plan)
        ordered, place = self.network.renumbered(factors.order), np.argsort(factors.order)
        together = int(np.clip(min(BLOCK_ROWS // len(place), plan.core // 128), 1, 8))

        def solve_some(first: int) -> np.ndarray:
            announce("Solving for currents", first / self.blocks)
            numbers = range(first, min(first + together, self.blocks))
            currents, potentials = self._currents(numbers, place), self._currents(numbers, place)
            with np.errstate(all="ignore"):
                factors.solve_blocks(potentials)
            pairs = zip(currents, potentials, strict=True)
            return np.hstack([ordered.energy(*pair, self.terms) for pair in pairs])

        return np.hstack(in_parallel(solve_some, range(0, self.blocks, together)))
