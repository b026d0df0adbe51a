"""What a check finds, and how that becomes a verdict."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

from walklab.claims.catalog import FAILS, FALSE_ALARM_RATE, HOLDS, NOT_APPLICABLE, UNDECIDED


@dataclass(frozen=True)
class Comparison:
    """A measurement against a bound. `met` is None where the check cannot tell, and says why."""

    quantity: str
    measured: float | None = None
    relation: str = ""
    bound: float | None = None
    met: bool | None = None
    doubt: str = ""
    #: A p-value, whose bound depends on how many the study has.
    statistical: bool = False
    #: False where nearness to the bound is an artefact, and says nothing of the claim.
    telling: bool = True

    @property
    def verdict(self) -> str:
        return UNDECIDED if self.met is None else HOLDS if self.met else FAILS

    @property
    def tightness(self) -> float | None:
        """How much of its room the measurement uses: 1 is on the bound."""
        if self.measured is None or self.bound is None or not self.telling:
            return None
        if self.statistical:
            return abs(math.log(max(self.measured, 1e-300)) / math.log(self.bound))
        if self.relation == "exactly":
            return 1 + abs(self.measured - self.bound)
        small, large = (self.measured, self.bound)[:: 1 if self.relation == "at most" else -1]
        return small / large if large > 0 else None

    def at_level(self, level: float) -> "Comparison":
        """With a p-value set against `level`."""
        if not self.statistical or self.measured is None:
            return self
        return replace(self, bound=level, met=self.measured >= level)

    def doubted(self, why: str) -> "Comparison":
        return replace(self, met=None, doubt=why)


def at_most(quantity: str, measured: float, bound: float, error: float = 0.0) -> Comparison:
    return Comparison(
        quantity, float(measured), "at most", float(bound), bool(measured <= bound + error)
    )


def at_least(quantity: str, measured: float, bound: float, error: float = 0.0) -> Comparison:
    return Comparison(
        quantity, float(measured), "at least", float(bound), bool(measured >= bound - error)
    )


def equal(quantity: str, measured: int, expected: int) -> Comparison:
    return Comparison(
        quantity, float(measured), "exactly", float(expected), bool(measured == expected)
    )


def p_value(quantity: str, p: float) -> Comparison:
    return Comparison(f"p-value of {quantity}", float(p), "at least", statistical=True)


def unknown(quantity: str, why: str) -> Comparison:
    return Comparison(quantity, doubt=why)


@dataclass(frozen=True)
class Finding:
    """The comparisons, the main one first, and the hypothesis that is `missing`, if one is."""

    comparisons: list[Comparison]
    missing: str = ""
    #: What was measured on the way, as columns by table.
    tables: dict[str, dict[str, Any]] = field(default_factory=dict)

    def judge(self, level: float = FALSE_ALARM_RATE) -> tuple[str, Comparison, str]:
        """The verdict, the comparison that decides it, and the reason."""
        comparisons = [each.at_level(level) for each in self.comparisons] or [Comparison("")]
        if self.missing:
            return NOT_APPLICABLE, comparisons[0], self.missing
        for comparison in comparisons:
            if comparison.met is False:
                return FAILS, comparison, f"The {comparison.quantity} is not as claimed."
        for comparison in comparisons:
            if comparison.met is None:
                return UNDECIDED, comparison, comparison.doubt
        return HOLDS, comparisons[0], ""

    @property
    def verdict(self) -> str:
        return self.judge()[0]
