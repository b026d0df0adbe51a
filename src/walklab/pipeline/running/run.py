"""A run: one attempt at a study. Its folder holds the frozen plan and what the jobs leave."""

import shutil
import uuid
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from walklab.pipeline.layout import Results
from walklab.pipeline.planning.batches import PIECE, Batch, Packing, Piece
from walklab.pipeline.planning.cases import Case
from walklab.pipeline.planning.planner import Plan
from walklab.pipeline.running.store import Store, read_json, write_json


@dataclass(frozen=True)
class Failure:
    """Why a case has no result. `bad_input` tells the user's fault from ours."""

    message: str
    bad_input: bool = False


@dataclass(frozen=True)
class Schedule:
    """What Snakemake must know of a run. It stays the same for as long as the run is used."""

    #: A digest of what the study's folder depends on besides its cases.
    request: str
    packing: Packing
    cases: int
    batches: dict[str, Batch]
    #: The name of each graph's edge list, with the key of its case.
    graphs: dict[str, str]
    #: The plan's; a run that an earlier release left has none.
    installation: str = ""


class FrozenRun:
    """The run called `name`, which is its study's name, a dot and a random ending."""

    def __init__(self, results: Results, name: str) -> None:
        self.results, self.name = results, name
        self.study = name.rpartition(".")[0]
        self.folder = results.runs / name
        self.store = Store(results.cases)
        #: Where the study's files are made before they are published.
        self.draft = self.folder / "draft"

    @classmethod
    def new(cls, results: Results, study: str) -> "FrozenRun":
        return cls(results, f"{study}.{uuid.uuid4().hex[:6]}")

    @classmethod
    def all_of(cls, results: Results, study: str) -> list["FrozenRun"]:
        return [cls(results, folder.name) for folder in results.runs.glob(f"{study}.??????")]

    def freeze(self, plan: Plan, schedule: Schedule, redraw: bool = False) -> None:
        """Write all that jobs will read, and clear what earlier jobs counted.

        A job whose cases are stored by now runs only if Snakemake is told to force it, so each
        batch lists those cases as ones to compute again. `redraw` says the same of the figures.
        """
        self.thaw()
        for part in ("batches", "failures", "progress"):
            (self.folder / part).mkdir(parents=True)
        cases, stored = {key: vars(case) for key, case in plan.cases.items()}, self.store.keys()
        write_json(self.folder / "plan.json", vars(plan) | {"cases": cases})
        for name, batch in schedule.batches.items():
            own = [Piece.of(key).case for key in batch.keys] if batch.topic == PIECE else batch.keys
            keys = {needed for key in own for needed in (key, *cases[key]["inputs"].values())}
            work = {key: key in stored for key in batch.keys}
            write_json(self._batch_file(name), [work, {key: cases[key] for key in keys}])
        batches = {name: vars(replace(batch, keys=[])) for name, batch in schedule.batches.items()}
        write_json(self.folder / "schedule.json", vars(schedule) | {"batches": batches})
        if redraw:
            self.redraw.touch()

    def thaw(self) -> None:
        """Delete what `freeze` can write again, which for a large sweep is most of the folder."""
        (self.folder / "plan.json").unlink(missing_ok=True)
        for part in ("batches", "failures", "progress"):
            shutil.rmtree(self.folder / part, ignore_errors=True)

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    @cached_property
    def plan(self) -> Plan:
        stored = read_json(self.folder / "plan.json")
        return Plan(**stored | {"cases": _revived(stored["cases"])})

    @cached_property
    def schedule(self) -> Schedule:
        """As it was frozen, but for the batches' keys."""
        stored = read_json(self.folder / "schedule.json")
        batches = {name: Batch(**each) for name, each in stored["batches"].items()}
        return Schedule(**stored | {"batches": batches, "packing": Packing(*stored["packing"])})

    @property
    def redraw(self) -> Path:
        """If this file exists, no figure is taken from the cache."""
        return self.folder / "progress" / "redraw"

    @property
    def gathered(self) -> dict[str, Any]:
        """The notes that came with the tables; nothing before they are gathered."""
        path = self.folder / "gathered.json"
        return dict(read_json(path)) if path.exists() else {}

    @property
    def has_reported(self) -> bool:
        return (self.draft / "report.html").exists()

    def receipt(self, batch: str) -> Path:
        """The empty file by which Snakemake knows that a batch's cases are in the store."""
        return self.folder / f"{batch}.done"

    def batch(self, name: str) -> tuple[dict[str, bool], dict[str, Case]]:
        """The keys to compute, each with whether it was stored, and the cases with their inputs."""
        work, cases = read_json(self._batch_file(name))
        return work, _revived(cases)

    def count_case(self, batch: str) -> None:
        with (self.folder / "progress" / batch).open("ab") as tally:
            tally.write(b".")

    def cases_counted(self, batch: str | None = None) -> int:
        """How far one batch has got, or else all of them but the pieces of split cases."""
        tallies = (self.folder / "progress").glob(batch or "*")
        return sum(t.stat().st_size for t in tallies if batch or not t.name.startswith(PIECE))

    def record_failure(self, key: str, failure: Failure) -> None:
        write_json(self.folder / "failures" / f"{key}.json", asdict(failure))

    def failure(self, key: str) -> Failure | None:
        path = self.folder / "failures" / f"{key}.json"
        return Failure(**read_json(path)) if path.exists() else None

    def failures(self) -> dict[str, Failure]:
        paths = sorted((self.folder / "failures").glob("*.json"))
        return {path.stem: Failure(**read_json(path)) for path in paths}

    def _batch_file(self, name: str) -> Path:
        return self.folder / "batches" / f"{name}.json"


def _revived(cases: dict[str, Any]) -> dict[str, Case]:
    return {key: Case(**case) for key, case in cases.items()}
