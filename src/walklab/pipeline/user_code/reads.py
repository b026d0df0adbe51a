"""What a user's code read, as pairs of a path and a stamp of its content, and what has changed."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from stat import S_ISREG

from walklab.pipeline.planning.fingerprint import digest, file_digest

Reads = Iterable[Sequence[str]]
#: No file has this stamp, so a result that records it is never served again.
UNWATCHED = "unwatched"
#: Nor has any this one, which stands for a file that changed while it was in use.
UNSTEADY = "unsteady"
ABSENT, FOLDER = "absent", "folder"
LARGE_FILE = 1 << 20  # bytes; past this, one process hashes a file once


def stamp(name: str) -> str:
    """A digest of a file's content or of a folder's names.

    A name that ends in a slash asks only whether the folder is there.
    """
    path = Path(name)
    try:
        if path.is_dir():
            if name.endswith(os.sep):
                return FOLDER
            return digest(sorted(set(os.listdir(path)) - {"__pycache__"}), 64)  # noqa: PTH208
        if not (version := version_of(name)):
            return ABSENT
        return file_digest(path) if version[0] < LARGE_FILE else _large_digest(path, *version)
    except (OSError, ValueError):
        return ABSENT


def version_of(name: str) -> tuple[int, ...]:
    """A file's size, number and dates, which show even an edit that was undone; () if no file."""
    with suppress(OSError, ValueError):
        if S_ISREG((status := Path(name).stat()).st_mode):
            return status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns
    return ()


def are_current(reads: Reads) -> bool:
    return all(stamp(path) == then for path, then in reads)


@cache
def _large_digest(path: Path, *version: int) -> str:
    return file_digest(path)


def first_current(name: str, reads_under: Callable[[str], Reads], length: int) -> str:
    """`name`, unless what is stored under it read a file that has since changed.

    Then it is a name made from the file's present content, so that undoing an edit finds the
    earlier results again.
    """
    while changed := [
        (path, now) for path, then in reads_under(name) if (now := stamp(path)) != then
    ]:
        name = digest([name, sorted(changed)], length)
    return name
