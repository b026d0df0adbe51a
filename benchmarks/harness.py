"""Timing, peak memory, and the row that every benchmark reports."""

import ctypes
import os
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import pyarrow

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("WALKLAB_DATA", ROOT.parent / "shared" / "data"))
WALKLAB = [sys.executable, "-m", "walklab"]


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float = float("nan")
    value: Any = None


@dataclass(frozen=True)
class Row:
    """`interface` is "function", "command" or "pipeline"; `target` is such as "2×" or "≤ 3 s"."""

    work: str
    interface: str
    ours: Timing
    peer: str = ""
    theirs: Timing | None = None
    target: str = ""
    note: str = ""


def time_call(call: Callable[[], Any], repeats: int = 3) -> Timing:
    """The best of `repeats` calls, and how far they raised this process's memory (Linux only)."""
    # Memory that earlier rows freed would otherwise be reused unseen.
    ctypes.CDLL(None).malloc_trim(0)
    pyarrow.default_memory_pool().release_unused()
    Path("/proc/self/clear_refs").write_text("5")
    before, best, value = _peak_mb(), float("inf"), None
    for _ in range(repeats):
        value = None  # The last result would count towards the next call's memory.
        start = time.perf_counter()
        value = call()
        best = min(best, time.perf_counter() - start)
    return Timing(best, max(_peak_mb() - before, 0.0), value)


def time_command(words: Sequence[Any], repeats: int = 1, status: int = 0, **options: Any) -> Timing:
    """The best of `repeats` runs, the peak memory of the process tree, and what it printed."""
    return min((_run(words, status, options) for _ in range(repeats)), key=lambda t: t.seconds)


def _run(words: Sequence[Any], status: int, options: dict[str, Any]) -> Timing:
    with tempfile.TemporaryFile("w+") as output:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, words)), stdout=output, stderr=output, **options)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            with suppress(psutil.TimeoutExpired):
                process.wait(min(0.1, (time.perf_counter() - start) / 20))
        seconds = time.perf_counter() - start
        output.seek(0)
        printed = output.read()
    if process.returncode != status:
        raise RuntimeError(f"{words} exited {process.returncode}:\n{printed}")
    return Timing(seconds, peak / 1e6, printed)


def _peak_mb() -> float:
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
