"""Computing one batch, in a child process, so that a case that is killed costs only itself."""

import multiprocessing
import signal
import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING

from walklab.pipeline.layout import Results
from walklab.pipeline.planning.batches import PIECE, Piece
from walklab.pipeline.running.jobs import STOPPED, stopping_on_fault
from walklab.pipeline.running.run import Failure, FrozenRun

if TYPE_CHECKING:
    from walklab.pipeline.running.executor import Executor


def compute_batch(run: FrozenRun, batch: str) -> None:
    """Leave each case of the batch in the store, or a record of why it broke."""
    keys = list(run.batch(batch)[0])
    (run.folder / "progress" / batch).unlink(missing_ok=True)
    # A piece that dies gets a second try, since each job of the next round would have to redo it.
    retries = int(batch.startswith(PIECE))
    while (done := run.cases_counted(batch)) < len(keys):
        child = multiprocessing.Process(target=_work, args=(run.results, run.name, batch, done))
        child.start()
        child.join()
        if child.exitcode == STOPPED:
            sys.exit(STOPPED)
        if (done := run.cases_counted(batch)) < len(keys) and (retries := retries - 1) < 0:
            run.record_failure(keys[done], Failure(_cause_of_death(child.exitcode or 0)))
            run.count_case(batch)


def _work(results: Results, name: str, batch: str, first: int) -> None:
    from walklab.pipeline.running.executor import Executor

    run = FrozenRun(results, name)
    work, cases = run.batch(batch)
    executor = Executor(run, cases)
    # What users' code prints belongs in the job's log.
    with stopping_on_fault(), redirect_stdout(sys.stderr):
        for key, again in list(work.items())[first:]:
            if again:
                run.store.forget(key)
            _attempt(executor, batch, key)
            run.count_case(batch)


def _attempt(executor: "Executor", batch: str, key: str) -> None:
    schedule, store = executor.run.schedule, executor.run.store
    needs = schedule.batches[batch].needs
    if not any(name.startswith(PIECE) for name in (batch, *needs)):
        executor.attempt(key)
        return
    from walklab.pipeline.running import pieces

    if batch.startswith(PIECE):
        pieces.compute_piece(executor, Piece.of(key))
        return
    executor.rounds[key] = pieces.stored_rounds(store, key, schedule.packing.pieces)
    if executor.attempt(key) is not None:
        pieces.forget_pieces(store, key, schedule.packing.pieces)


def _cause_of_death(status: int) -> str:
    if status == -signal.SIGKILL:
        return "Its process was killed, most likely for lack of memory."
    return f"Its process ended with {signal.strsignal(-status) if status < 0 else status}."
