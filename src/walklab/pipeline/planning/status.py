"""What is already done: whether a study is finished, and why each missing case is missing."""

from collections import Counter, defaultdict
from contextlib import suppress
from typing import Any

from walklab.errors import InputError
from walklab.io.replacing import replacing
from walklab.pipeline.layout import Results
from walklab.pipeline.planning.cases import Key
from walklab.pipeline.planning.fingerprint import digest, file_digest, report_digest
from walklab.pipeline.planning.planner import Plan
from walklab.pipeline.running.store import Store, read_json
from walklab.pipeline.user_code.reads import are_current

CHANGES = {
    "files": "an input file changed",
    "code": "the computing code changed",
    "libraries": "a numeric library changed",
}


def provenance_of(study: str, results: Results) -> dict[str, Any]:
    """What the study's folder says of itself; nothing if it is absent or damaged."""
    with suppress(OSError, ValueError, TypeError):
        return dict(read_json(results.root / study / "provenance.json"))
    return {}


def is_finished(plan: Plan, results: Results) -> bool:
    """Whether the study is there whole, with no broken case, as today's request would write it."""
    provenance, study = provenance_of(plan.study, results), results.root / plan.study
    if provenance.get("request") != request_digest(plan) or provenance["failed"]:
        return False
    if not are_current(provenance["reads"]):  # Another run made it, since this one was planned.
        return False
    files = [(study / name, sha) for name, sha in provenance["files"].items()]
    return all(path.is_file() and file_digest(path) == sha for path, sha in files)


def request_digest(plan: Plan) -> str:
    """What a study's folder depends on besides its cases: the report code, and where inputs are."""
    return digest([report_digest(), plan.config, plan.inputs])


def reasons_by_stage(plan: Plan, results: Results) -> dict[str, Counter[str]]:
    """For each stage, how many cases are "stored", and how many are missing for each reason."""
    stored, failed = (
        Store(results.cases).keys(),
        set(provenance_of(plan.study, results).get("failed", [])),
    )
    same_spec = defaultdict(list)
    for parts in (name.split("-") for name in stored):
        if len(parts) == len(Key._fields):
            same_spec[parts[0]].append(Key(*parts))

    def reason(name: str) -> str:
        if name in stored:
            return "stored"
        if name in failed:
            return "it broke last time"
        key = Key(*name.split("-"))
        changes = [
            [why for part, why in CHANGES.items() if getattr(key, part) != getattr(old, part)]
            for old in same_spec[key.spec]
        ]
        return " and ".join(min(changes, key=lambda each: (len(each), each))) if changes else "new"

    reasons: dict[str, Counter[str]] = defaultdict(Counter)
    for name, case in plan.cases.items():
        reasons[case.stage][reason(name)] += 1
    return reasons


def check_latest(results: Results) -> None:
    if results.latest.exists() and not results.latest.is_symlink():
        raise InputError(f"{results.latest} should be a link, but is a copy. Rename or delete it.")


def point_latest(results: Results, study: str) -> None:
    if not (results.latest.is_symlink() and str(results.latest.readlink()) == study):
        with replacing(results.latest) as link:
            link.symlink_to(study)
