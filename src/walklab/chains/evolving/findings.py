"""What is known so far of a mixing time. Each method tightens it, and may stop anywhere.

The two ends never cross. If new evidence contradicts the old, the weaker is dropped, and that is
noted. A start that was seen unmixed is the strongest evidence, and a bound of theory the weakest.
"""

import math
from dataclasses import dataclass, field

WITNESS = "slowest start"


@dataclass
class Findings:
    lower: float = 0
    upper: float = math.inf
    #: The slowest start seen.
    witness: int | None = None
    #: How `lower` and `upper` were obtained.
    lower_method: str = WITNESS
    method: str = "none"
    failure_probability: float = 0.0
    #: The methods whose evidence was contradicted.
    dropped: list[str] = field(default_factory=list)

    @property
    def settled(self) -> bool:
        return self.lower == self.upper

    def unmixed(self, start: int, time: int) -> None:
        """Note that the walk from `start` has not mixed after `time` steps."""
        if time + 1 >= self.lower:
            self.lower, self.witness, self.lower_method = time + 1, int(start), WITNESS
        if self.lower > self.upper:
            self._drop_upper()

    def all_mixed(self, time: float, method: str, failure_probability: float = 0.0) -> None:
        """Note that every start has mixed after `time` steps."""
        if time < self.lower:
            self.dropped.append(method)
        elif time < self.upper:
            self.upper, self.method, self.failure_probability = time, method, failure_probability

    def bracket(
        self, lower: float, upper: float, method: str, failure_probability: float = 0.0
    ) -> None:
        """Take in a bound of theory. If either end is contradicted, neither is believed."""
        if lower > self.upper or upper < self.lower:
            self.dropped.append(method)
            if lower > self.upper and self.failure_probability:  # Either could be the wrong one.
                self._drop_upper()
            return
        if lower > self.lower:
            self.lower, self.lower_method = lower, method
        self.all_mixed(upper, method, failure_probability)

    def adopt(self, other: "Findings") -> None:
        self.dropped += other.dropped
        if other.witness is not None:
            self.unmixed(other.witness, int(other.lower) - 1)
        self.all_mixed(other.upper, other.method, other.failure_probability)

    def _drop_upper(self) -> None:
        self.dropped.append(self.method)
        self.upper, self.method, self.failure_probability = math.inf, "none", 0.0
