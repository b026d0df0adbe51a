"""Draws from anyone's sampler."""

import re
from dataclasses import dataclass

import numpy as np

from walklab.errors import InputError
from walklab.graphs.headings import numeric_order, plain
from walklab.graphs.intake.cells import is_numeric, is_whole, quoted
from walklab.graphs.intake.choice import column_notes
from walklab.graphs.intake.columns import Columns, Layout, Table
from walklab.graphs.intake.conventions import sentence
from walklab.graphs.intake.edge_table import node_names
from walklab.graphs.intake.found import counted, listing
from walklab.graphs.labels import Labels
from walklab.graphs.numbering import Names, number_nodes
from walklab.io import limits
from walklab.io.draw_values import BITS, are_values, site_columns, state_length, states
from walklab.io.formats.npz import is_numpy, load_arrays
from walklab.io.options import PathName, ReadOptions
from walklab.io.source import Source, opened
from walklab.io.tables.layout import lay_out
from walklab.io.tables.sheets import open_table
from walklab.io.tables.text import Text

_CHAIN = ("chain", "chainid", "chains")
_DRAW = ("iteration", "draw", "iter", "step", "sample", "t")
_STATE = ("state", "bits", "bitstring")
_TIMES = ("numoccurrences",)
_NOT_SITES = (
    *("", "unnamed0", "index", "lp", "logf", "logp", "energy", "chainbreakfraction"),
    *(*_CHAIN, *_DRAW, *_TIMES),
)


#: The values, the chains' names, the notes, and the sites' headings.
_Read = tuple[np.ndarray, Labels, list[str], tuple[str, ...] | None]


@dataclass(frozen=True)
class DrawsFile:
    """The draws in a file."""

    #: Each site's value, 0, 1, …, in an array of shape (chains, draws, sites).
    states: np.ndarray
    chains: Labels
    #: What was found and decided.
    notes: tuple[str, ...]
    #: The heading of each site's column, if it has one.
    columns: tuple[str, ...] | None = None


@dataclass(frozen=True)
class _Part:
    chains: Names
    draws: np.ndarray
    values: np.ndarray
    lines: np.ndarray
    #: How often each row counts.
    times: np.ndarray


def read_draws(path: PathName) -> DrawsFile:
    """The draws in the CSV, Excel, Parquet or .npy file at `path`.

    A table has the columns `chain` and `draw`, each optional, and then a column for each site or
    one column `state` of strings such as 0010. Values are 0, 1, 2, …, or spins −1/+1, or
    true/false. Rows may come in any order. Stan's warm-up is left out, and dimod's rows count as
    often as `num_occurrences` says. Chains of unequal length are cut to the shortest, and the notes
    say so; that is refused if it would lose most draws. An array has the shape
    (chains, draws, sites) or (draws, sites).

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "draws.csv")
    ...     _ = path.write_text("chain,draw,state\\na,2,011\\na,1,001\\n")
    ...     read_draws(path).states.tolist()
    [[[0, 0, 1], [0, 1, 1]]]
    """
    with opened(path) as source:
        values, chains, notes, columns = (_from_array if is_numpy(source) else _from_table)(source)
        spins, largest = bool(values.min() < 0), int(values.max())
        if spins and (largest > 1 or not values.all()):
            other = largest if largest > 1 else 0
            raise InputError(f"The draws hold −1 and {other}; values are either 0/1/… or −1/+1.")
        count, length, k = values.shape
        what = "spins, with +1 as the bit 1" if spins else "bits"
        read = (
            f"Read {source.name}: {counted(count, 'chain')} of {counted(length, 'draw')} of {k:,} "
            f"{what if largest < 2 else f'sites, with values up to {largest:,}'}."
        )
        kept = np.ascontiguousarray(
            values > 0 if spins else values, np.min_scalar_type(max(largest, 1))
        )
        return DrawsFile(kept, chains, (read, *notes), columns)


