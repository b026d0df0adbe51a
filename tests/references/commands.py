"""Running walklab as a user does, in real processes."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

ROOT = Path(__file__).parents[2]
WALKLAB = [sys.executable, "-m", "walklab"]
#: As the command `snakemake -c2`, but it spends no time on collecting garbage.
UNCOLLECTED = "import atexit, gc; gc.disable(); atexit.register(gc.freeze)"
SNAKEMAKE = [sys.executable, "-c", f"{UNCOLLECTED}; import snakemake.__main__", "-c2"]
#: A study with one small figure and no compiled code, for tests of the machinery around it.
TINY = ["experiment=convergence", "claims=walk-counts", "graph=cycle"]


def walklab(*words, cwd, status=0, env=None, command=WALKLAB, **options):
    """What the command printed, after checking its exit status and that it shows no traceback."""
    done = subprocess.run(
        [*command, *map(str, words)],
        cwd=cwd,
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        timeout=400,
        **options,
    )
    printed = done.stdout + done.stderr
    assert done.returncode == status, printed
    assert "Traceback" not in printed, printed
    return printed


@contextmanager
def warm_jobs():
    """In this block jobs fork from one process, as `walklab run`'s do, and so import nothing."""
    from walklab.pipeline.running import supervisor

    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ))
        if sys.platform == "linux":
            supervisor._start_warm_process(supervisor.PRELOADED, stack)
        yield


def tables(folder):
    """The bytes of each table of the latest study in `folder`."""
    paths = sorted(Path(folder, "results/latest/tables").iterdir())
    assert paths
    return {path.name: path.read_bytes() for path in paths}


def copy_of_checkout(folder):
    """The project's files in a new folder, without environments or results."""
    for name in ("src", "config", "workflow", "profiles", "examples"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("Snakefile", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    return folder
