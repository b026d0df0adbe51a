"""From evidence to a verdict, and the sentences that give its grounds.

Each ground argues for one verdict, and the gravest wins. With none, the draws are consistent.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from walklab.sampling.auditing.checks import Checks
from walklab.sampling.auditing.evidence import MOST_GROUPS, Evidence
from walklab.sampling.auditing.traps import clearest_first
from walklab.sampling.diagnostics.diagnose import Diagnostics
from walklab.sampling.diagnostics.fit import CONFIDENCE
from walklab.sampling.targets.target import named

WRONG, NOT_MIXED, CANNOT_TELL, CONSISTENT = "wrong", "not mixed", "cannot tell", "consistent"
GRAVEST_FIRST = WRONG, NOT_MIXED, CANNOT_TELL
DISAGREEING_RHAT = 1.1
STARVED = 0.5  # of its probability: an event drawn less often than this is being missed
FAIR_CHANCE = 0.02
NAMED_AT_MOST = 8
SETTLED = (
    "So the chains have settled on another law. Either their step does not keep the target, or it "
    "conserves something that the audit did not find; `audit_kernel` tells which."
)


@dataclass(frozen=True)
class Ground:
    """`chains` are the labels of the chains that it names, and `state` is its witness."""

    verdict: str
    text: str
    chains: tuple[str, ...] = ()
    state: np.ndarray | None = None


def of_support(states: np.ndarray, outside: np.ndarray, names: Sequence[str]) -> Iterator[Ground]:
    """A right sampler may start where f = 0, but once out it never returns."""
    returns = outside[:, 1:] & ~outside[:, :-1]
    if returns.any():
        chain, before = divmod(int(returns.argmax()), returns.shape[1])
        state = states[chain, before + 1]
        text = (
            f"Draw {before + 1:,} of chain {names[chain]} is the state {named(state)}, where "
            f"f = 0, and the draw before it has f > 0. In all, {outside.sum():,} of "
            f"{outside.size:,} draws have f = 0."
        )
        yield Ground(WRONG, text, (names[chain],), state)
    elif (late := np.flatnonzero(outside[:, outside.shape[1] // 4])).size:
        chain, labels = int(late[0]), tuple(names[c] for c in late.tolist())
        last = int(outside[chain].sum()) - 1
        text = (
            f"{listing('Chain', labels)} began where f = 0 and had not left after a quarter of the "
            f"run: draw {last:,} of chain {names[chain]} is {named(states[chain, last])}. "
            "Either the sampler ignores a constraint, or it needs a start with f > 0."
        )
        yield Ground(NOT_MIXED, text, labels, states[chain, last])


def of_stuck(
    states: np.ndarray, stuck: dict[int, tuple[int, int]], names: Sequence[str]
) -> Iterator[Ground]:
    if stuck:
        chain, (first, last) = next(iter(stuck.items()))
        labels = tuple(names[c] for c in stuck)
        text = (
            f"{listing('Chain', labels)} got stuck: chain {names[chain]} stayed at "
            f"{named(states[chain, first])} from draw {first:,} to draw {last:,}."
        )
        yield Ground(NOT_MIXED, text, labels)


def of_copies(copies: dict[int, int], names: Sequence[str]) -> Iterator[Ground]:
    if copies:
        labels = tuple(names[c] for c in sorted({*copies, *copies.values()}))
        copy, original = next(iter(copies.items()))
        text = (
            f"{listing('Chain', labels)} are not independent: chain {names[copy]} is a copy of "
            f"chain {names[original]}, draw for draw, over at least its last quarter. Give each "
            "chain its own seed."
        )
        yield Ground(CANNOT_TELL, text, labels)


def of_convictions(found: Evidence) -> list[Ground]:
    return [Ground(WRONG, _failure(*conviction)) for conviction in found.convictions]


def of_pace(found: Evidence, states: np.ndarray, doubts: list[Ground]) -> Iterator[Ground]:
    """Places that the target favours and the chains keep out of."""
    pace, noun = found.pace, found.marks.noun
    if pace and not pace.kept and (frozen := _frozen(found, states)):
        text = (
            f"{listing(noun.title(), frozen)} never changed within a chain, though f gives "
            f"another value a fair chance. Is every {noun} proposed?"
        )
        yield Ground(NOT_MIXED, text)
    for checks, j in clearest_first([(c, c.failed & _starved(c)) for c in found.checks])[:1]:
        yield Ground(NOT_MIXED, f"The chains miss part of the target. {_failure(checks, j)}")
    if pace and not pace.kept and (doubts or not found.exact):
        text = (
            f"The chains are slow to change {pace.quantity}. Even a right sampler can be trapped "
            "like that; `audit_kernel` tells whether yours keeps the target."
        )
        yield Ground(NOT_MIXED, text)


def of_disagreement(
    found: Evidence,
    usual: Diagnostics | None,
    watched: list[str],
    traces: np.ndarray,
    names: Sequence[str],
) -> Iterator[Ground]:
    """Chains, or stretches of them, that differ. `names` are those of the chains checked."""
    if usual and (usual.max_rhat > DISAGREEING_RHAT or usual.never_moved.any()):
        j = int(np.where(usual.never_moved, np.inf, usual.rhat).argmax())
        halves = np.array_split(traces[:, :, j], 2, axis=1)
        means = np.column_stack([half.mean(axis=1) for half in halves])
        low, high = (names[int(at) // 2] for at in (means.argmin(), means.argmax()))
        rhat = "undefined" if usual.never_moved[j] else f"{usual.rhat[j]:.3g}"
        text = (
            f"Split R-hat is {rhat} for {watched[j]}: its mean over half a chain runs from "
            f"{means.min():.4g} (chain {low}) to {means.max():.4g} (chain {high})."
        )
        yield Ground(NOT_MIXED, text, tuple(dict.fromkeys((low, high))))
    elif unsettled := [checks for checks in found.checks if checks.means.unsettled.any()]:
        checks = unsettled[0]
        j = checks.worst(checks.means.unsettled)
        about = f"{'how often ' * checks.events}{checks.family.describe(j)}"
        text = f"Parts of the run disagree, beyond chance, about {about}"
        if 2 < len(names) <= MOST_GROUPS:
            odd = names[checks.means.odd_group[j]]
            yield Ground(NOT_MIXED, f"{text}; chain {odd} is furthest from the rest.", (odd,))
        else:
            yield Ground(NOT_MIXED, f"{text}.")


def of_doubts(found: Evidence, tolerance: float) -> list[Ground]:
    """Why draws that show no fault for certain may still not be called consistent."""
    if failures := clearest_first([(checks, checks.failed) for checks in found.checks]):
        doubt = "A right sampler that is slow could do that too; run it for longer."
        return [Ground(CANNOT_TELL, f"{_failure(*failures[0])} {doubt}")]
    if found.error_bound > tolerance:
        text = (
            "No check failed, but the draws checked are too few to rule out an error of "
            f"{found.error_bound:.2g} in a probability. To rule out {tolerance:g} takes about "
            f"{np.ceil(1.5 * (found.error_bound / tolerance) ** 2):,.0f} times as many."
        )
        return [Ground(CANNOT_TELL, text)]
    if not (found.exact or found.one_mode):
        text = (
            f"Every check passed: each {found.marks.noun} follows its law given the rest. But the "
            "exact law is out of reach, and this target may have a mode that the draws lack."
        )
        return [Ground(CANNOT_TELL, text)]
    return []


def agreement(found: Evidence) -> str:
    """What consistent draws rule out."""
    passed = f"All {sum(checks.count for checks in found.checks):,} checks passed."
    bound = f"by more than {found.error_bound:.2g}"
    if found.exact:
        return f"{passed} With {CONFIDENCE:.0%} confidence, no probability checked is off {bound}."
    noun = found.marks.noun
    return (
        f"{passed} With {CONFIDENCE:.0%} confidence, no probability checked changes {bound} when "
        f"the {noun}s are redrawn from f. They interact too weakly to hide another mode."
    )


def listing(noun: str, labels: Sequence[object]) -> str:
    """Such as "Chains a, b and c".

    >>> listing("Bit", range(3)), listing("Bit", [7])
    ('Bits 0, 1 and 2', 'Bit 7')
    """
    words = [str(label) for label in labels[:NAMED_AT_MOST]]
    words += [f"{len(labels) - len(words):,} more"] * (len(labels) > len(words))
    return f"{noun}s {', '.join(words[:-1])} and {words[-1]}" if words[1:] else f"{noun} {words[0]}"


def _starved(checks: Checks) -> np.ndarray:
    seen, due = checks.means.drawn, checks.means.moved
    return checks.events & ((seen < STARVED * due) | (1 - seen < STARVED * (1 - due)))


def _frozen(found: Evidence, states: np.ndarray) -> list[int]:
    changed = (found.drawn.states != found.reference.states).mean(axis=0) > FAIR_CHANCE
    return np.flatnonzero(changed & (states == states[:, :1]).all(axis=(0, 1))).tolist()


def _failure(checks: Checks, j: int) -> str:
    text = checks.statement(j)
    text = text if text.startswith("log f") else text[0].upper() + text[1:]
    return f"{text} ({abs(checks.z[j]):,.1f} standard errors off; the limit is {checks.limit:.1f})."
