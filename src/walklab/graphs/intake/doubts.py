"""Signs that the names of nodes do not mean what they seem to, seen once all are known."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from walklab.errors import InputError
from walklab.graphs.intake.cells import is_numeric, quoted
from walklab.graphs.intake.found import counted, listing
from walklab.graphs.intake.options import setting
from walklab.graphs.labels import Labels, text_bytes

_MISSING = ("NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null", "None", "\\N", "-", "?")
_WHOLE = r"^(0|[1-9]\d*)$"
# pandas writes 12.0 in a column that once had a gap, and R writes 100000 as 1e+05.
_AS_FLOAT = r"^(\d+[.,]0+|\d([.,]\d+)?[eE]\+\d\d)$"
# A spreadsheet saves a number of twelve digits or more as it shows it, with six.
_ROUNDED = r"^\d([.,]\d{1,5})?E\+(1[1-9]|[2-9]\d)$"
_BRACKETED = re.compile(r"\[.*\]|\(.*\)|\{.*\}")


def check_brackets(sources: list[str], targets: list[str]) -> None:
    """Refuse one end that is always in brackets beside one that never is: it lists nodes."""
    for these, those in (targets, sources), (sources, targets):
        if all(map(_BRACKETED.fullmatch, these)) and not any(map(_BRACKETED.fullmatch, those)):
            for cell in (cell for cell in these if "," in cell or " " in cell):
                raise InputError(
                    f"The cell {quoted(cell)} looks like a list of nodes. Give each edge a row, "
                    "with one node in each of two columns. If it is the name of a second kind of "
                    f"node, pass {setting('two_mode')}."
                )


def check_names(labels: Labels) -> None:
    """Refuse names that would make another graph than was meant."""
    if pc.equal(labels.arrow, "//").true_count:
        raise InputError("A row has '//' in place of a node. Start comments with # instead.")
    _check_numbered_nodes(labels)


def _check_numbered_nodes(labels: Labels) -> None:
    """Among numbered nodes, refuse a spelling that splits one node in two or merges several."""
    if not all(map(is_numeric, labels.arrow[:10].to_pylist())):
        return
    rest = labels.arrow.filter(pc.invert(pc.match_substring_regex(labels.arrow, _WHOLE)))
    if len(rest) == 0 or len(_matching(rest, _AS_FLOAT)) < len(rest):
        return
    if len(rounded := _matching(rest, _ROUNDED)):
        raise InputError(
            f"The node {quoted(rounded[0].as_py())} is a long id that a spreadsheet has rounded, "
            "which merges different nodes. Export the ids again, as text."
        )
    values = pc.replace_substring(rest, ",", ".").cast(pa.float64()).to_pylist()
    if twins := first_twins(rest, Labels(f"{value:.0f}" for value in values).arrow, labels):
        raise InputError(
            f"Some rows have the node {twins[0]} and others {twins[1]}. Labels are text, so these "
            "would be different nodes; write all numbers alike."
        )


def doubtful_names(labels: Labels, began_as_numbers: bool) -> list[str]:
    """Notes on names that are kept as written, but may not be meant as the names of nodes."""
    strays = _stray_names(labels) if began_as_numbers else []
    return [*_lookalikes(labels), *_missing_values(labels), *_lists(labels), *strays]


def _missing_values(labels: Labels) -> list[str]:
    short = labels.arrow.filter(pc.less_equal(pc.binary_length(labels.arrow), 4))
    marks = short.filter(pc.is_in(short, pa.array(_MISSING, short.type))).to_pylist()
    return [f"{listing(marks)} may mark a missing value, but is taken for a node"] * bool(marks)


def _lists(labels: Labels) -> list[str]:
    """A note on a name such as b;c beside a node b or c."""
    letters = text_bytes(labels.arrow).tobytes()
    for mark in (mark for mark in ";|," if mark.encode() in letters):
        names = labels.arrow.filter(pc.match_substring(labels.arrow, mark))
        parts = pc.split_pattern(names, mark)
        known = pc.is_in(pc.utf8_trim_whitespace(parts.flatten()), labels.arrow)
        if known.true_count:
            name = names[pc.list_parent_indices(parts).filter(known)[0].as_py()].as_py()
            return [f"{quoted(name)} looks like a list of nodes, but is taken for one node"]
    return []


def _stray_names(labels: Labels) -> list[str]:
    """A note on the words among nodes that began as numbers: a footer, say, or a second header."""
    words = _matching(labels.arrow, r"\D")
    if len(words) == 0:
        return []
    are = counted(len(words), "label is", "labels are")
    return [
        f"unlike those of the first rows, {are} not just digits, such as {quoted(words[0].as_py())}"
    ]


def _lookalikes(labels: Labels) -> list[str]:
    """A note on nodes that differ only in letter case, outer spaces, or how a letter is encoded."""
    names = labels.arrow
    is_ascii = text_bytes(names).max(initial=0) < 128
    folded = pc.ascii_lower(names) if is_ascii else pc.utf8_lower(pc.utf8_normalize(names, "NFKD"))
    folded = pc.ascii_trim_whitespace(folded)
    if folded.equals(names) or len(counts := folded.value_counts()) == len(names):
        return []
    shared = counts.field("values").filter(pc.greater(counts.field("counts"), 1))
    one, other = map(quoted, names.filter(pc.equal(folded, shared[0]))[:2].to_pylist())
    return [f"{one} and {other} look alike but are different nodes"]


def _matching(names: pa.Array, pattern: str) -> pa.Array:
    return names.filter(pc.match_substring_regex(names, pattern))


def first_twins(names: pa.Array, respelt: pa.Array, labels: Labels) -> list[str]:
    """Both spellings, quoted, of the first name whose other spelling is a node too."""
    at = pc.index(pc.is_in(respelt, labels.arrow), True).as_py() if len(names) else -1
    return [quoted(spelling[at].as_py()) for spelling in (names, respelt)] if at >= 0 else []
