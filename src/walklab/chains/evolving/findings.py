"""What is known so far of a mixing time. Each method tightens it, and may stop anywhere."""

import math
from dataclasses import dataclass
from fractions import Fraction


@dataclass
class Findings:
    lower: float = 0
    upper: float = math.inf
    #: The slowest start seen. It is still unmixed after `lower` − 1 steps unless a bound gave that.
    witness: int | None = None
    #: How `upper` was obtained.
    method: str = "none"
    failure_probability: float = 0.0

    @property
    def settled(self) -> bool:
        return self.lower >= self.upper

    def unmixed(self, start: int, time: int) -> None:
        """Note that the walk from `start` has not mixed after `time` steps."""
        if time + 1 >= self.lower:
            self.lower, self.witness = time + 1, int(start)

    def all_mixed(self, time: float, method: str, failure_probability: float = 0.0) -> None:
        """Note that every start has mixed after `time` steps."""
        if time < self.upper:
            self.upper, self.method, self.failure_probability = time, method, failure_probability

    def adopt(self, other: "Findings") -> None:
        if other.witness is not None:
            self.unmixed(other.witness, int(other.lower) - 1)
        self.all_mixed(other.upper, other.method, other.failure_probability)

    def blur(self, eps: float, error: float, drift: float = 0.0) -> bool:
        """Widen by the steps that an error of `error` + t·`drift` in the distance could hide.

        By its mixing time t a distance falls by about ln(1/2ε)/t of itself in a step. Returns
        whether an answer that was settled no longer is.
        """

        def hidden(time: float) -> int:
            if time == math.inf:
                return 0
            share = (error + time * Fraction(drift)) / eps / -math.log(2 * eps)
            return int(time * Fraction(min(share, 0.5)))

        was_settled = self.settled
        self.lower, self.upper = self.lower - hidden(self.lower), self.upper + hidden(self.upper)
        return was_settled and not self.settled
