"""What an entry of a group, such as `graph` or `target`, offers.

Planning imports every entry and no numeric library, so a builder imports what it needs when called.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Self, TypeVar

from walklab.pipeline.config.fields import Validated, validated
from walklab.pipeline.stages.task import Task

if TYPE_CHECKING:
    from walklab.chains.chain import Chain
    from walklab.graphs.graph import Graph
    from walklab.pipeline.user_code.inspection import Inspector
    from walklab.report.study.growth import Growth


class Size(NamedTuple):
    nodes: float
    edges: float


class Option(Validated):
    """One choice in a group. Its fields are its settings; `walklab list` shows its docstring."""

    #: What it is called in the config.
    name: ClassVar[str]
    #: The other settings that it reads, such as "k", "seed" or "graph".
    uses: ClassVar[tuple[str, ...]] = ()
    #: Whether it is a `UsersFile`.
    is_users_file: ClassVar[bool] = False

    @classmethod
    def further_settings(
        cls, key: str, values: dict[str, Any], offered: Collection[str], inspector: Inspector
    ) -> list[str]:
        """The settings that it has besides its fields. The config sets those that are `offered`."""
        return []

    @classmethod
    def made(cls, key: str, values: dict[str, Any], inspector: Inspector) -> Self:
        """The option with these settings, or an InputError that says which is wrong."""
        return validated(cls, values, f"{key}.")

    def reads(self) -> tuple[str, ...]:
        return self.uses

    def settings(self) -> dict[str, Any]:
        return dict(self)

    @classmethod
    def revived(cls, settings: dict[str, Any]) -> Self:
        """The option again, from the `settings` that a case keeps."""
        return cls.model_construct(**settings)


Kind = TypeVar("Kind", bound=Option)
Entry = TypeVar("Entry", bound=type[Option])


class Group(dict[str, type[Kind]], Generic[Kind]):
    """The registry of one group: its options by name."""

    def __init__(self, key: str, default: str | None = None) -> None:
        #: `default` is the option of a config that chooses none.
        self.key, self.default = key, default

    def entry(self, name: str) -> Callable[[Entry], Entry]:
        def register(model: Any) -> Any:
            # An inherited builder would make the parent's object under this name.
            if "build" not in vars(model):
                raise TypeError(f"{self.key}={name} has no `build` method of its own.")
            if name in self:
                raise TypeError(f"{self.key}={name} is registered twice.")
            model.name, self[name] = name, model
            return model

        return register

    def chosen(self, task: Task) -> Kind:
        """The option of a case."""
        return self[task[self.key]].revived(task.option(self.key))


class GraphOption(Option):
    #: Whether `size` counts the nodes exactly. If not, only making the graph can tell.
    counted: ClassVar[bool] = True
    #: Whether its nodes are the strings of k bits, which a sampler need not list.
    is_cube: ClassVar[bool] = False
    #: Whether `describe` may give two different graphs one name.
    freely_named: ClassVar[bool] = False

    def build(self, task: Task) -> Graph | Chain:
        raise NotImplementedError

    def size(self, k: int) -> Size:
        """Roughly. It decides how cases are packed into jobs, and refuses a graph far too large."""
        raise NotImplementedError

    def growth(self) -> Growth | None:
        """How the walk's mixing time is known to grow with the size, if it is known."""
        return None

    def gives_chain(self) -> bool:
        """Whether it may be a chain already, which every claim should then be about."""
        return False

    def describe(self) -> str:
        """The name with the parameters, such as "cycle n=20"."""
        shown = {key: value for key, value in self if value is not False}
        words = [key if value is True else f"{key}={value:.12g}" for key, value in shown.items()]
        return " ".join([self.name, *words])
