"""One target from overrides such as `target=ising target.path=couplings.txt`, with no study."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from walklab.errors import InputError
from walklab.pipeline.config.points import Point
from walklab.pipeline.config.resolve import SELECTORS, resolve
from walklab.pipeline.config.targets import TARGETS
from walklab.pipeline.planning.cases import Case, CaseBook
from walklab.pipeline.planning.costs import one_pass
from walklab.pipeline.stages.graphs import graph
from walklab.pipeline.stages.sampling import metropolis_target
from walklab.pipeline.stages.stage import Spec
from walklab.pipeline.stages.task import Output, Task
from walklab.pipeline.user_code.inspection import Inspector
from walklab.pipeline.user_code.loading import watched
from walklab.sampling.targets.target import Target


def target_from_overrides(
    overrides: Sequence[str], k: int | None, config_dir: Path | None = None
) -> Target:
    """The target on k sites that `walklab run` would build from the same words.

    A target on nodes, such as `uniform`, is taken on the hypercube. If k is None, the words or
    the default give it.

    >>> target_from_overrides(["target=curie_weiss", "target.beta=2"], k=4)([1, 1, 1, 1])
    4.0
    """
    with chosen_target(overrides, k, config_dir) as target:
        return target


@contextmanager
def chosen_target(
    overrides: Sequence[str], k: int | None, config_dir: Path | None = None
) -> Iterator[Target]:
    """The same. In the block, a user's log f can import its neighbours, and errors name lines."""
    keys = [word.lstrip("+").partition("=")[0] for word in overrides]
    _refuse_unread([key for key in keys if key in SELECTORS])
    # Any experiment would do: only the axes of the command line are kept.
    part = resolve([*overrides, "experiment=metropolis"], config_dir).parts[0]
    axes = tuple(axis for axis in part.axes if axis.source == "command")
    if "target" not in keys:
        raise InputError(f"Name the target, as in target=ising. Choose from: {', '.join(TARGETS)}.")
    if swept := [key for axis in axes if len(axis.points) > 1 for key in axis.named]:
        raise InputError(f"{swept[0]} has several values, but draws have one target.")
    with Inspector(Path.cwd()) as inspector:
        point, book = Point(replace(part, axes=axes), inspector), CaseBook(inspector)
        spec = _spec(point, k, keys)
        read = {key for _, key in point.read}
        _refuse_unread([key for key in keys if key not in read])
        task = _Unstored(book).task(book.add(spec))
    with watched(Path.cwd()):
        target = TARGETS.chosen(task).build(task)
        if k not in (None, target.k):
            raise InputError(
                f"The target has {target.k:,} {'bits' if target.space.binary else 'sites'}, but "
                f"the draws have {k:,}."
            )
        yield target


def _spec(point: Point, k: int | None, keys: list[str]) -> Spec:
    option = point.option("target")
    name, settings = option.name, {"target": option}
    stage = replace(metropolis_target, cost=one_pass)
    if option.on_nodes:
        if "graph" in keys and not point.option("graph").is_cube:
            raise InputError(f"The draws are bits, so target={name} is taken on graph=hypercube.")
    elif "graph" in option.reads():
        if "graph" not in keys:
            raise InputError(
                f"target={name} needs target.path=FILE, or a graph such as graph=grid."
            )
        return Spec(stage, settings, (graph.at(point),))
    if "seed" in option.reads():
        settings["seed"] = point["seed"]
    if option.reads():
        settings["k"] = point["k"] if "k" in keys or k is None else k
    return Spec(stage, settings)


def _refuse_unread(keys: list[str]) -> None:
    if keys:
        raise InputError(f"This target does not read {keys[0]}. `walklab list` shows what does.")


class _Unstored:
    """Stands in for the store: a graph is made when it is asked for."""

    def __init__(self, book: CaseBook) -> None:
        self._cases = book.cases

    def task(self, case: Case) -> Task:
        return Task(case.params | case.paths, case.seed, case.inputs, self)

    def result(self, key: str) -> dict[str, Any]:
        return {"tables": self._graph(key).tables, "declined": ""}

    def arrays(self, key: str) -> dict[str, Any]:
        return self._graph(key).arrays or {}

    def _graph(self, key: str) -> Output:
        return graph.compute(self.task(self._cases[key]))
