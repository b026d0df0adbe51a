"""What people call the columns of a table of edges."""

import re
from collections.abc import Sequence

_SOURCE = "source|src|from|origin|tail|sender|citing|follower|parent"
_TARGET = "target|tgt|trg|destination|dest|dst|to|head|receiver|recipient|cited|followee|child"
_NODE = "(node|vertex|state|page|url|user|station)?(id|name|label)?"
_PAIRS = [("u", "v"), ("i", "j"), ("row", "col"), ("row", "column")]
_NUMBERED = "(node|vertex|id|v|n|user|person|character|protein|gene|author|actor|name)(id)?"
_WEIGHT = r"(edge)?weights?|w|wt|counts?|value|strength|prob(ability)?|freq(uency)?"
_TIME_OR_ID = (
    r"(.*(time(?!s$)|stamp|date|year|month|day|epoch|created|updated).*"
    r"|t|ts|(edge|row|link)?(id|index|key|no|number)|.*edgekey|unnamed\d*|rownames?|)"
)


def plain(name: object) -> str:
    """A heading without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", str(name)).casefold()


def numeric_order(names: Sequence[str]) -> list[int]:
    """The places of headings such as x2 and x10, by their numbers; of any others, as they stand."""
    parts = [part for name in names if (part := re.fullmatch(r"(\D*)([0-9]{1,9})(\D*)", name))]
    alike = len(parts) == len(names) and len({(part[1], part[3]) for part in parts}) == 1
    return sorted(range(len(names)), key=lambda j: int(parts[j][2]) if alike else j)


def end_columns(names: Sequence[object]) -> tuple[int, int] | None:
    """Which columns hold the two ends of each edge, if their names tell.

    >>> end_columns(["Type", "FromNodeId", "ToNodeId"])
    (1, 2)
    """
    words = [plain(name) for name in names]
    # Surest first: beside from and to, a source is the data's, and start and end are times.
    patterns = [
        ("source|src", "target|destination|dest|dst"),
        ("from", "to"),
        (f"{_NODE}({_SOURCE}){_NODE}", f"{_NODE}({_TARGET}){_NODE}"),
        (f"{_NODE}({_SOURCE}|start){_NODE}", f"{_NODE}({_TARGET}|end){_NODE}"),
        (f"{_NUMBERED}[1a]", f"{_NUMBERED}[2b]"),
        *_PAIRS,
    ]
    for pair in patterns:
        sources, targets = (_matching(pattern, words) for pattern in pair)
        if sources and targets:
            return sources[0], targets[0]
    return None


def weight_columns(names: Sequence[object]) -> list[int]:
    """The columns whose names say that they hold weights; one called "weight" outranks the rest."""
    words = [plain(name) for name in names]
    return _matching("weight", words) or _matching("weights", words) or _matching(_WEIGHT, words)


def is_rate(name: object) -> bool:
    """Whether a heading speaks of rates, as those of a chain in continuous time do."""
    return bool(re.fullmatch(r"(transition|jump)?(rates?|intensity|hazard)(per.*)?", plain(name)))


def is_time_or_id(name: object) -> bool:
    """Whether a heading speaks of times or ids, which are never weights."""
    return bool(re.fullmatch(_TIME_OR_ID, plain(name)))


def _matching(pattern: str, words: list[str]) -> list[int]:
    return [i for i, word in enumerate(words) if re.fullmatch(pattern, word)]
