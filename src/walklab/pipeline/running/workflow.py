"""What the rules ask of the planner. Rules hold no logic, so that all of it can be tested."""

import gc
import os
import sys
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NoReturn

from filelock import BaseFileLock, Timeout

from walklab.errors import InputError
from walklab.pipeline.layout import WORKFLOW_ROOT, Results
from walklab.pipeline.planning.batches import Batch
from walklab.pipeline.planning.planner import Plan
from walklab.pipeline.planning.status import check_latest, provenance_of
from walklab.pipeline.running import environment
from walklab.pipeline.running.declared import DeclaredStudy
from walklab.pipeline.running.preparing import choose_run, files_in, make_ready, study_lock
from walklab.pipeline.running.run import FrozenRun, Schedule

CONFIG_KEYS = ("overrides", "config_dir", "pieces", "frozen_run")
BAD_INPUT, JOB_BROKE = 2, 3
#: Outside the store, so that pruning reruns nothing.
MARKS = Path(".snakemake/walklab")


class Studies:
    """The studies of one Snakefile. `workflow` and `checkpoints` are Snakemake's objects.

    A study gets its run when a job first needs one of its files. Jobs on a cluster read the
    Snakefile again, but find all that they need in the run that their paths name.
    """

    #: Relative, as are all the paths that Snakemake sees.
    results = Results(Path())
    scripts = WORKFLOW_ROOT / "workflow" / "scripts"
    #: The patterns of a study's folder, of a run's, and of a study that is not yet planned.
    study = r"results/{study,[\w.-]+-[0-9a-f]+}"
    run = f"{results.runs}/{{run,[^/]+}}"
    request = f"{MARKS}/{{request,[0-9a-f]+}}"

    def __init__(self, workflow: Any, checkpoints: Any) -> None:
        self.workflow, self.checkpoints = workflow, checkpoints
        self._declared: list[DeclaredStudy] = []
        self._runs: dict[str, FrozenRun] = {}
        self._schedules: dict[str, Schedule] = {}
        self._locks: list[BaseFileLock] = []
        methods = workflow.deployment_settings.deployment_method
        uses_conda = any(method.name == "CONDA" for method in methods)
        self.conda, self.python = environment.for_jobs(self.results, uses_conda)

    def declare(
        self,
        overrides: str | Sequence[str] = "",
        config_dir: str | os.PathLike[str] | None = None,
        pieces: int = 1,
    ) -> DeclaredStudy:
        """The study that `walklab run OVERRIDES --config-dir CONFIG_DIR --pieces PIECES` makes.

        `overrides` is one string, split as a shell would split it, or a list of words. The result
        names the study's files, for the `input:` of other rules.
        """
        self._declared.append(DeclaredStudy(self, overrides, config_dir, pieces))
        return self._declared[-1]

    def from_config(self, config: dict[str, Any]) -> DeclaredStudy | SimpleNamespace:
        """The one study of walklab's own Snakefile. `walklab run` has planned it already."""
        if unknown := sorted(config.keys() - set(CONFIG_KEYS)):
            example = " ".join(f"{key}={config[key]}" for key in unknown)
            _stop(f'Settings go in one string: --config overrides="{example}"')
        if "frozen_run" in config:
            run = FrozenRun(self.results, str(config["frozen_run"]))
            self._runs[run.study] = run
            folder = f"results/{run.study}"
            graphs = [f"{folder}/graphs/{name}" for name in run.schedule.graphs]
            return SimpleNamespace(report=f"{folder}/report.html", graphs=graphs)
        overrides = str(config.get("overrides") or "")
        self._declared.append(
            DeclaredStudy(
                self, overrides, config.get("config_dir"), config.get("pieces", 1), lazy=True
            )
        )
        return self._declared[-1]

    @property
    def is_running_jobs(self) -> bool:
        """False for `-n`, `--dag`, `--summary` and the like, which must write nothing."""
        workflow = self.workflow
        return workflow.is_main_process and bool(workflow.executor_plugin) and not workflow.dryrun

    @contextmanager
    def refusing_bad_input(self) -> Iterator[None]:
        """Exit rather than raise, since Snakemake would bury the message in a traceback."""
        try:
            yield
        except (InputError, OSError) as error:
            _stop(str(error))

    # The inputs, resources and messages of jobs, from their wildcards.

    def awaited_files(self, wildcards: Any) -> list[str]:
        files = next(each.awaited for each in self._declared if each.request == wildcards.request)
        needed = [*files, f"{MARKS}/{wildcards.request}.ready"]
        is_due = not all(Path(path).exists() for path in needed)
        return [*files, self._nudge(wildcards.request, is_due)]

    def graph_sources(self, wildcards: Any) -> list[str]:
        name = FrozenRun(self.results, wildcards.run).study
        return [path for each in self._declared if each.is_named(name) for path in each.awaited]

    def earlier_batches(self, wildcards: Any) -> list[str]:
        return self._receipts(wildcards, self._batch(wildcards).needs)

    def all_batches(self, wildcards: Any) -> list[str]:
        return self._receipts(wildcards, list(self._schedule(wildcards).batches))

    def new_run(self, wildcards: Any) -> str:
        run = FrozenRun(self.results, wildcards.run)
        is_old = run.gathered or provenance_of(run.study, self.results).get("run") == run.name
        return self._nudge(run.study, not is_old)

    def graph_batches(self, wildcards: Any) -> list[str]:
        batches = self._schedule(wildcards).batches
        return self._receipts(wildcards, [n for n, b in batches.items() if b.topic == "graphs"])

    def summary(self, wildcards: Any) -> str:
        return self._batch(wildcards).summary

    def threads(self, wildcards: Any) -> int:
        return self._batch(wildcards).threads

    def mem_mb(self, wildcards: Any) -> int:
        return self._batch(wildcards).mem_mb

    def runtime(self, wildcards: Any) -> int:
        return self._batch(wildcards).runtime

    def report_mem_mb(self, wildcards: Any) -> int:
        return 1_500 + self._schedule(wildcards).cases // 10

    def report_runtime(self, wildcards: Any) -> int:
        return 10 + self._schedule(wildcards).cases // 2_000

    def export_mem_mb(self, wildcards: Any) -> int:
        batches = self._schedule(wildcards).batches.values()
        return max((batch.mem_mb for batch in batches if batch.topic == "graphs"), default=1_000)

    def run_name(self, wildcards: Any) -> str:
        return self._run_of(wildcards.study).name

    def made_in(self, folder: str) -> Callable[[Any], str]:
        """An input function for a folder of the study's run."""
        return lambda wildcards: str(self._run_of(wildcards.study).folder / folder)

    def published_files(self, wildcards: Any) -> list[str]:
        """A study's tables and figures. Which there are is known only once they are made."""
        run, folder = self._run_of(wildcards.study), self.results.root / wildcards.study
        made = provenance_of(wildcards.study, self.results)
        if made.get("run") == run.name:
            names = list(made["files"])
        elif not run.name:
            names = []
        else:
            self.checkpoints.draw_figures.get(run=run.name)
            names = files_in(run.draft)
        return [str(folder / name) for name in names if name.startswith(("tables/", "figures/"))]

    # What happens when Snakemake ends.

    def finish(self) -> None:
        """Say where the reports are, and fail if a case broke, unless `walklab run` will."""
        if not self._declared:
            # Snakemake would wait a second for the timer by which it limits the rate of jobs.
            for thread in threading.enumerate():
                if isinstance(thread, threading.Timer):
                    thread.cancel()
            gc.freeze()  # Nor need it collect garbage as it exits.
            return
        broken = 0
        for run in self._runs.values():
            broken += len(run.gathered.get("failed", ()))
            run.thaw()
            if run.has_reported:
                print(f"Report: results/{run.study}/report.html", file=sys.stderr)
        if broken:
            _stop(
                f"{broken:,} cases broke, so the tables lack their rows. The table `errors` says "
                "why, and the same command retries them.",
                JOB_BROKE,
            )

    def cancel_missed_jobs(self) -> None:
        """Snakemake cancels no cluster job if it is interrupted while it asks for their states."""
        if not self.workflow.local_exec:
            executor = self.workflow.scheduler._executor
            if executor.active_jobs:
                executor.cancel_jobs(list(executor.active_jobs))

    def _nudge(self, name: str, is_due: bool) -> str:
        """An input that is new if its job `is_due`, and otherwise as old as can be.

        Snakemake leaves a job that waits for a checkpoint alone while that job's output exists,
        even if the checkpoint has never run. Only a newer input further up sets them both going.
        """
        # In a folder of its own: Snakemake lists a folder once, and misses files made later.
        path = MARKS / name / "due"
        if self.workflow.is_main_process:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(uuid.uuid4().hex)  # Snakemake passes over a new file with old content.
            os.utime(path, None if is_due else (1, 1))
        return str(path)

    def _run_of(self, study: str) -> FrozenRun:
        if study not in self._runs and self.workflow.is_main_process:
            # Those that are planned already come first, since planning may have to wait.
            for declared in sorted(self._declared, key=lambda each: not each.is_named(study)):
                if declared.name == study:
                    with self.refusing_bad_input():
                        self._runs[study] = self._start(declared.plan, declared.pieces)
                    break
        # No rule can make the files of a run without a name, so Snakemake takes the study as it is.
        return self._runs.get(study) or FrozenRun(self.results, "")

    def _start(self, plan: Plan, pieces: int) -> FrozenRun:
        check_latest(self.results)
        if self.is_running_jobs:
            self._lock(plan.study)
        choice = choose_run(plan, self.results, self.workflow.resource_settings.cores or 1, pieces)
        settings = self.workflow.dag_settings
        for note in plan.notes:
            print(note, file=sys.stderr)
        if self.is_running_jobs:
            make_ready(plan, choice)
        elif choice.is_new and not (settings.forceall or settings.forcerun):
            choice = choice.without_stored()
        self._schedules[choice.run.name] = choice.schedule
        return choice.run

    def _lock(self, study: str) -> None:
        lock = study_lock(self.results, study)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            if self._locks:  # The other run may be waiting for a study that this one holds.
                raise InputError(f"Another run is working on {study}. Try again later.") from None
            print(f"Waiting for another run of {study}.", file=sys.stderr)
            lock.acquire()
        self._locks.append(lock)

    def _schedule(self, wildcards: Any) -> Schedule:
        if wildcards.run not in self._schedules:
            self._schedules[wildcards.run] = FrozenRun(self.results, wildcards.run).schedule
        return self._schedules[wildcards.run]

    def _batch(self, wildcards: Any) -> Batch:
        return self._schedule(wildcards).batches[wildcards.batch]

    def _receipts(self, wildcards: Any, batches: list[str]) -> list[str]:
        run = FrozenRun(self.results, wildcards.run)
        return [str(run.receipt(batch)) for batch in batches]


def _stop(message: str, status: int = BAD_INPUT) -> NoReturn:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(status)
