"""Judging anyone's draws against a target, knowing nothing of the sampler that made them."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from walklab.errors import InputError, in_interval, whole_number
from walklab.records import Record
from walklab.sampling.auditing import chains as whole
from walklab.sampling.auditing import evidence, intake
from walklab.sampling.auditing import verdict as words
from walklab.sampling.auditing.checks import CELLS
from walklab.sampling.auditing.evidence import Evidence
from walklab.sampling.auditing.quantities import keys_of
from walklab.sampling.auditing.verdict import CANNOT_TELL, CONSISTENT, NOT_MIXED, WRONG, Ground
from walklab.sampling.diagnostics.diagnose import Diagnostics
from walklab.sampling.exact.truth import Truth
from walklab.sampling.targets.target import Target, named

if TYPE_CHECKING:
    import pandas as pd

FALSE_ALARM = 1e-3
TOLERANCE = 0.1
MOST_ENTRIES = 1e10  # of an elimination's tables, in an audit of chains
TABLE_COLUMNS = "family", "checks", "failed", "z", "limit", "worst"
#: Keeps an audit's random numbers apart from those of a sampler that was given the same seed.
STREAM = 0xA0D17


@dataclass(frozen=True, repr=False, eq=False)
class Audit(Record):
    """`verdict` is "consistent", "wrong", "not mixed" or "cannot tell", and `reason` says why.

    `findings` has every ground for doubt, the gravest first, and `named_chains` the chains that
    they name. `witness` is a drawn state with f = 0. With 99% confidence no checked probability is
    off by more than `error_bound` (with no exact draws to compare, none changes by more under the
    audit's moves), and the draws look like f to the `power` ± `power_margin`.
    `max_rhat` and `min_ess` are for log f, the number of ones and the slowest sites. A figure that
    could not be found is NaN. `false_alarm` is a proven rate only if the draws are `independent`.
    """

    verdict: str
    reason: str
    findings: tuple[str, ...] = field(repr=False)
    named_chains: tuple[str, ...]
    witness: str | None
    error_bound: float
    power: float
    power_margin: float
    max_rhat: float
    min_ess: float
    false_alarm: float
    independent: bool
    notes: tuple[str, ...]
    states: np.ndarray = field(repr=False)
    labels: tuple[str, ...] = field(repr=False)
    target: Target = field(repr=False)
    evidence: Evidence | None = field(repr=False)
    usual: Diagnostics | None = field(repr=False)

    def table(self) -> list[dict[str, Any]]:
        """For each family of checks: how many failed, and the worst, in standard errors `z`."""
        rows = []
        for checks in self.evidence.checks if self.evidence else ():
            j = checks.worst()
            counts = checks.count, int(checks.failed.sum())
            row = checks.name, *counts, float(checks.z[j]), checks.limit, checks.statement(j)
            rows.append(dict(zip(TABLE_COLUMNS, row, strict=True)))
        return rows

    def to_pandas(self) -> "pd.DataFrame":
        """The rows of `table`."""
        import pandas as pd

        return pd.DataFrame(self.table(), columns=list(TABLE_COLUMNS))


def audit(
    draws: Any,
    target: Any,
    false_alarm: float = FALSE_ALARM,
    tolerance: float = TOLERANCE,
    independent: bool = False,
    seed: int = 0,
) -> Audit:
    """Say whether `draws` come from `target`: consistent, wrong, not mixed or cannot tell.

    Each draw is paired with a partner, by a reversible move that keeps the target, and many
    functions must have the same mean over the draws as over their partners.

    - `draws` is an array of shape (chains, draws, k) or (draws, k), or what `sample` or
      `read_draws` returns, or dimod's SampleSet. Bits may be given as spins.
    - `target` is a target, a sampler that has one, or on bits a function or a list of log f.
    - `false_alarm` sets the limits of the checks.
    - `tolerance` is the error in a probability that the draws must rule out to be consistent.
    - `independent` says that no draw depends on another, as with the ends of separate runs. Draws
      from the target are then called wrong with a chance of at most `false_alarm`, which is proven.
      For chains no such proof exists: there "wrong" means that they have settled on another law,
      and that the audit found no trap that explains it.
    - `seed` fixes the audit's own random numbers.

    >>> from walklab.sampling.targets.on_bits import IndependentBits
    >>> draws = np.random.default_rng(0).random((4, 2000, 5)) < 0.3
    >>> audit(draws, IndependentBits(5, p=0.3)).verdict
    'consistent'
    >>> audit(draws, IndependentBits(5, p=0.35), independent=True).verdict
    'wrong'
    """
    hearing = Hearing(false_alarm, tolerance, seed)
    if not isinstance(independent, bool | np.bool_):
        raise InputError(f"independent must be True or False; got {independent!r}.")
    states, labels, target = intake.read(draws, target)
    quick = intake.quickened(target)
    if independent:
        hearing.of_independent(states.reshape(-1, target.k), quick, intake.law_of(quick))
    else:
        hearing.of_chains(states, labels, quick)
    fields = hearing.closed(states, target, labels=labels, independent=bool(independent))
    if hearing.evidence and hearing.evidence.convictions and not (independent or fields["witness"]):
        fields["reason"] += f" {words.SETTLED}"
    if len(states) > states.shape[1] > 1 and not independent:
        swap = "If the array has the draws on its first axis, pass `array.swapaxes(0, 1)`."
        fields["reason"] += f" {hearing.notes[0]} {swap}"
    return Audit(**fields)


class Hearing:
    """An audit's settings and what it has found. The first note says how the draws were read."""

    def __init__(self, false_alarm: float, tolerance: float, seed: int) -> None:
        self.false_alarm = in_interval("false_alarm", false_alarm, 1e-12, 0.1)
        self.tolerance = in_interval("tolerance", tolerance, 0, 0.25, "(]")
        self.rng = np.random.default_rng([whole_number("seed", seed), STREAM])
        self.notes: list[str] = []
        self.grounds: list[Ground] = []
        self.evidence: Evidence | None = None
        self.usual: Diagnostics | None = None

    def of_independent(self, rows: np.ndarray, target: Target, law: Truth | None) -> None:
        self.notes.append(f"The {len(rows):,} draws were taken to be independent of one another.")
        outside = whole.impossible(rows[None], keys_of(rows[None], target.space), target)[0]
        if outside.any():
            state = rows[outside.argmax()]
            text = (
                f"Draw {outside.argmax():,} is the state {named(state)}, where f = 0. In all, "
                f"{outside.sum():,} of {len(rows):,} draws have f = 0."
            )
            self.grounds.append(Ground(WRONG, text, state=state))
            return
        found = evidence.of_independent(rows, target, law, self.false_alarm, self.rng)
        self.evidence = found
        self.grounds += words.of_convictions(found) or words.of_doubts(found, self.tolerance)
        if found.used < len(rows):
            self.notes.append(f"To bound the work, {found.used:,} of them were checked.")

    def of_chains(self, states: np.ndarray, labels: tuple[str, ...], target: Target) -> None:
        self.notes.append(f"The draws were read as (chains, draws, sites) = {states.shape}.")
        keys = keys_of(states, target.space)
        outside, first = whole.impossible(states, keys, target), whole.pilot_length(keys.shape[1])
        stuck, copies = whole.stuck_chains(keys), whole.copied_chains(keys)
        self.grounds += words.of_support(states, outside, labels)
        self.grounds += *words.of_stuck(states, stuck, labels), *words.of_copies(copies, labels)
        fit = ~outside[:, first:].max(axis=1)
        fit[[*stuck, *copies]] = False
        if keys.shape[1] > 1 and (keys[:, first:] == keys[:, -1:]).all():
            since = "" if (keys == keys[:, -1:]).all() else " after their first quarter"
            text = f"The chains never moved{since}. Chain {labels[0]} is at {named(states[0, -1])}."
            self.grounds.append(Ground(NOT_MIXED, text, labels))
            return
        if (count := fit.sum() * (keys.shape[1] - first)) < CELLS:
            text = f"There are {count} draws after the first quarter, and the checks need {CELLS}."
            self.grounds += [] if self.grounds else [Ground(CANNOT_TELL, text)]
            return

        if not fit.all():
            states, keys = states[fit], keys[fit]
            self.notes.append(f"The checks use {fit.sum():,} of the {len(fit):,} chains.")
        law, judged = intake.law_of(target, MOST_ENTRIES), states[:, first:]
        found = evidence.of_chains(states, keys, target, law, self.false_alarm, self.rng)
        usual = whole.usual_diagnostics(judged, target, evidence.affordable_draws(target))
        self.evidence, self.usual = found, usual[0]
        names = [label for label, kept in zip(labels, fit, strict=True) if kept]
        doubts = words.of_doubts(found, self.tolerance)
        slow = *words.of_pace(found, judged, doubts), *words.of_disagreement(found, *usual, names)
        self.grounds += words.of_convictions(found) or slow or doubts

        self.notes.append(f"The first {first:,} draws of each chain were set aside as burn-in.")
        if found.used < count:
            self.notes.append(f"To bound the work, {found.used:,} of the others were checked.")
        if outside.any() and not (outside[:, 1:] > outside[:, :-1]).any():
            self.notes.append(
                f"{outside.sum():,} draws at the start of a chain have f = 0: drop them."
            )
        if not np.isnan(found.power[0]) and whole.never_stays(states):
            self.notes.append(
                f"Every step changes exactly one {found.marks.noun}. If proposals can be refused, "
                "each refusal must be recorded as a repeat of the last draw."
            )

    def closed(self, states: np.ndarray, target: Target, **settings: Any) -> dict[str, Any]:
        """The fields of an `Audit`."""
        grounds = sorted(self.grounds, key=lambda each: words.GRAVEST_FIRST.index(each.verdict))
        found, usual = self.evidence, self.usual
        witnesses = (target.space.label(each.state) for each in grounds if each.state is not None)
        return settings | {
            "verdict": grounds[0].verdict if grounds else CONSISTENT,
            "reason": grounds[0].text if grounds or not found else words.agreement(found),
            "findings": tuple(each.text for each in grounds),
            "named_chains": tuple(dict.fromkeys(name for each in grounds for name in each.chains)),
            "witness": next(witnesses, None),
            "error_bound": found.error_bound if found else np.nan,
            "power": found.power[0] if found else np.nan,
            "power_margin": found.power[1] if found else np.nan,
            "max_rhat": usual.max_rhat if usual else np.nan,
            "min_ess": usual.min_ess if usual else np.nan,
            "false_alarm": self.false_alarm,
            "notes": tuple(self.notes),
            "states": states,
            "target": target,
            "evidence": found,
            "usual": usual,
        }
