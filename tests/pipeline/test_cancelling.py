"""However walklab is ended, the jobs that it gave a scheduler are cancelled."""

import signal
import subprocess
import sys
import time

import psutil
import pytest
from references.commands import WALKLAB
from references.kills import survivors

# A scheduler that never starts a job. Each command lingers while a file of its name says so.
SCHEDULER = {
    "submit": "echo $$ >> submitted; linger; echo $$",
    "status": "touch asked; linger; echo running",
    "cancel": 'printf "%s\\n" "$@" >> cancelled',
}


def ids(path):
    return set(path.read_text().split()) if path.exists() else set()


@pytest.mark.parametrize(
    ("ending", "ignored", "during"),
    [
        (signal.SIGTERM, [], "submit"),
        (signal.SIGHUP, [], "status"),
        (signal.SIGKILL, [signal.SIGINT, signal.SIGHUP], None),  # as under `nohup ... &`
        (signal.SIGINT, [], None),
    ],
)
def test_submitted_jobs_are_cancelled(tmp_path, ending, ignored, during):
    def inherit():
        for name in (signal.SIGINT, signal.SIGHUP):
            signal.signal(name, signal.SIG_IGN if name in ignored else signal.SIG_DFL)

    flags = ["--executor", "cluster-generic", "--jobs", "9", "--seconds-between-status-checks", "1"]
    for name, body in SCHEDULER.items():
        pause = "while [ ! -e ended ]; do sleep 0.1; done; sleep 1" if name == during else "true"
        (tmp_path / name).write_text(f"#!/bin/sh\n{body.replace('linger', pause)}\n")
        (tmp_path / name).chmod(0o755)
        flags += [f"--cluster-generic-{name}-cmd", str(tmp_path / name)]
    study = "experiment=mixing", "graph=cycle,hypercube", "measure=mixing-time,cutoff"
    process = psutil.Popen(
        [*WALKLAB, "run", *study, "--", *flags],
        cwd=tmp_path,
        stderr=subprocess.DEVNULL,
        preexec_fn=inherit,
    )
    while not (tmp_path / ("submitted" if during == "submit" else "asked")).exists():
        assert process.poll() is None
        time.sleep(0.02)
    family = process.children(recursive=True)
    process.send_signal(ending)
    (tmp_path / "ended").touch()
    process.wait()
    assert not survivors(family, patience=100)
    assert ids(tmp_path / "cancelled") == ids(tmp_path / "submitted") != set()


def test_the_warm_process_ends_if_its_supervisor_alone_is_killed():
    """It shares the supervisor's output, which closes only when both have ended."""
    code = (
        "import contextlib, os; from walklab.pipeline.running import supervisor;"
        "stack = contextlib.ExitStack(); supervisor._start_warm_process(['-'], stack);"
        "print(os.environ['WALKLAB_WARM'], flush=True); os.kill(os.getpid(), 9)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (-signal.SIGKILL, b"")
    assert done.stdout.endswith(b"socket\n")
