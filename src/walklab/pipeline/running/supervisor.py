"""The process between walklab and Snakemake, which outlives walklab in order to stop the jobs.

It leads the process group of Snakemake and its local jobs. Its standard input is a pipe from
walklab, which the system closes however walklab ends, even by SIGKILL.

Snakemake takes as long to load as a study takes to plan, so it may be started first. One line of
JSON on that pipe then gives its arguments.

Usage: python -m walklab.pipeline.running.supervisor [MODULE-TO-PRELOAD...]
"""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from walklab.pipeline.layout import REPEATABLE, Results
from walklab.pipeline.running import warm

PATIENCE = 60  # seconds for Snakemake to end a round of submissions, and again to cancel them
REPEAT = 2  # seconds after which a signal that got no answer is sent again
#: What Snakemake says when its jobs run on this machine, when it will submit no more of them, and
#: when it begins to cancel them.
LOCAL, PAUSED, CANCELLING = b"Provided cores", b"Will exit after", b"Terminating processes"
RUNNING = "walklab.pipeline.running"
#: What local jobs import, in the order in which they need it.
PRELOADED = [f"{RUNNING}.computing", f"{RUNNING}.executor", "walklab.pipeline.stages.inputs"]
PRELOADED += [warm.OPEN, warm.COMPILER, f"{RUNNING}.gather", f"{RUNNING}.drawing"]
PRELOADED += [f"{RUNNING}.publish", "matplotlib.backends.backend_svg"]
PRELOADED += ["matplotlib.backends.backend_pdf", "fontTools.subset"]
CANCEL_SECONDS = 10  # that Ctrl-C waits for jobs to stop; after that they are stopped unwatched
#: Looking for garbage as often as Python likes is a fifth of the time that Snakemake takes.
SNAKEMAKE = """
import gc, json, sys
gc.set_threshold(200_000)
from snakemake.cli import main
sys.argv = ["snakemake", *json.load(sys.stdin)]
main()
"""


@contextmanager
def started(results: Results, flags: Sequence[str]) -> Iterator["subprocess.Popen[str]"]:
    """A supervisor that awaits its line. Its output comes by pipe, in case the disk fills."""
    environment = dict(os.environ)
    if not os.access(Path.home(), os.W_OK):
        environment |= dict.fromkeys(("XDG_CACHE_HOME", "MPLCONFIGDIR"), str(results.cache))
    is_local = not flags and "SNAKEMAKE_PROFILE" not in os.environ
    # A copy of a process that has loaded system libraries is safe only on Linux.
    modules = PRELOADED if is_local and sys.platform == "linux" else []
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, *modules],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        env=environment,
        start_new_session=True,
    )
    try:
        yield process
    finally:
        stop(process)


def stop(process: "subprocess.Popen[str]") -> None:
    assert process.stdin is not None
    if not process.stdin.closed:
        with suppress(BrokenPipeError):
            process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            process.wait(CANCEL_SECONDS)


class Supervisor:
    def __init__(self) -> None:
        self._ending = threading.Event()
        self._said = {words: threading.Event() for words in (LOCAL, PAUSED, CANCELLING)}
        # With handlers of our own, Snakemake does not inherit the deafness of `nohup ... &`.
        for name in (signal.SIGINT, signal.SIGTERM):
            signal.signal(name, lambda *_: self._ending.set())
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        self._snakemake = subprocess.Popen(
            [sys.executable, "-P", "-c", SNAKEMAKE], stdin=subprocess.PIPE, stderr=subprocess.PIPE
        )

    def run(self, arguments: str) -> int:
        """Snakemake's exit status, once it has finished or been stopped."""
        assert self._snakemake.stdin is not None
        with suppress(BrokenPipeError), self._snakemake.stdin as orders:
            orders.write(arguments.encode())
        relay = _in_background(self._relay)
        _in_background(lambda: self._end_after(lambda: os.read(0, 1)))
        _in_background(lambda: self._end_after(self._snakemake.wait))
        self._ending.wait()
        if self._snakemake.returncode is None:
            self._stop()
        relay.join(1)
        return 1 if self._snakemake.returncode is None else self._snakemake.returncode

    def _end_after(self, wait: Callable[[], object]) -> None:
        wait()
        self._ending.set()

    def _relay(self) -> None:
        """Snakemake logs a line before it cancels jobs, and a broken pipe would stop it there."""
        assert self._snakemake.stderr is not None
        for line in self._snakemake.stderr:
            for words, said in self._said.items():
                if words in line:
                    said.set()
            with suppress(OSError):
                os.write(2, line)

    def _stop(self) -> None:
        if is_local := self._said[LOCAL].is_set():
            os.killpg(0, signal.SIGINT)
        # An interrupt in the midst of a submission would lose that job's id, so Snakemake is first
        # asked to submit no more. The scheduler's own commands get no signal.
        elif self._insist(signal.SIGTERM, PAUSED):
            self._insist(signal.SIGINT, CANCELLING)
        else:  # It is too quiet to answer, and a second interrupt would cut the cancelling short.
            self._snakemake.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            self._snakemake.wait(REPEAT if is_local else PATIENCE)

    def _insist(self, request: signal.Signals, answer: bytes) -> bool:
        """Python sleeps through a signal that comes just as it begins to wait for a lock."""
        for tenth in range(10 * PATIENCE):
            if tenth % (10 * REPEAT) == 1:
                self._snakemake.send_signal(request)
            if self._said[answer].wait(0.1) or self._snakemake.returncode is not None:
                return True
        return False


def _in_background(work: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


def _start_warm_process(modules: list[str], stack: ExitStack) -> None:
    # Only this user may enter the folder. Without a socket, each job imports for itself.
    with suppress(OSError), socket.socket(socket.AF_UNIX) as listener:
        address = f"{stack.enter_context(tempfile.TemporaryDirectory(prefix='walklab-'))}/socket"
        listener.bind(address)
        listener.listen()
        words = str(os.getpid()), str(listener.fileno()), *modules
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", warm.__name__, *words],
            stdin=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            env=os.environ | REPEATABLE,
        )
        stack.enter_context(process)
        stack.callback(process.kill)
        os.environ[warm.ADDRESS] = address


def main(modules: list[str]) -> None:
    """Run Snakemake, write its exit status as the last line of output, and end the group."""
    try:
        with ExitStack() as stack:
            if modules:
                _start_warm_process(modules, stack)
            supervisor = Supervisor()
            if arguments := sys.stdin.readline():
                os.write(2, b"\n%d" % supervisor.run(arguments))
    finally:
        os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main(sys.argv[1:])