def _from_array(source: Source) -> _Read:
    arrays = load_arrays(source)
    if len(arrays) != 1 and "states" not in arrays:
        raise InputError("The archive should hold one array, or one called 'states'.")
    array = arrays.get("states", next(iter(arrays.values())))
    if array.ndim not in (2, 3) or array.size == 0 or array.dtype.kind not in "biuf":
        raise InputError(
            f"The array has shape {array.shape} and type {array.dtype}; expected numbers of shape "
            "(chains, draws, k) or (draws, k)."
        )
    if array.dtype.kind != "b" and not (good := are_values(array)).all():
        at = tuple(map(int, np.unravel_index(np.argmin(good), array.shape)))
        raise InputError(
            f"The entry at {at} is {array[at]}, which is not a bit, a spin or a small whole number."
        )
    values = array.astype(np.int8 if array.max() < 128 else np.int16).reshape(-1, *array.shape[-2:])
    others = [name for name in arrays if arrays[name] is not array]
    return values, Labels(range(len(values))), [f"Ignored {listing(others)}."] * bool(others), None


def _from_table(source: Source) -> _Read:
    def judge(cells: list[str]) -> bool | None:
        filled = [cell for cell in cells if cell]
        if all(cell in BITS for cell in filled):
            return cells == ["", "0", "1"] and cells is table.head[0].cells  # pandas' header
        numbered = len(filled) > 2 and filled == [str(j) for j in range(len(filled))]
        known = {*_CHAIN, *_DRAW, *_STATE, *_TIMES} & set(map(plain, filled))
        return True if numbered or known else None

    options = ReadOptions()
    table = open_table(source, options)
    layout = lay_out(table, options, judge)
    chain, draw, state, times = (_named(layout, n) for n in (_CHAIN, _DRAW, _STATE, _TIMES))
    names = layout.names or ["site"] * layout.width
    sites = [j for j in layout.used if plain(names[j]) not in _NOT_SITES and names[j][-2:] != "__"]
    if state is None and len(sites) == 1 and not set(layout.cells(sites[0])) <= set(BITS):
        state = sites[0]
    sites = [j for j in sites if not (layout.names and _is_words(layout.cells(j)))]
    order = numeric_order([names[j] for j in sites])
    sites = [sites[j] for j in order] if state is None else [state]
    if not sites:
        raise InputError("There is no column for a site, and no column 'state'.")
    k = len(sites) if state is None else state_length(layout.sample[0][state])

    def read_block(block: Columns) -> _Part:
        rows = len(block.lines)
        return _Part(
            np.zeros(rows, np.int32) if chain is None else node_names(block, chain, "chain"),
            block.lines if draw is None else block.numbers([draw], "draw number")[:, 0],
            site_columns(block, sites, layout) if state is None else states(block, state, k),
            block.lines,
            np.ones(rows, np.int64) if times is None else _occurrences(block, times),
        )

    parts = list(layout.read(read_block))
    index = None if names[0] else 0
    notes = [*layout.notes, *column_notes(layout, None, [index, chain, draw, times, *sites])]
    if layout.names and names[0] == "0":
        notes.append(f"took line {layout.header_line} for the numbers of the columns")
    repeats = np.concatenate([part.times for part in parts])
    if warm_up := _warm_up(table, np.concatenate([part.lines for part in parts])):
        repeats[:warm_up] = 0
        notes.append(f"left out {counted(warm_up, 'draw')} of warm-up")
    if (repeats > 1).any():
        notes.append("repeated each row as often as it occurred, so the draws are in no real order")
    limits.within(int(repeats.sum()) * k, limits.WHOLE_FILE_BYTES, "values", "The draws have")
    values, chains, more = _in_chains(parts, repeats)
    headings = tuple(names[j] for j in sites) if layout.names and state is None else None
    return values, chains, [*sentence(notes), *more], headings


def _is_words(cells: list[str]) -> bool:
    return bool(cells) and not any(cell in BITS or is_numeric(cell) for cell in cells)


