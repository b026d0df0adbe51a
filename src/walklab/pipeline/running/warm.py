"""A process that imports the numeric libraries once, and runs local jobs in copies of itself.

Importing takes longer than most jobs do. So a script first offers its arguments and its output
streams to this process, if there is one, and then only waits for the exit status.

Usage: python -m walklab.pipeline.running.warm PARENT LISTENING-SOCKET MODULE...
"""

import gc
import os
import select
import signal
import socket
import sys
from contextlib import suppress
from importlib import import_module

#: The environment variable that holds the socket's path.
ADDRESS = "WALKLAB_WARM"
#: Among the modules, this marks the point from which jobs are let in between imports.
OPEN = "-"
#: And this stands for the parts of numba that it loads when the first kernel is called.
COMPILER = "+"
WATCH_SECONDS = 1


def hand_over() -> None:
    """Have the warm process run this script, and exit with its status. Return if there is none."""
    if ADDRESS not in os.environ:
        return
    with socket.socket(socket.AF_UNIX) as connection:
        if connection.connect_ex(os.environ.pop(ADDRESS)):
            return
        request = b"\0".join(map(os.fsencode, [os.getcwd(), *sys.argv]))  # noqa: PTH109
        socket.send_fds(connection, [request], [1, 2])
        status = connection.recv(1)
    os._exit(status[0] if status else 1)


def serve(parent: int, listener: socket.socket, modules: list[str]) -> None:
    """Import `modules`, and fork for each job that calls, for as long as `parent` lives."""
    gc.disable()  # Imports leave little to collect, and looking for it is a fifth of their time.
    first = modules.index(OPEN)
    for module in modules[:first]:
        import_module(module)
    later = modules[first + 1 :]
    signal.signal(signal.SIGCHLD, _reap)
    while os.getppid() == parent:
        if not select.select([listener], [], [], 0 if later else WATCH_SECONDS)[0]:
            if later:
                _load(later.pop(0))
            continue
        with listener.accept()[0] as connection:
            gc.freeze()
            if os.fork() == 0:
                listener.close()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                gc.enable()
                _run_script(connection)


def _load(module: str) -> None:
    with suppress(ImportError, AttributeError):  # A job that needs it will say what is wrong.
        if module == COMPILER:
            import_module("numba.core.registry").cpu_target.target_context.refresh()
        else:
            import_module(module)


def _run_script(connection: socket.socket) -> None:
    import runpy
    import traceback

    status = 1
    try:
        request, streams, *_ = socket.recv_fds(connection, 1 << 16, 2)
        for number, stream in enumerate(streams, 1):
            os.dup2(stream, number)
        folder, *sys.argv = map(os.fsdecode, request.split(b"\0"))
        os.chdir(folder)
        runpy.run_path(sys.argv[0], run_name="__main__")
        status = 0
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else 1
    except BaseException:
        traceback.print_exc()
    finally:
        try:
            sys.stdout.flush()
            sys.stderr.flush()
            connection.send(bytes([status]))
        finally:
            os._exit(status)


def _reap(*_: object) -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


if __name__ == "__main__":
    serve(int(sys.argv[1]), socket.socket(fileno=int(sys.argv[2])), sys.argv[3:])
