"""From the names at the ends of edges to positions, without a Python object for each name."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from walklab.graphs.edges import Edges
from walklab.graphs.labels import Labels, text_bytes

#: One end of some edges: whole numbers where every name spells one, otherwise text.
Names: TypeAlias = np.ndarray | pa.Array


def compact_names(names: pa.Array) -> Names:
    """The names as whole numbers if nothing is lost by that: 7 and 10, but not 007 or +1."""
    if pa.types.is_integer(names.type) and pc.min(names).as_py() in range(2**31):
        largest = pc.max(names).as_py()
        if largest < 2**63:
            return names.to_numpy().astype(np.int32 if largest < 2**31 else np.int64)
    names = names.cast(pa.string())
    digits = text_bytes(names)
    if digits.size == 0 or digits.min() < ord("0") or digits.max() > ord("9"):
        return names if len(names) else np.empty(0, np.int32)
    starts = np.frombuffer(names.buffers()[1], np.int32, len(names) + 1, 4 * names.offset)
    lengths = np.diff(starts)
    longest = lengths.max()
    if lengths.min() == 0 or longest > 18:
        return names
    if ((digits.take(starts[:-1] - starts[0]) == ord("0")) & (lengths > 1)).any():
        return names
    return names.cast(pa.int32() if longest < 10 else pa.int64()).to_numpy()


def number_nodes(
    sources: Sequence[Names], targets: Sequence[Names], listed: Sequence[Names] = ()
) -> Edges:
    """Edges between named nodes, given in blocks; `listed` nodes exist even without an edge.

    Nodes stand in numeric order if all names are whole numbers, otherwise as they first appear.
    """
    blocks = [*listed, *sources, *targets]
    count, start = sum(map(len, sources)), sum(map(len, listed))
    if all(isinstance(block, np.ndarray) for block in blocks):
        positions, labels = _by_value(np.concatenate([np.empty(0, np.int32), *blocks]))
    else:
        text = pa.chunked_array([pa.array(block).cast(pa.string()) for block in blocks])
        codes, names = _encoded(text.cast(pa.large_string()))
        turn = np.concatenate([np.arange(-start, 0), *(np.arange(i, 2 * count, 2) for i in (0, 1))])
        first_seen = np.full(len(names), 2 * count)
        np.minimum.at(first_seen, codes, turn)
        positions, labels = _ordered(codes, names, first_seen)
    return Edges(positions[start : start + count], positions[start + count :], None, labels)


def _by_value(ids: np.ndarray) -> tuple[np.ndarray, Labels]:
    largest = int(ids.max(initial=0))
    if largest > 4 * len(ids):
        codes, names = _encoded(pa.chunked_array([ids]))
        return _ordered(codes, names, names.to_numpy())
    present = np.zeros(largest + 1, dtype=bool)
    present[ids] = True
    labels = Labels(pa.array(np.flatnonzero(present)))
    if present[ids.min(initial=largest) :].all():
        ids -= largest + 1 - len(labels)
        return ids, labels
    return (np.cumsum(present, dtype=np.int32) - 1)[ids], labels


def _encoded(names: pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    """Each name as a position among the distinct names, and those."""
    chunks = names.dictionary_encode().chunks
    return np.concatenate([chunk.indices.to_numpy() for chunk in chunks]), chunks[-1].dictionary


def _ordered(codes: np.ndarray, names: pa.Array, key: np.ndarray) -> tuple[np.ndarray, Labels]:
    order = np.argsort(key)
    rank = np.empty(len(order), dtype=np.int32)
    rank[order] = np.arange(len(order))
    return rank[codes], Labels(names.take(order))
