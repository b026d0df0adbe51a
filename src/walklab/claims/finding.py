"""What a check finds, and how that becomes a verdict."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

from walklab.claims.catalog import FAILS, FALSE_ALARM_RATE, HOLDS, NOT_APPLICABLE, UNDECIDED
from walklab.sampling.diagnostics.fit import CONFIDENCE

#: The error in a probability that a statistical check must rule out, for a claim to hold.
TOLERANCE = 0.05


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
    #: For a p-value, the most by which a probability can be off although the test was passed.
    error_bound: float | None = None
    #: The chance that the eigenvalues or the mixing time behind it lie outside their bounds.
    failure_probability: float = 0.0
    #: What is still not ruled out when it is met.
    caveat: str = ""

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
        judged = replace(self, bound=level, met=self.measured >= level)
        return replace(judged, met=None) if judged.met and self.doubt else judged

    def breach(self) -> str:
        """In words, for a comparison that is not met."""
        if self.statistical:
            return f"The {self.quantity} is {self.measured:.2g}, too small to be chance."
        return (
            f"The {self.quantity} is {self.measured:.10g}, but the claim says {self.relation} "
            f"{self.bound:.10g}."
        )

    def doubted(self, why: str) -> "Comparison":
        """Undecided, though a p-value can still fail."""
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


def p_value(quantity: str, p: float, error: float | None = None, why: str = "") -> Comparison:
    """A test that rules out an `error` in a probability, or only adds to one that does.

    If the error is too large, passing decides nothing, and `why` may say what held the test back.
    """
    found = Comparison(f"p-value of {quantity}", float(p), "at least", statistical=True)
    if error is None:
        return found
    doubt = (
        f"No test failed, but the runs cannot rule out an error of {min(error, 1):.2g} in a "
        f"probability; to hold, the claim needs {TOLERANCE:g}. {why}"
    )
    return replace(found, error_bound=min(error, 1.0), doubt=doubt.strip() * (error > TOLERANCE))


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
                return FAILS, comparison, comparison.breach()
        for comparison in comparisons:
            if comparison.met is None:
                return UNDECIDED, comparison, comparison.doubt
        return HOLDS, comparisons[0], self._assurance()

    def _assurance(self) -> str:
        """What is left open by a claim that holds."""
        errors = [each.error_bound for each in self.comparisons if each.error_bound is not None]
        chance = max(each.failure_probability for each in self.comparisons)
        sampled = (
            f"With {CONFIDENCE:.0%} confidence, no probability that was checked by sampling is off "
            f"by more than {max(errors, default=0):.2g}."
        )
        bounded = (
            f"Random vectors bound the figures compared, but for a chance of {chance:.0e}. The "
            "allowance for rounding is an estimate."
        )
        caveats = [each.caveat for each in self.comparisons if each.caveat]
        return " ".join([sampled] * bool(errors) + [bounded] * (chance > 0) + caveats)

    @property
    def verdict(self) -> str:
        return self.judge()[0]
