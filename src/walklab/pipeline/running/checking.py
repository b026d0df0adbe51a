"""Checks that a result is the one that its key describes, and that a study's results agree.

A key is made while planning, and files can be edited at any time after that. So each case checks
what it was given before it is stored, and the cases are checked against each other when gathered.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from walklab.errors import InputError
from walklab.io.options import input_files
from walklab.pipeline.planning.cases import Case
from walklab.pipeline.user_code.loading import past_python, unseen_by, watched
from walklab.pipeline.user_code.reads import UNWATCHED, stamp, version_of
from walklab.pipeline.user_code.watching import Watch


@dataclass
class Trace:
    """What users' code did, for one case and those that it builds on, or for a whole study."""

    #: Pairs of a path and its stamp; see `reads.py`.
    reads: set[tuple[str, str]] = field(default_factory=set)
    #: The files whose content it took in, which must not change unless it wrote them itself.
    opened: set[str] = field(default_factory=set)
    written: set[str] = field(default_factory=set)
    #: Pairs of a call, such as "ladder.py n=5", and a digest of the graph or log f that it gave.
    returned: set[tuple[str, str]] = field(default_factory=set)

    def add(self, result: dict[str, Any]) -> None:
        for name, known in vars(self).items():
            known.update(tuple(x) if isinstance(x, list) else x for x in result.get(name, ()))

    def add_own(self, watch: Watch) -> None:
        self.reads.update(watch.reads().items())
        self.written |= watch.written
        self.returned |= watch.returned
        self.opened.update(map(os.path.abspath, watch.sources))
        # Code that can write unseen may itself have changed a file that it opened.
        self.opened.update(() if past_python(watch) else watch.opened_files())

    def to_data(self) -> dict[str, list[Any]]:
        return {name: sorted(known) for name, known in vars(self).items() if known}

    def check(self, planned: dict[str, str]) -> list[str]:
        """Refuse results that cannot stand in one study, and return notes on smaller changes.

        The keys describe the `planned` files, so results stay right if those change later.
        """
        if call := _first_with_two_results(self.returned):
            raise InputError(
                f"{call} gave different results for the same settings and files, so the study's "
                "cases would not be about the same thing. Take all its randomness from `seed`."
            )
        changed = {
            path
            for path, then in self.reads
            if then not in (UNWATCHED, planned.get(path)) and stamp(path) != then
        }
        if edited := changed & self.opened - self.written:
            raise _changed(min(edited))
        return [
            f"{path} changed while the study ran. The next run computes again what depends on it."
            for path in sorted(changed)
        ]


@contextmanager
def tracing(case: Case, trace: Trace) -> Iterator[None]:
    """Compute the case in this block. It raises InputError if the key would not fit the result."""
    versions = {path: version_of(path) for path in case.own_files}
    _compare(case, {path: stamp(path) for path in case.own_files})
    sources: dict[str, str] = {}
    try:
        if case.folder:
            with watched(Path(case.folder)) as watch:
                sources = watch.sources
                try:
                    yield
                finally:
                    trace.add_own(watch)
                    if not case.returns and unseen_by(watch):
                        trace.reads.add((next(iter(sources)), UNWATCHED))
        else:
            yield
    finally:
        # A source is hashed as it is compiled. Another file may have been edited and put back.
        touched = {path: "" for path, then in versions.items() if version_of(path) != then}
        _compare(case, touched | {path: sources[path] for path in sources.keys() & versions})
        if call := _first_with_two_results({*trace.returned, *case.returns.items()}):
            raise InputError(
                f"{call} gave different results while the study was planned and while it was "
                "computed. If a file that it reads changed while the study ran, run it again. "
                "Otherwise take all its randomness from `seed`, and list its files in READS."
            )


def _compare(case: Case, stamps: dict[str, str]) -> None:
    named = [path for path in case.paths.values() if path in case.own_files]
    brought_in = {str(file) for path in named for file in input_files(path)}
    edited = {path for path, now in stamps.items() if now != case.own_files[path]}
    if changed := edited | (brought_in - case.own_files.keys()):
        raise _changed(min(changed))


def _first_with_two_results(returned: Iterable[tuple[str, str]]) -> str:
    first: dict[str, str] = {}
    return next((call for call, got in sorted(returned) if first.setdefault(call, got) != got), "")


def _changed(path: str) -> InputError:
    return InputError(f"{path} changed while the study ran. Run it again.")
