"""The names of nodes and states: text as written, and the objects that the user gave."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from walklab.errors import InputError

_TRUTHS = (bool, np.bool_)
_NOT_A_MASK = "To choose nodes by a mask, give labels[mask], with a mask of True and False."


def text_bytes(texts: pa.Array) -> np.ndarray:
    """The bytes of an Arrow array of text, end to end, without a copy."""
    _, offsets, data = texts.buffers()
    if len(texts) == 0 or data is None:
        return np.empty(0, dtype=np.uint8)
    starts = np.frombuffer(offsets, np.int64 if texts.type == pa.large_string() else np.int32)
    return np.frombuffer(data, np.uint8)[starts[texts.offset] : starts[texts.offset + len(texts)]]


def is_numbered(given: Any) -> bool:
    """Whether pandas may have supplied the index. One with a name, as after `groupby`, is data."""
    return given.index.name is None and np.array_equal(given.index, np.arange(len(given)))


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
        if (own := self._own) is None:
            return False
        whole = own.dtype != object or set(map(type, own)) <= {int, np.int64}
        return whole and bool((own == np.arange(len(own))).all())

    @classmethod
    def for_size(cls, n: int, names: Iterable[Any] | None) -> "Labels":
        """`names`, checked to be `n` distinct ones; 0, 1, … if there are none."""
        if names is None:
            return cls(range(n))
        if isinstance(names, dict) and not all(
            value is None or (isinstance(value, Integral) and value == at)
            for at, value in enumerate(names.values())
        ):
            raise InputError(
                "Labels are a list in the order of the nodes, not a dict. If it maps names to "
                "positions, give sorted(names, key=names.get)."
            )
        labels = cls(names)
        if len(labels) != n:
            raise InputError(f"There are {len(labels)} labels for {n} nodes.")
        if not isinstance(names, Labels) and len(labels.arrow.unique()) < n:
            counts = labels.arrow.value_counts()
            repeated = counts.field("values")[int(np.argmax(counts.field("counts")))]
            raise InputError(f"The label {repeated.as_py()!r} names more than one node.")
        return labels

    def renamed(self, names: Iterable[Any]) -> "Labels":
        """New names for these nodes, in their order or in a Series that the old ones index."""
        new, everywhere = Labels.for_size(len(self), names), np.arange(len(self))
        # The index that pandas supplies to a column of the old names does not rename them.
        if hasattr(names, "iloc") and not (is_numbered(names) and new == self):
            places = self.find(Labels(names.keys()))  # type: ignore[attr-defined]
            if np.array_equal(np.sort(places), everywhere):
                return new[np.argsort(places)]
        places = self.find(new)
        is_shuffle = places.min(initial=0) >= 0 and (places != everywhere).any()
        if is_shuffle and not self.arrow.equals(Labels(everywhere).arrow):
            at = int(np.argmax(places != everywhere))
            raise InputError(
                f"labels renames nodes and does not reorder them, so node {self[at]!r} would take "
                f"the name of node {new[at]!r}. Leave it out; to_dict() gives results by node."
            )
        return new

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
        if self._own is not None and self._own.dtype == object and wanted._own is not None:
            # In Python True is 1, so a mask would pass for the nodes 0 and 1.
            kinds = set(map(type, wanted._own)) if wanted._own.dtype == object else ()
            if any(kind in kinds for kind in _TRUTHS):
                for name, node in zip(wanted._own, self._own[found], strict=True):
                    if isinstance(name, _TRUTHS) and not isinstance(node, (*_TRUTHS, str)):
                        raise InputError(f"No node is named {name}. {_NOT_A_MASK}")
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
            if self._twins and (shared := self._twins.intersection(texts.to_pylist())):
                raise InputError(
                    f"The label {min(shared)!r} names more than one node. Give the node itself, "
                    "or make different nodes print differently."
                )
            found[rest] = pc.index_in(texts, self.arrow).fill_null(-1).to_numpy()
        if wanted._own is not None and wanted._own.dtype == object:
            for place in np.flatnonzero(found < 0):  # In Python 2.0 is 2.
                if isinstance(node := wanted._own[place], float) and node.is_integer():
                    found[place] = pc.index(self.arrow, str(int(node))).as_py()
        return found

    @cached_property
    def _places(self) -> dict[Any, int]:
        return {node: place for place, node in enumerate(self.nodes)}

    @cached_property
    def _twins(self) -> set[str]:
        """The texts that unequal nodes share. A search lists states without spelling them."""
        own = self._own
        if own is None or own.dtype != object or len(self.arrow.unique()) == len(own):
            return set()
        with suppress(TypeError):
            counts = Counter(map(str, self._places))
            return {text for text, count in counts.items() if count > 1}
        return set()

    def one_or_several(self, given: Any) -> list[Any]:
        """A list of names, from one or a collection. A tuple or set that is a node is one name."""
        if isinstance(given, str | bytes) or not np.iterable(given):
            return [given]
        if isinstance(given, Hashable):
            with suppress(InputError):
                self.position(given)
                return [given]
        if getattr(given, "shape", None) == (len(self),) and len(self) > 2:
            values = np.asarray(given)
            if values.dtype.kind in "iuf" and np.array_equal(np.unique(values), [0, 1]):
                raise InputError(f"A 0 or 1 for each node is no list of nodes. {_NOT_A_MASK}")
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
