"""The names of nodes and states: text, exactly as written."""

from collections.abc import Iterable, Iterator, Sequence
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

    Index it with a position, a slice, a mask or an array of positions.
    """

    def __init__(self, names: Iterable[Any]) -> None:
        if isinstance(names, Labels):
            names = names.arrow
        elif isinstance(names, range):
            names = pa.array(np.arange(names.start, names.stop, names.step))
        elif isinstance(names, pa.ChunkedArray):
            names = names.combine_chunks()
        elif not isinstance(names, pa.Array):
            names = pa.array([str(name) for name in names], pa.large_string())
        self.arrow: pa.Array = pc.cast(names, pa.large_string())

    @classmethod
    def for_size(cls, n: int, names: Iterable[Any] | None) -> "Labels":
        """`names`, checked to be `n` distinct ones; "0", "1", … if there are none."""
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
        """Where each of `names` stands."""
        wanted = Labels(names)
        found = pc.index_in(wanted.arrow, self.arrow).fill_null(-1).to_numpy()
        if (found < 0).any():
            raise InputError(
                f"No node is named {wanted[int(np.argmin(found))]!r}; there are {self}."
            )
        return found.astype(np.int64)

    def __len__(self) -> int:
        return len(self.arrow)

    def __getitem__(self, where: Any) -> Any:
        if isinstance(where, int | np.integer):
            return self.arrow[int(where)].as_py()
        return Labels(self.arrow.take(np.arange(len(self))[where]))

    def __contains__(self, name: object) -> bool:
        return pc.index(self.arrow, str(name)).as_py() >= 0

    def __iter__(self) -> Iterator[str]:
        return iter(self.arrow.to_pylist())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.arrow.to_numpy(zero_copy_only=False), dtype=dtype)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Labels | list | tuple) and list(self) == list(other)

    def __repr__(self) -> str:
        more = f", … ({len(self):,} in all)" if len(self) > 6 else ""
        return f"[{', '.join(map(repr, self.arrow[:6].to_pylist()))}{more}]"
