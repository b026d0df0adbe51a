"""How each script of the workflow begins and ends. It imports little, so that it starts at once."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from walklab.errors import InputError
from walklab.pipeline.running.warm import hand_over

if TYPE_CHECKING:
    from walklab.pipeline.running.run import FrozenRun

#: Starts the one line with which a job says why the whole run must stop.
FATAL = "walklab: "
CANNOT_WRITE = "Cannot write the results"  # Any other such line tells of bad input.
STOPPED = 70  # The job's status after printing such a line.


@contextmanager
def job() -> Iterator["FrozenRun"]:
    """The run named by a script's arguments, RUN THREADS [BATCH].

    Import what does the work inside the block, since thread limits count only before NumPy loads.
    """
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Compiled code would not hear Python's handler.
    hand_over()
    name, threads = sys.argv[1:3]
    os.environ.update(NUMBA_NUM_THREADS=threads)
    if "numba" in sys.modules:
        import_module("numba.core.config").reload_config()

    from walklab.pipeline.layout import Results
    from walklab.pipeline.running.run import FrozenRun

    with stopping_on_fault():
        yield FrozenRun(Results(Path.cwd()), name)


def compute_cases() -> None:
    """The whole of a job that computes the cases of one batch into the store."""
    with job() as run:
        from walklab.pipeline.running.computing import compute_batch

        compute_batch(run, sys.argv[3])


@contextmanager
def stopping_on_fault() -> Iterator[None]:
    """Bad input and a disk that cannot be written would fail every later job too."""
    try:
        yield
    except InputError as error:
        print(FATAL + " ".join(str(error).splitlines()), file=sys.__stdout__, flush=True)
        sys.exit(STOPPED)
    except OSError as error:
        print(f"{FATAL}{CANNOT_WRITE}: {error}", file=sys.__stdout__, flush=True)
        sys.exit(STOPPED)
