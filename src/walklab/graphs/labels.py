"""The names of nodes and states: text as written, and the objects that the user gave."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from walklab.errors import InputError


def text_bytes(texts: pa.Array) -> np.ndarray:
    """The bytes of an Arrow array of text, end to end, without a copy."""
    _, offsets, data = texts.buffers()
    if len(texts) == 0 or data is None:
        return np.empty(0, dtype=np.uint8)
    starts = np.frombuffer(offsets, np.int64 if texts.type == pa.large_string() else np.int32)
    return np.frombuffer(data, np.uint8)[starts[texts.offset] : starts[texts.offset + len(texts)]]


class Labels(Sequence[str]):
    """A read-only sequence of names, held in Arrow so that millions cost little.

    Index it with a position, a slice, a mask or an array of positions. Names that were given as
    other objects than text, such as numbers or tuples, are kept as `nodes` and spelled by `str`.

    >>> labels = Labels([(0, 0), (0, 1)])
    >>> labels, labels.nodes, labels.position((0, 1))
    (['(0, 0)', '(0, 1)'], [(0, 0), (0, 1)], 1)
    """

    #: The user's own nodes, as an array of integers or of objects; None if the text is all.
    _own: np.ndarray | None = None

    def __init__(self, names: Iterable[Any]) -> None:
        if isinstance(names, Labels) and names._own is not None:
            vars(self).update(vars(names))
        elif isinstance(names, Labels):
            self.arrow = names.arrow
        elif isinstance(names, pa.ChunkedArray):
            self.arrow = pc.cast(names, pa.large_string()).combine_chunks()
        elif isinstance(names, pa.Array):
            self.arrow = pc.cast(names, pa.large_string())
        elif isinstance(names, range):
            self._own = np.arange(names.start, names.stop, names.step)
        elif isinstance(names, np.ndarray) and names.dtype.kind in "iu" and names.ndim == 1:
            self._own = names.copy()
        else:
            self._own = np.fromiter(names, dtype=object)

    @cached_property
    def arrow(self) -> pa.Array:
        """The names as an Arrow array of text."""
        assert self._own is not None
        if self._own.dtype != object:
            return pc.cast(pa.array(self._own), pa.large_string())
        return pa.array([str(node) for node in self._own], pa.large_string())

    @property
    def nodes(self) -> list[Any]:
        """The nodes as the user gave them. Those that a file names are text."""
        return list(self) if self._own is None else self._own.tolist()

    @property
    def are_positions(self) -> bool:
        """Whether the nodes are the numbers 0, 1, … in that order."""
        own = self._own
        return own is not None and own.dtype != object and bool((own == np.arange(len(own))).all())

    @classmethod
    def for_size(cls, n: int, names: Iterable[Any] | None) -> "Labels":
        """`names`, checked to be `n` distinct ones; 0, 1, … if there are none."""
        if names is None:
            return cls(range(n))
        labels = cls(names)
        if len(labels) != n:
            raise InputError(f"There are {len(labels)} labels for {n} nodes.")
        if not isinstance(names, Labels) and len(labels.arrow.unique()) < n:
            counts = labels.arrow.value_counts()
            repeated = counts.field("values")[int(np.argmax(counts.field("counts")))]
            raise InputError(f"The label {repeated.as_py()!r} names more than one node.")
        return labels

    def position(self, name: Any) -> int:
        """Where `name` stands. A number means the label that spells it, never a position."""
        return int(self.positions([name])[0])

    def positions(self, names: Iterable[Any]) -> np.ndarray:
        """Where each of `names` stands. A name is a node, or the text that spells one."""
        wanted = Labels(names)
        found = self.find(wanted)
        if (found < 0).any():
            name = wanted[int(np.argmin(found))]
            alike = self.arrow.filter(pc.equal(pc.utf8_lower(self.arrow), name.strip().lower()))
            hint = f" Did you mean {alike[0].as_py()!r}?" if len(alike) else ""
            raise InputError(f"No node is named {name!r}; there are {self}.{hint}")
        return found

    def find(self, wanted: "Labels") -> np.ndarray:
        """Where each of `wanted` stands, or −1. Equal objects match even if they print apart."""
        found = np.full(len(wanted), -1)
        if self._own is not None and self._own.dtype == object:
            with suppress(TypeError):  # What cannot be hashed is known by its text alone.
                found[:] = [self._places.get(node, -1) for node in wanted.nodes]
        elif self._own is not None and len(wanted) == 1 and type(wanted.nodes[0]) is int:
            # One number is found far sooner than all the labels are spelled.
            found[:] = np.append(np.flatnonzero(self._own == wanted.nodes[0]), -1)[0]
        if (rest := found < 0).any():
            texts = wanted.arrow.filter(rest)
            found[rest] = pc.index_in(texts, self.arrow).fill_null(-1).to_numpy()
        if wanted._own is not None and wanted._own.dtype == object:
            for place in np.flatnonzero(found < 0):  # In Python 2.0 is 2.
                if isinstance(node := wanted._own[place], float) and node.is_integer():
                    found[place] = pc.index(self.arrow, str(int(node))).as_py()
        return found

    @cached_property
    def _places(self) -> dict[Any, int]:
        return {node: place for place, node in enumerate(self.nodes)}

    def one_or_several(self, given: Any) -> list[Any]:
        """A list of names, from one or a collection. A tuple or set that is a node is one name."""
        if isinstance(given, str | bytes) or not np.iterable(given):
            return [given]
        if isinstance(given, Hashable):
            with suppress(InputError):
                self.position(given)
                return [given]
        return list(given)

    def __len__(self) -> int:
        return len(self.arrow if self._own is None else self._own)

    def __getitem__(self, where: Any) -> Any:
        if isinstance(where, int | np.integer):
            return self.arrow[int(where)].as_py() if self._own is None else str(self._own[where])
        if self._own is not None:
            return Labels(self._own[where])
        if not (isinstance(where, np.ndarray) and where.dtype.kind in "iu" and (where >= 0).all()):
            where = np.arange(len(self))[where]
        return Labels(self.arrow.take(where))

    def __contains__(self, name: object) -> bool:
        return bool(self.find(Labels([name]))[0] >= 0)

    def __iter__(self) -> Iterator[str]:
        return iter(self.arrow.to_pylist())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.arrow.to_numpy(zero_copy_only=False), dtype=dtype)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Labels | list | tuple) and list(self) == list(other)

    def __repr__(self) -> str:
        more = f", … ({len(self):,} in all)" if len(self) > 6 else ""
        return f"[{', '.join(repr(self[i]) for i in range(min(len(self), 6)))}{more}]"
