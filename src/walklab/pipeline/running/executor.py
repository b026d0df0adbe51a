"""Getting a case's result: from the store, or by computing it and what it builds on."""

import sys
import time
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from walklab.claims.finding import Finding
from walklab.errors import InputError, OutOfReach
from walklab.pipeline.layout import PACKAGE
from walklab.pipeline.planning.cases import Case
from walklab.pipeline.planning.fingerprint import installation
from walklab.pipeline.registry import ENTRIES
from walklab.pipeline.running.checking import Trace, tracing
from walklab.pipeline.running.run import Failure, FrozenRun
from walklab.pipeline.stages.task import NotApplicable, Output, Task
from walklab.pipeline.user_code.watching import is_installed

MOST_NOTES = 20


class InputFailed(Exception):
    """A case that this one builds on has no result."""


class Executor:
    def __init__(self, run: FrozenRun, cases: dict[str, Case]) -> None:
        self.run, self.cases = run, cases
        #: For each case that was split over jobs, what those computed.
        self.rounds: dict[str, Any] = {}
        self._modules_checked = 0

    def task(self, case: Case) -> Task:
        rounds = self.rounds.get(case.key, ())
        return Task(case.params | case.paths, case.seed, case.inputs, self, rounds)

    def attempt(self, key: str) -> dict[str, Any] | None:
        """The case's result, or None after recording why there is none."""
        result = self.run.store.read(key)
        if result is None and self.run.failure(key) is None:
            return self._compute(self.cases[key])
        return result

    def result(self, key: str) -> dict[str, Any]:
        result = self.attempt(key)
        if result is None:
            raise InputFailed(f"It needs the {self.cases[key].stage} stage, which broke.")
        return result

    def arrays(self, key: str) -> dict[str, Any]:
        self.result(key)
        arrays = self.run.store.read_arrays(key)
        if arrays is None and self._compute(self.cases[key]) is not None:
            arrays = self.run.store.read_arrays(key)
        if arrays is None:
            raise InputFailed(f"The stored {self.cases[key].stage} cannot be read.")
        return arrays

    def _compute(self, case: Case) -> dict[str, Any] | None:
        started, declined = time.perf_counter(), ""
        trace, notes = Trace(), list[str]()
        try:
            self._inherit(case, trace)
            with _noting_warnings(notes), tracing(case, trace):
                output = ENTRIES[case.entry].compute(self.task(case))
        except InputError as error:
            if not isinstance(error, OutOfReach):
                self.run.record_failure(case.key, Failure(str(error), bad_input=True))
                raise
            declined = str(error)
            missing = isinstance(error, NotApplicable)
            output = Output.of(Finding([], declined)) if missing else Output()
        except Exception as error:
            named = error if isinstance(error, InputFailed) else f"{type(error).__name__}: {error}"
            self.run.record_failure(case.key, Failure(str(named)))
            traceback.print_exc()
            return None
        self._inherit(case, trace)  # An input whose arrays were lost has been made again by now.
        seconds = time.perf_counter() - started
        result = {"tables": output.tables, "finding": output.finding, "declined": declined}
        result |= {"seconds": seconds, "notes": notes} | trace.to_data()
        self.store(case.key, result, output.arrays)
        return self.run.store.read(case.key)

    def _inherit(self, case: Case, trace: Trace) -> None:
        for key in case.inputs.values() if case.folder else ():
            trace.add(self.result(key))

    def store(self, key: str, result: dict[str, Any], arrays: dict[str, Any] | None) -> None:
        """Store it, unless code that was imported for it is newer than the plan."""
        if len(sys.modules) != self._modules_checked:
            if installation() != self.run.schedule.installation:
                raise InputError(
                    "walklab or its libraries changed while the study ran. Run it again; in a "
                    "notebook, restart Python first."
                )
            self._modules_checked = len(sys.modules)
        self.run.store.write(key, result, arrays)


@contextmanager
def _noting_warnings(notes: list[str]) -> Iterator[None]:
    """Add to `notes` what walklab and the user's code warn of. Other warnings go to the log."""
    show = warnings.showwarning

    def note(message: Any, category: type[Warning], file: str, *place: Any) -> None:
        is_ours = file.startswith(str(PACKAGE)) or not is_installed(file)
        if category is UserWarning and is_ours and len(notes) < MOST_NOTES:
            notes.append(str(message))
        else:
            show(message, category, file, *place)

    with warnings.catch_warnings(action="default", category=UserWarning):
        warnings.showwarning = note  # type: ignore[assignment]
        yield
