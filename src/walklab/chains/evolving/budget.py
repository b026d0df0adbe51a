"""Work is counted, never timed, so that a result that stops early is the same on every run.

One unit is one multiplication in a compiled sparse product.
"""

import math
from dataclasses import dataclass

DEFAULT_BUDGET = 4e11
DENSE_PRICE = 1 / 4  # of a multiplication in a dense product
UNCOMPILED_PRICE = 2  # of a multiplication in a chain's own `forward` or `backward`
CALL_PRICE = 2e5  # of one such call from Python, however small the chain


class OverBudget(Exception):
    """The next piece of work costs more than is left. Nothing was spent on it."""


@dataclass
class Budget:
    limit: float
    spent: float = 0.0

    @property
    def left(self) -> float:
        return self.limit - self.spent

    def spend(self, work: float) -> None:
        if work > self.left:
            raise OverBudget
        self.spent += work

    @property
    def share_used(self) -> float | None:
        return self.spent / self.limit if 0 < self.limit < math.inf else None
