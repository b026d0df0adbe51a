"""GML, parsed by igraph once the liberties that Gephi and others take have been undone."""

import html
import re
import tempfile
import warnings
from typing import Any

import numpy as np

from walklab.errors import InputError
from walklab.graphs.edges import Edges
from walklab.graphs.headings import weight_columns
from walklab.graphs.intake.attributes import with_attributes
from walklab.graphs.intake.found import Found, directions, listing
from walklab.graphs.labels import Labels
from walklab.io.format import Format, Reading
from walklab.io.records import node_labels
from walklab.io.source import decoded, printable, refusing

_ABOVE = r"(\s*(#|Creator\b|Version\b)[^\n\[]*+(\[[^\n]*\][^\n\[]*)?\n)*+"
_ENTITY = re.compile(r"&#?\w+;")
_TEXT = r'"[^"]*"'
_DIRECTED = "statesDirected"
# Each branch starts with a plain letter, which lets the search skip ahead.
_DIRECTION = re.compile(rf"{_TEXT}|#.*|d(?<!\wd)(irected)\b|g(?<!\wg)(raph\s*\[)")
_ID = re.compile(rf"{_TEXT}|\b(id|source|target)\s+({_TEXT}|[^\s\[\]]+)")


def _read(reading: Reading) -> Found:
    text = decoded(reading.source.whole())
    above = re.match(_ABOVE, text, re.IGNORECASE)
    text = "\n" * above[0].count("\n") + text[above.end() :] if above else text
    bare = re.sub(rf"{_TEXT}|#.*", '""', text)
    if len(re.findall(r"graph\s*\[", bare)) > 1:
        raise InputError("The file holds several graphs. Export the one that you want.")
    names: dict[str, int] = {}
    if re.search(r"id\s+[^\s\d-]", bare) or 'source ""' in bare:
        text = _ID.sub(lambda match: _numbered(match, names), text)
    graph, asides = _parse(_as_directed(text))
    declared = _DIRECTED in graph.attributes() and bool(graph[_DIRECTED])
    if own := [name for name in graph.attributes() if name not in ("multigraph", _DIRECTED)]:
        asides.append(f"ignored the graph's {listing(own)}")
    of_nodes, of_edges = (
        {name: _values(items[name]) for name in items.attributes()}
        for items in (graph.vs, graph.es)
    )
    numbers = of_nodes.pop("id", [None] * graph.vcount())
    if None in numbers:
        raise InputError("A node has no id.")
    ids = Labels(map(list(names).__getitem__ if names else str, numbers))
    labels, notes, more = node_labels(ids, of_nodes, of_nodes.__getitem__, prefer_ids=False)
    if re.search(r"\s[+-]?nan[\s\]]", bare.lower()):
        _check_nan(bare, reading)
    ends = np.fromiter(graph.get_edgelist(), dtype=(np.int32, 2), count=graph.ecount())
    multigraph = "multigraph" in graph.attributes() and bool(graph["multigraph"])
    for name in ("id", "key")[: 1 + multigraph]:
        of_edges.pop(name, None)
    direction: dict[str, Any] = {"directed": declared}
    if stated := of_edges.pop(_DIRECTED, None):
        direction = directions(np.array([not (declared if v is None else v) for v in stated]))
    edges = Edges(ends[:, 0], ends[:, 1], None, labels)
    found = Found(
        edges, "GML", notes=notes, asides=asides + more, multigraph=multigraph, **direction
    )
    return with_attributes(found, of_edges, reading.options)


def _as_directed(text: str) -> str:
    """igraph sorts the ends of undirected edges. So it is told that all are arcs, and what the
    graph or, in Gephi's files, each edge says of itself is kept under another name."""
    return _DIRECTION.sub(
        lambda word: _DIRECTED if word[1] else word[0] + " directed 1 " * bool(word[2]), text
    )


def _numbered(match: re.Match[str], names: dict[str, int]) -> str:
    """igraph takes only whole numbers for ids."""
    if not match[1]:
        return match[0]
    number = names.setdefault(match[2].strip('"'), len(names))
    return f"{match[1]} {number}"


def _parse(text: str) -> tuple[Any, list[str]]:
    """The graph, and igraph's warnings. It aborts on a message that is not UTF-8, hence ASCII."""
    import igraph

    errors = igraph.InternalError, NotImplementedError, OverflowError, ValueError
    with tempfile.TemporaryFile() as file, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        file.write(text.encode("ascii", "xmlcharrefreplace"))
        file.seek(0)
        with refusing("This is not valid GML, or is cut short", ValueError):
            try:
                graph = igraph.Graph.Read_GML(file)
            except errors as error:
                raise ValueError(re.sub(r"^Error at \S+ | -- .*$", "", str(error))) from None
    said = [str(warning.message) for warning in caught]
    nested = {match[1] for line in said if (match := re.search(r"Composite.*?'(\w+)'", line))}
    # Entities are turned back into letters afterwards.
    others = {line for line in said if not re.search("Composite|entit", line)}
    return graph, [
        *(f"ignored the nested {name!r}" for name in sorted(nested)),
        *(f"igraph warns: {printable(line).rstrip('.')}" for line in sorted(others)[:3]),
    ]


def _values(given: list[Any]) -> list[Any]:
    """igraph gives floats or text, with NaN or "" where a record lacks the attribute."""
    if given and isinstance(given[0], str):
        return [_ENTITY.sub(lambda e: html.unescape(e[0]), text) or None for text in given]
    return [None if v != v else int(v) if v.is_integer() and abs(v) < 2**53 else v for v in given]


def _check_nan(bare: str, reading: Reading) -> None:
    """A weight of NaN would pass for a missing one."""
    for name in set(re.findall(r"(?i)(\w+)\s+[+-]?nan[\s\]]", bare)):
        chosen = reading.options.weight
        if reading.options.weighted is not False and (
            name == chosen if chosen else weight_columns([name])
        ):
            raise InputError(f"An edge has NaN for its {name!r}.")


FORMAT = Format(
    "GML", _read, "encoding weight where", rf"{_ABOVE}\s*graph\s*\[".encode(), (".gml",)
)
