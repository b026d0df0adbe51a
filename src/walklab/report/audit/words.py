"""An audit for the terminal and for scripts. In JSON, what could not be found is null."""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from walklab.sampling.audit import Audit
from walklab.sampling.diagnostics.diagnose import ESS_LIMIT, RHAT_LIMIT
from walklab.sampling.diagnostics.fit import CONFIDENCE
from walklab.sampling.targets.target import Target

FURTHER_FINDINGS = 3
SETTINGS = "beta", "field", "p", "fugacity"
FIGURES = "error_bound", "power", "power_margin", "max_rhat", "min_ess"


def paragraphs(found: Audit, reading_notes: Sequence[str] = ()) -> dict[str, str]:
    """By heading, the verdict first."""
    text = {
        "Verdict": found.verdict,
        "Because": found.reason,
        "Also": " ".join(found.findings[1 : 1 + FURTHER_FINDINGS]),
        "Fit": _fit(found),
        "Target": target_words(found.target),
        "Checks": _checks(found),
        "R-hat": _usual(found),
        "Notes": " ".join([*reading_notes, *found.notes]),
    }
    return {heading: words for heading, words in text.items() if words}


def audit_json(found: Audit, reading_notes: Sequence[str] = ()) -> str:
    """The record's fields, the shape of the draws and the table of checks."""
    names: tuple[str, ...] = "verdict", "reason", "findings", "named_chains", "witness"
    names += "false_alarm", "independent"
    values: dict[str, Any] = {name: getattr(found, name) for name in names}
    values["target"] = target_words(found.target)
    values |= zip(("chains", "draws", "k"), found.states.shape, strict=True)
    figures = {name: float(getattr(found, name)) for name in FIGURES}
    values |= {name: value if math.isfinite(value) else None for name, value in figures.items()}
    values |= {"checks": found.table(), "notes": [*reading_notes, *found.notes]}
    return json.dumps(values, indent=2, allow_nan=False)


def target_words(target: Target) -> str:
    """With its settings, since a default that was overlooked would make right draws wrong."""
    settings = {name: getattr(target, name, None) for name in SETTINGS}
    numbers = (f"{n} = {v:g}" for n, v in settings.items() if v is not None and np.ndim(v) == 0)
    return ", ".join([repr(target), *numbers])


def _fit(found: Audit) -> str:
    if math.isnan(found.power):
        return ""
    return (
        f"The draws look like f to the power {found.power:.3f} ± {found.power_margin:.2g} (at "
        f"least {CONFIDENCE:.0%} confidence). A right sampler gives 1."
    )


def _checks(found: Audit) -> str:
    if found.evidence is None:
        return ""
    table, noun = found.table(), found.evidence.marks.noun
    against = (
        f"each {noun}'s law given the rest" + " and against exact draws" * found.evidence.exact
    )
    failed, count = (sum(row[column] for row in table) for column in ("failed", "checks"))
    rate = (
        "Independent draws from the target are called wrong with a chance of at most "
        f"{found.false_alarm:g}."
        if found.independent
        else f"The limits aim at a false-alarm rate of {found.false_alarm:g}. For chains that is "
        "no guarantee; the audit of independent draws gives one."
    )
    return f"{failed:,} of {count:,} failed, against {against}. {rate}"


def _usual(found: Audit) -> str:
    if not (usual := found.usual) or not found.evidence:
        return ""
    marks = found.evidence.marks
    return (
        f"{usual.summary}, for log f, {marks.total} and the slowest {marks.noun}s. The usual rule "
        f"(R-hat below {RHAT_LIMIT}, ESS at least {ESS_LIMIT}) would "
        f"{'pass' if usual.passes else 'not pass'} these."
    )
