"""Choosing the run that brings a study up to date, and making it ready for Snakemake.

Snakemake reruns a job whose inputs have other names than last time. So a study keeps its run, and
with it its jobs, until something that Snakemake cannot see calls for a new one: a broken case, an
edited file in the study's folder, or a change in the code that writes the report.
"""

import os
import re
import shutil
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import BaseFileLock, FileLock

from walklab.errors import InputError
from walklab.pipeline.layout import Results
from walklab.pipeline.planning.batches import MAX_PIECES, Packing, pack
from walklab.pipeline.planning.fingerprint import file_digest
from walklab.pipeline.planning.planner import Plan
from walklab.pipeline.planning.status import (
    is_finished,
    point_latest,
    provenance_of,
    request_digest,
)
from walklab.pipeline.running.run import FrozenRun, Schedule
from walklab.pipeline.running.store import Store
from walklab.pipeline.user_code.reads import are_current

LONGEST_NAME = 120  # characters of a graph's label that go into its file's name


@dataclass(frozen=True)
class Choice:
    run: FrozenRun
    schedule: Schedule
    is_new: bool
    #: Whether the study's folder is whole and up to date.
    finished: bool

    def without_stored(self) -> "Choice":
        """With only the jobs that a new run would start, for a look that writes no receipts."""
        todo = {name: batch for name, batch in self.schedule.batches.items() if not batch.stored}
        batches = {
            name: replace(batch, needs=[each for each in batch.needs if each in todo])
            for name, batch in todo.items()
        }
        return replace(self, schedule=replace(self.schedule, batches=batches))


def study_lock(results: Results, study: str) -> BaseFileLock:
    """Held by whoever works on the study. The system frees it when that process ends."""
    results.runs.mkdir(parents=True, exist_ok=True)
    return FileLock(results.runs / f"{study}.lock", thread_local=False)


def choose_run(plan: Plan, results: Results, cores: int, pieces: int = 1) -> Choice:
    """The run that made the study, one whose tables await their report, or else a new one."""
    if not isinstance(pieces, int) or not 1 <= pieces <= MAX_PIECES:
        raise InputError(
            f"pieces={pieces} will not do: give a whole number from 1 to {MAX_PIECES}."
        )
    request, finished = request_digest(plan), is_finished(plan, results)

    def choice(run: FrozenRun, packing: Packing, is_new: bool = False) -> Choice:
        batches = pack(
            list(plan.cases.values()), packing.cores, packing.stored(plan.cases), packing.pieces
        )
        graphs = graph_files(plan)
        schedule = Schedule(request, packing, len(plan.cases), batches, graphs, plan.installation)
        return Choice(run, schedule, is_new, finished)

    if finished:
        made = provenance_of(plan.study, results)
        return choice(FrozenRun(results, made["run"]), Packing(*made["packing"]))
    for run in FrozenRun.all_of(results, plan.study):
        is_sound = run.gathered.get("failed") == [] and run.schedule.request == request
        if is_sound and not run.has_reported and are_current(run.gathered["reads"]):
            return choice(run, run.schedule.packing)
    packing = Packing.of(plan.cases, Store(results.cases).keys(), cores, pieces)
    return choice(FrozenRun.new(results, plan.study), packing, is_new=True)


def make_ready(plan: Plan, choice: Choice) -> None:
    """Freeze the chosen run, and clear the study's other runs away. Hold its lock meanwhile."""
    run, results = choice.run, choice.run.results
    if choice.finished:
        point_latest(results, plan.study)
    else:
        _keep_edits(plan, results)
    for other in FrozenRun.all_of(results, plan.study):
        if other.name != run.name:
            other.remove()
    run.freeze(plan, choice.schedule, redraw=choice.finished)
    now = time.time()  # One time for all, or Snakemake would take some to be out of date.
    stored = run.store.keys() if choice.is_new else set()
    for name, batch in choice.schedule.batches.items():
        if stored.issuperset(batch.keys):
            run.receipt(name).touch()
            os.utime(run.receipt(name), (now, now))


def graph_files(plan: Plan) -> dict[str, str]:
    """A file name for each graph, made from its label, with the key of its case."""
    files: dict[str, str] = {}
    for key in (key for key, case in plan.cases.items() if case.stage == "graph"):
        stem = re.sub(r"[^A-Za-z0-9=.-]+", "_", plan.labels[key]).strip("_.")[:LONGEST_NAME]
        # Some file systems do not tell capitals from small letters.
        name = f"{stem or 'graph'}.csv".lower()
        files[name if name not in files else f"{stem}_{len(files) + 1}.csv".lower()] = key
    return files


def files_in(folder: Path) -> list[str]:
    """The paths within a draft, without the marks that Snakemake leaves there."""
    found = (path for path in folder.rglob("[!.]*") if path.is_file())
    return sorted(path.relative_to(folder).as_posix() for path in found)


def _keep_edits(plan: Plan, results: Results) -> None:
    """Copy aside each file of the study that is not as walklab wrote it, before it is replaced."""
    written = defaultdict(set)
    for name, sha in provenance_of(plan.study, results).get("files", {}).items():
        written[name].add(sha)
    for run in FrozenRun.all_of(results, plan.study):
        for name in files_in(run.draft):
            written[name].add(file_digest(run.draft / name))
    study = results.root / plan.study
    for name in written.keys() & set(files_in(study)):
        path = study / name
        if (sha := file_digest(path)) not in written[name]:
            shutil.copyfile(path, path.with_stem(f"{path.stem}.edited-{sha[:6]}"))
