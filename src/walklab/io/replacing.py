"""Writing a file whole or not at all. Planning imports this, so it uses no numeric library."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from walklab.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary name beside `path`, which takes its place if the block succeeds."""
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def output_file(path: Path) -> Iterator[BinaryIO]:
    """The same for a file that the user names: a link is followed, and a failure names `path`."""
    path = path.expanduser()
    if path.is_char_device() or path.is_fifo():
        with path.open("wb") as stream:
            yield stream
        return
    try:
        with replacing(path.resolve()) as temporary, temporary.open("xb") as file:
            yield file
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None
