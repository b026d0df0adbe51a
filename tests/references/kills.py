"""Killing a sweep at random moments. Usage: python tests/references/kills.py KILLS [SEED]"""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))
from references.commands import WALKLAB, tables, walklab

SWEEP = ["experiment=convergence", "claims=walk-counts,time-average", "graph=cycle", "T=2000"]
SWEEP += ["graph.n=range(5,25)"]
WAYS = ("Ctrl-C", "SIGKILL to walklab", "SIGKILL to all its processes")


def stored(folder):
    return {
        path.name: path.stat().st_mtime_ns for path in folder.glob("results/store/cases/*.json")
    }


def start(folder, words=SWEEP):
    return subprocess.Popen(
        [*WALKLAB, "run", *words],
        cwd=folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell ignores SIGINT in what it runs in the background, and children inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def stop(process, way):
    """Stop a run, and return the processes that it had started."""
    family = []
    with suppress(psutil.NoSuchProcess, ProcessLookupError):
        family = psutil.Process(process.pid).children(recursive=True)
        os.killpg(process.pid, signal.SIGINT if way == WAYS[0] else signal.SIGKILL)
    for member in family if way == WAYS[2] else []:
        with suppress(psutil.NoSuchProcess):
            member.kill()
    process.wait()
    return family


def survivors(family, patience=20):
    deadline = time.monotonic() + patience
    while (alive := list(filter(_is_running, family))) and time.monotonic() < deadline:
        time.sleep(0.1)
    return alive


def _is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def main(kills, seed=0):
    rng, done = random.Random(seed), 0
    with tempfile.TemporaryDirectory() as scratch:
        began = time.monotonic()
        walklab("run", *SWEEP, cwd=scratch)
        seconds, expected = time.monotonic() - began, tables(scratch)
    while done < kills:
        with tempfile.TemporaryDirectory() as scratch:
            folder, family, kept, moments = Path(scratch), [], {}, []
            # Each study is killed until one of its runs gets to the end first.
            while True:
                process, moment = start(folder), rng.uniform(0, seconds)
                with suppress(subprocess.TimeoutExpired):
                    assert process.wait(moment if done < kills else None) == 0, (
                        process.stderr.read()
                    )
                    break
                family += stop(process, way := WAYS[done % 3])
                assert kept.keys() <= stored(folder).keys()
                kept, done = stored(folder), done + 1
                moments.append(f"{way} at {moment:.1f} s")
            assert tables(folder) == expected and not survivors(family)
            if not moments:  # Runs are quicker than the first was, as on a machine that was busy.
                seconds = min(seconds, moment)
                continue
            print(f"{done} kills; the tables are right after: {', '.join(moments)}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
