"""Starting Snakemake on a study, watching it, and saying how it ended."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import Timeout

from walklab.errors import InputError
from walklab.pipeline.layout import WORKFLOW_ROOT, Results
from walklab.pipeline.planning.batches import PIECE
from walklab.pipeline.planning.planner import Plan
from walklab.pipeline.planning.status import check_latest, is_finished, point_latest
from walklab.pipeline.running import supervisor
from walklab.pipeline.running.jobs import CANNOT_WRITE, FATAL
from walklab.pipeline.running.preparing import Choice, choose_run, make_ready, study_lock
from walklab.pipeline.running.pruning import LOG_HEADING
from walklab.pipeline.running.run import FrozenRun
from walklab.progress import announce


class WorkflowBroke(RuntimeError):
    """Snakemake stopped for a reason other than bad input."""


class _Ending(NamedTuple):
    succeeded: bool
    #: What Snakemake wrote to standard output, such as a graph for `--dag`, and to its log.
    answer: str
    log: str


def launch(
    plan: Plan,
    results: Results,
    cores: int | None = None,
    flags: Sequence[str] = (),
    pieces: int = 1,
    waiting: "subprocess.Popen[str] | None" = None,
) -> str | None:
    """Bring the study up to date. If `flags` asked Snakemake for something else, return that.

    `waiting` is a supervisor that was started ahead.
    """
    check_latest(results)
    if not flags and is_finished(plan, results):
        point_latest(results, plan.study)
        return None
    if set("{}") & set(str(results.home)):
        raise InputError(f"Snakemake cannot work in {results.home}, which has braces. Use --dir.")
    cores = cores or _usable_cores()
    lock = study_lock(results, plan.study)
    while not lock.is_locked:
        with suppress(Timeout):
            lock.acquire(timeout=0.2)
            break
        announce("Waiting for another run of this study")
    try:
        choice = choose_run(plan, results, cores, pieces)
        try:
            make_ready(plan, choice)
            starting = nullcontext(waiting) if waiting else supervisor.started(results, flags)
            with starting as process:
                ending = _watch(choice, process, _orders(choice, cores, flags))
            return _outcome(plan, choice, ending, flags)
        finally:
            (choice.run.thaw if choice.run.gathered else choice.run.remove)()
    finally:
        lock.release()


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _outcome(plan: Plan, choice: Choice, ending: _Ending, flags: Sequence[str]) -> str | None:
    run = choice.run
    log = _keep_log(run, ending)
    has_begun = "Execute " in ending.log or run.cases_counted() > 0
    if ending.succeeded:
        is_whole = choice.finished or run.has_reported
        was_run = has_begun or "Nothing to be done" in ending.log
        return None if is_whole and (was_run or not flags) else ending.answer or ending.log
    for key, failure in run.failures().items():
        if failure.bad_input:
            label = f"{plan.labels[key]}: "
            raise InputError(label + failure.message.removeprefix(label))
    said = [line[len(FATAL) :] for line in ending.answer.splitlines() if line.startswith(FATAL)]
    if said and not said[0].startswith(CANNOT_WRITE):
        raise InputError(said[0])
    if flags and not said and not has_begun:
        last = "\n".join(ending.log.strip().splitlines()[-1 if "usage:" in ending.log else -4 :])
        raise InputError(f"Snakemake could not do as its flags ask.\n{last}")
    raise WorkflowBroke(
        f"{said[0] if said else 'A job broke.'}\nFinished cases are kept, and the same command "
        f"goes on from them. The log is {log}"
    )


def _orders(choice: Choice, cores: int, flags: Sequence[str]) -> str:
    run = choice.run
    snakemake = [
        *("--snakefile", str(WORKFLOW_ROOT / "Snakefile")),
        *("--directory", str(run.results.home), "--cores", str(cores)),
        *(() if choice.finished else ("--force",)),
        *(f"results/{run.study}/report.html", *flags),
        *("--workflow-profile", str(WORKFLOW_ROOT / "profiles" / "default")),
        *("--config", f"frozen_run={run.name}"),
    ]
    return json.dumps(snakemake)


def _watch(choice: Choice, process: "subprocess.Popen[str]", orders: str) -> _Ending:
    """Have the supervisor `process` run Snakemake, and announce the progress."""
    answer: list[str] = []
    log: list[str] = []
    readers = [
        threading.Thread(target=lines.extend, args=(stream,), daemon=True)
        for lines, stream in ((answer, process.stdout), (log, process.stderr))
    ]
    try:
        for reader in readers:
            reader.start()
        with suppress(BrokenPipeError):  # It has died, and its log says why.
            print(orders, file=process.stdin, flush=True)
        while process.poll() is None:
            _announce_progress(choice)
            readers[1].join(0.1)
    finally:
        supervisor.stop(process)
    for reader in readers:
        reader.join(1)
    return _Ending(log[-1:] == ["0"], "".join(answer), "".join(log[:-1]))


def _announce_progress(choice: Choice) -> None:
    done, batches = choice.run.cases_counted(), choice.schedule.batches.values()
    cases = sum(len(batch.keys) for batch in batches if not batch.stored and batch.topic != PIECE)
    if not choice.is_new:
        announce("Running Snakemake")
    elif done < cases:
        announce(f"Computing case {done + 1:,} of {cases:,}", 0.8 * done / cases)
    elif (choice.run.folder / "gathered.json").exists():
        announce("Drawing the report", 0.9)
    else:
        announce("Gathering the tables", 0.8)


def _keep_log(run: FrozenRun, ending: _Ending) -> Path:
    jobs = [path for path in sorted(run.folder.glob("logs/*.log")) if path.stat().st_size]
    sections = [f"\n== {path.stem} ==\n{path.read_text('utf-8', 'replace')}" for path in jobs]
    log = run.results.log(run.study)
    with suppress(OSError):  # A full disk is the error to report, not the lost log.
        log.parent.mkdir(exist_ok=True)
        log.write_text("".join([LOG_HEADING, ending.log, ending.answer, *sections]), "utf-8")
    return log