def _occurrences(block: Columns, column: int) -> np.ndarray:
    counts = block.numbers([column], "number of occurrences", signed=False)[:, 0]
    if (wrong := (counts % 1 > 0) | (counts > limits.EDGES)).any():
        row = int(np.argmax(wrong))
        raise InputError(f"{block.place(row)} occurs {counts[row]:g} times, which cannot be.")
    return counts.astype(np.int64)


def _warm_up(table: Table, lines: np.ndarray) -> int:
    """How many of the first rows are Stan's warm-up, by its comments among and above them."""
    comments = table.comments if isinstance(table, Text) else []
    ends = sorted(line for line, text in comments if "adaptation terminated" in text.lower())
    if len(ends) > 1:
        raise InputError(
            f"A second run of Stan ends its warm-up on line {ends[1]}. Give one run, or a table "
            "with a column 'chain' and without warm-up."
        )
    if ends:
        return int(np.searchsorted(lines, ends[0]))
    said = dict(
        re.findall(
            r"(?m)^#\s*(\w+)\s*=\s*(\w+)",
            "\n".join([*table.remarks, *(text for _, text in comments)]).lower(),
        )
    )
    if said.get("save_warmup") not in ("1", "true") or said.get("algorithm") == "fixed_param":
        return 0
    steps, thin = said.get("num_warmup", said.get("warmup", "")), said.get("thin", "1")
    if not (is_whole(steps) and is_whole(thin) and int(thin)):
        raise InputError("The file says that its warm-up was saved, but not how long that was.")
    return -(-int(steps) // int(thin))


def _named(layout: Layout, names: tuple[str, ...]) -> int | None:
    words = [plain(name) for name in layout.names or []]
    return next((words.index(name) for name in names if name in words), None)


def _in_chains(parts: list[_Part], repeats: np.ndarray) -> tuple[np.ndarray, Labels, list[str]]:
    """The rows, each so often repeated, by chain and draw, as an array of equally long chains."""
    numbered = number_nodes(*([part.chains for part in parts],) * 2)
    chain, names = numbered.sources, numbered.labels
    draws, values, lines = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("draws", "values", "lines")
    )
    words = [name for name in names if not is_whole(name)]
    if words and len(words) < len(names):
        line = lines[chain == names.position(words[0])][0]
        raise InputError(f"Line {line} has the chain {quoted(words[0])}, but others have numbers.")
    order = np.lexsort((draws, chain))
    same_chain, steps = np.diff(chain[order]) == 0, np.diff(draws[order])
    if (repeated := np.flatnonzero(same_chain & (steps == 0))).size:
        first, second = order[repeated[0] : repeated[0] + 2]
        raise InputError(
            f"Line {lines[second]} repeats draw {draws[first]:.15g} of chain "
            f"{quoted(names[chain[first]])}, from line {lines[first]}. Several chains need a "
            "column 'chain'."
        )
    order = np.repeat(order, repeats[order])
    lengths, notes = np.bincount(chain[order], minlength=len(names)), []
    if not lengths.all():
        raise InputError("No draws are left. The run may have stopped during its warm-up.")
    shortest = int(lengths.min())
    name = quoted(names[int(lengths.argmin())])
    if 2 * shortest * len(lengths) < len(order) or shortest == 1 < lengths.max():
        line = lines[chain == lengths.argmin()][0]
        raise InputError(
            f"Chain {name} (line {line}) has {counted(shortest, 'draw')} "
            f"and another has {lengths.max():,}, so cutting all to one length would lose too many. "
            "Leave that chain out."
        )
    if lengths.max() > shortest:
        notes.append(
            f"The chains have from {shortest:,} draws (chain {name}) to {lengths.max():,}. Kept "
            f"the first {shortest:,} of each, leaving out {len(order) - shortest * len(lengths):,}."
        )
    if draws.dtype.kind == "f" and np.unique(steps[same_chain].round(9)).size > 1:
        notes.append("The draws are not evenly numbered; they are taken as consecutive.")
    kept = order[(np.cumsum(lengths) - lengths)[:, None] + np.arange(shortest)]
    return values[kept], names, notes
