"""Studies and sweeps.

Each row is one `walklab run` from the shell, Snakemake and the report included, with empty results
unless it says otherwise. Memory is the peak sum over all its processes. Kernels are already
compiled except where it says so. The sweep is `experiment=pagerank graph=cycle` over sizes from 20
up and 100 values of `alpha`; a point is one size and one `alpha`, and has five cases.

The peers do none of the mathematics. "One trivial job" is Snakemake touching a file; about a second
of its time is a wait before it exits, which `walklab run` cuts short. "A job for each point" is
Snakemake running jobs that only import NumPy, SciPy, numba and pandas, extrapolated from 40 jobs.
Hydra's `--multirun` runs an empty function at each of the 1,000 points, extrapolated from 200.
"""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import walklab as wl
from benchmarks.harness import DATA, WALKLAB, Row, Timing, time_call, time_command

ALPHAS = ",".join(f"{i / 101:.4f}" for i in range(1, 101))
AS_SHIPPED = ("mixing", "cutoff", "phase-transition", "proposals", "variable-selection")
LARGE = (
    "experiment=convergence graph=small_world graph.n=30000",
    "experiment=mixing graph=small_world graph.n=30000",
    "experiment=pagerank alpha=0.05,0.15,0.5 graph.n=100000",
    "experiment=metropolis k=8,12,16 T=1e6",
)
JOB_EACH = f"""
rule all:
    input: expand("{{i}}.done", i=range(40))
rule point:
    output: touch("{{i}}.done")
    shell: "'{sys.executable}' -c 'import numpy, scipy.sparse, numba, pandas'"
"""
ONE_JOB = 'rule one:\n    output: touch("done")\n    shell: "true"\n'
SNAKEMAKE = [sys.executable, "-m", "snakemake", "-c2", "--scheduler", "greedy"]
EMPTY_APP = "import hydra\nhydra.main(version_base=None)(lambda config: None)()\n"


def sweep(points: int, alphas: str = ALPHAS) -> list[str]:
    sizes = f"graph.n=range(20,{20 + points // 100})"
    return ["experiment=pagerank", "graph=cycle", sizes, f"alpha={alphas}"]


def run(folder: Path, *words: str, **options: object) -> Timing:
    folder.mkdir(exist_ok=True)
    return time_command([*WALKLAB, "run", *words], cwd=folder, **options)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        yield from _start_up(scratch)
        yield from _studies(scratch)
        yield from _quick_loop(scratch)
        yield from _sweeps(scratch)


def _start_up(scratch: Path) -> Iterator[Row]:
    yield Row(
        "`walklab --help`", "command", time_command([*WALKLAB, "--help"], 5), target="≤ 0.3 s"
    )
    refused = run(scratch, "alpha=-0.1", repeats=3, status=2)
    yield Row("A refused setting", "command", refused, target="≤ 1 s")


def _studies(scratch: Path) -> Iterator[Row]:
    cold = os.environ | {"NUMBA_CACHE_DIR": str(scratch / "kernels")}
    first = run(scratch / "cold", env=cold)
    yield Row("The default study, first after installing", "pipeline", first, target="≤ 60 s")
    os.environ.update(cold)
    yield Row("The default study", "pipeline", run(scratch / "warm"), target="≤ 60 s")
    yield Row(
        "The same command again", "pipeline", run(scratch / "warm", repeats=3), target="≤ 3 s"
    )
    for name in ("ca-GrQc.txt", "wiki-Vote.txt"):
        if (path := DATA / "snap" / name).exists():
            timing = run(scratch / name, "graph=file", f"graph.path={path}", "alpha=0.05,0.15,0.5")
            yield Row(
                f"All claims on {name}, three `alpha`", "pipeline", timing, target="≤ 120 s, 2 GB"
            )
    for words in [*(f"experiment={name}" for name in AS_SHIPPED), *LARGE]:
        shutil.rmtree(scratch / "each", ignore_errors=True)
        yield Row(f"`{words}`", "pipeline", run(scratch / "each", *words.split()))


def _best_of_three(folder: Path, *words: str, start: Path | None = None) -> Timing:
    """Each time from empty results, or from a copy of those in `start`."""
    timings = []
    for _ in range(3):
        shutil.rmtree(folder, ignore_errors=True)
        if start:
            shutil.copytree(start, folder, symlinks=True)
        timings.append(run(folder, *words))
    return min(timings, key=lambda timing: timing.seconds)


def _quick_loop(scratch: Path) -> Iterator[Row]:
    (scratch / "Snakefile").write_text(ONE_JOB)
    trivial = time_command([*SNAKEMAKE, "--forceall"], 3, cwd=scratch)
    words = "experiment=mixing graph=cycle graph.n=5"
    small = _best_of_three(scratch / "small", *words.split())
    note = f"{small.seconds / trivial.seconds:.2f} times as long"
    yield Row(f"`{words}`", "pipeline", small, "one trivial job", trivial, "≤ 2.5 times", note)

    whole = _best_of_three(scratch / "lecture")
    alphas = sorted(set(wl.load_study(scratch / "lecture/results/latest")["pagerank"]["alpha"]))
    more = f"alpha={','.join(map(str, [*alphas, 0.33]))}"
    added = _best_of_three(scratch / "added", more, start=scratch / "lecture")
    note = f"{added.seconds / whole.seconds:.2f} times as long"
    work = "One more `alpha` in the default study"
    yield Row(work, "pipeline", added, "that study from nothing", whole, "≤ 0.5 times", note)


def _sweeps(scratch: Path) -> Iterator[Row]:
    yield Row("Sweep of 100 points", "pipeline", run(scratch / "100", *sweep(100)))
    usual = run(scratch / "1000", *sweep(1000))
    (scratch / "Snakefile").write_text(JOB_EACH)
    each = Timing(25 * time_command(SNAKEMAKE, cwd=scratch).seconds)
    yield Row("Sweep of 1,000 points", "pipeline", usual, "a job for each point", each, "30×")
    (scratch / "empty.py").write_text(EMPTY_APP)
    multirun = [sys.executable, "empty.py", "--multirun", "+n=20,21", f"+alpha={ALPHAS}"]
    hydra = Timing(5 * time_command(multirun, cwd=scratch).seconds)
    yield Row("The same", "pipeline", usual, "Hydra `--multirun`", hydra, "4×")
    yield _opening(scratch / "1000/results/latest/report.html")
    more = run(scratch / "1000", *sweep(1000, f"{ALPHAS},0.995"))
    computed = wl.load_study(scratch / "1000/results/latest").provenance["cases_computed"]
    yield Row("One more `alpha` in it", "pipeline", more, note=f"computes {computed} cases")
    planned = run(scratch / "10000", *sweep(10_000), "--dry-run")
    yield Row("Planning 10,000 points", "command", planned, target="≤ 5 s")
    large = run(scratch / "10000", *sweep(10_000))
    note = f"{large.seconds / usual.seconds:.1f} times"
    yield Row("Sweep of 10,000 points", "pipeline", large, target="≤ 12 times 1,000", note=note)


def _opening(report: Path) -> Row:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        page = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=quiet
        ).new_page()
        timing = time_call(lambda: (page.goto(report.as_uri()), page.screenshot()), repeats=1)
    size = f"{report.stat().st_size / 1e6:.1f} MB"
    return Row(
        "Opening its report", "Chromium", Timing(timing.seconds), target="≤ 2 s, 10 MB", note=size
    )
