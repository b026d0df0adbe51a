"""What the user may say about a graph. Planning imports this, so it uses no numeric library."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from walklab.errors import InputError, suggestion

REPEATS = ("merge", "count")


@dataclass(frozen=True)
class GraphOptions:
    """The options that files and Python objects share.

    None means that the input decides, and that walklab asks if the input leaves it open.
    A column is given by its name or by its number, counted from 1.

    >>> GraphOptions(where={"Type": "Hyperlink"}).where
    ('Type=Hyperlink',)
    """

    directed: bool | None = None
    #: True insists on weights, and False ignores them.
    weighted: bool | None = None
    #: Whether edges from a node to itself are kept.
    self_loops: bool = True
    #: Reverse every arc; in a matrix, let the columns be the states that are left.
    transpose: bool = False
    #: The columns of a table that hold the two ends of the edges.
    source: str | int | None = None
    target: str | int | None = None
    #: The column or edge attribute that holds the weights.
    weight: str | int | None = None
    #: Keep the edges that meet these conditions, each COLUMN=VALUE or COLUMN!=VALUE.
    where: tuple[str, ...] = ()
    #: An unweighted edge that is listed twice weighs 1 under "merge", and 2 under "count".
    repeats: str | None = None
    #: Edges join nodes of two kinds, such as people and events, which may share names.
    two_mode: bool = False

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if field.type in (bool, bool | None) and value not in (True, False, field.default):
                raise InputError(f"{field.name} must be true or false; got {value!r}.")
        vars(self)["where"] = _conditions(self.where)
        if self.repeats not in (None, *REPEATS):
            raise InputError(f"repeats must be 'merge' or 'count'; got {self.repeats!r}.")
        if self.weighted is False and self.weight is not None:
            raise InputError("A weight column was chosen, yet weights are to be ignored.")

    @classmethod
    def of(cls, **options: Any) -> Self:
        """Options from keywords, with a hint for one that is misspelt."""
        known = [field.name for field in fields(cls)]
        for name in options:
            if name not in known:
                raise InputError(f"There is no reading option {name!r}.{suggestion(name, known)}")
        return cls(**options)

    def refuse(self, names: str, subject: str) -> None:
        """Raise an error if any of the options in `names`, parted by spaces, was given."""
        for field in fields(self):
            if field.name in names.split() and getattr(self, field.name) != field.default:
                raise InputError(
                    f"The option {field.name} does not apply to {subject}. Leave it out."
                )


def setting(name: str, value: object = True) -> str:
    """How to set an option: as a flag, then as a keyword or a key of the config.

    >>> setting("weighted", False), setting("weight", 3)
    ('--unweighted (weighted=False)', '--weight 3 (weight=3)')
    """
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        opposite = f"un{flag}" if name in ("directed", "weighted") else f"no-{flag}"
        return f"--{flag if value else opposite} ({name}={value})"
    spelt = value if value in ("NAME", "COLUMN", "MARK") else repr(value)
    return f"--{flag} {shlex.quote(str(value))} ({name}={spelt})"


def as_overrides(message: str, group: str) -> str:
    """`message` for a study, where each option that `setting` spelt is a setting of `group`.

    >>> as_overrides(f"Pass {setting('weighted', False)} or {setting('weight', 'km')}.", "graph")
    'Pass graph.weighted=false or graph.weight=km.'
    """
    spelt = r"--[\w-]+(?: ('[^']*'|\S+))? \((\w+)=([^()]*)\)"
    return re.sub(
        spelt, lambda found: f"{group}.{found[2]}={found[1] or found[3].lower()}", message
    )


def _conditions(where: Any) -> tuple[str, ...]:
    if isinstance(where, Mapping):
        where = [f"{column}={value}" for column, value in where.items()]
    conditions = tuple(where) if isinstance(where, list | tuple) else (where,) if where else ()
    for condition in conditions:
        if not isinstance(condition, str) or "=" not in condition[1:]:
            raise InputError(f"A row filter is COLUMN=VALUE or COLUMN!=VALUE; got {condition!r}.")
    return conditions
