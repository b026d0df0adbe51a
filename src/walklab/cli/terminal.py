"""What the commands show while they work. It goes to standard error, so results can be piped."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from walklab.progress import listening


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show announcements as a bar on a terminal. Elsewhere only compiling is worth a line."""
    if not sys.stderr.isatty():
        said: set[str] = set()

        def say_once(task: str, fraction: float | None) -> None:
            if task.startswith("Compiling") and task not in said:
                said.add(task)
                print(f"{task}…", file=sys.stderr)

        with listening(say_once):
            yield
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    text = TextColumn("{task.description}", markup=False)
    columns = text, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        row = bar.add_task("Working", total=None)

        def show(task: str, fraction: float | None) -> None:
            bar.tasks[0].total = None if fraction is None else 1.0
            bar.update(row, description=task, completed=min(fraction or 0.0, 0.999))

        with listening(show):
            yield
