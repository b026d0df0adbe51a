"""Drawing a study's figures into files, and taking from a cache those whose data is unchanged."""

import multiprocessing
import os
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path

from walklab.io.replacing import replacing
from walklab.pipeline.planning.fingerprint import digest, file_digest, report_digest
from walklab.pipeline.registry import sections_of
from walklab.pipeline.running.run import FrozenRun
from walklab.pipeline.running.store import read_json, write_json
from walklab.report import style
from walklab.report.study.folder import Tables
from walklab.report.study.gallery import Picture, pictures

ENDINGS = (".svg", ".pdf")
#: The work in hand, which forked processes inherit: a plot cannot be sent to them.
_easels: list["Easel"] = []


def draw_figures(run: FrozenRun) -> None:
    """Fill the draft's figures/, on as many cores as the job was given."""
    folder, types = run.draft / "figures", run.gathered["column_types"]
    folder.mkdir(exist_ok=True)
    _table_digest.cache_clear()
    found = pictures(Tables(run.draft / "tables", types), sections_of(run.plan.config))
    easels, redraw = [Easel(run, picture, types) for picture in found.values()], run.redraw.exists()
    _easels[:] = [easel for easel in easels if redraw or not easel.restore()]
    processes = min(int(os.environ.get("NUMBA_NUM_THREADS", 1)), len(_easels))
    if processes < 2 or sys.platform != "linux":  # Elsewhere it is not safe to fork here.
        for number in range(len(_easels)):
            _draw(number)
    else:
        with ProcessPoolExecutor(processes, multiprocessing.get_context("fork")) as pool:
            list(pool.map(_draw, reversed(range(len(_easels)))))  # The large sweeps come last.


def _draw(number: int) -> None:
    _easels[number].draw()


class Easel:
    """One figure of one run. The cache knows it by the content of the tables that it asks for."""

    def __init__(self, run: FrozenRun, picture: Picture, types: dict[str, dict[str, str]]) -> None:
        self._run, self._picture, self._types = run, picture, types
        plot = picture.plot
        self._files = [run.draft / "figures" / f"{plot.name}{ending}" for ending in ENDINGS]
        self._shelf = run.results.cache / "figures" / digest([report_digest(), plot.name, plot.key])

    def restore(self) -> bool:
        """Take the figure from the cache, if it was ever drawn from equal tables."""
        with suppress(OSError, ValueError):
            entry = self._entry(read_json(self._shelf / "asked.json"))
            kept = [entry.with_suffix(ending) for ending in ENDINGS]
            if not (checksums := read_json(entry)):
                return True  # There was nothing to show.
            if checksums == list(map(file_digest, kept)):
                for source, file in zip(kept, self._files, strict=True):
                    shutil.copyfile(source, file)
                return True
        return False

    def draw(self) -> None:
        with style.styled():
            if (figure := self._picture.draw()) is not None:
                style.save(figure, self._files[0])
        asked, made = sorted(self._picture.view.asked), [] if figure is None else self._files
        entry = self._entry(asked)
        self._shelf.mkdir(parents=True, exist_ok=True)
        for file in made:
            with replacing(entry.with_suffix(file.suffix)) as temporary:
                shutil.copyfile(file, temporary)
        write_json(entry, list(map(file_digest, made)))
        write_json(self._shelf / "asked.json", asked)

    def _entry(self, asked: list[str]) -> Path:
        contents = {name: self._content(name) for name in asked}
        return self._shelf / f"{digest(contents, 32)}.json"

    def _content(self, name: str) -> object:
        if self._picture.view.is_cut(name):
            return self._picture.view[name].to_csv()
        if name not in self._types:
            return None
        return [self._types[name], _table_digest(self._run.draft / "tables" / f"{name}.csv")]


_table_digest = cache(file_digest)
