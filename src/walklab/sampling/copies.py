"""Copies of states that are Python values, since a user's function may change what it is given."""

from collections import Counter, OrderedDict, defaultdict, deque
from copy import deepcopy
from copyreg import dispatch_table
from functools import lru_cache
from typing import Any

import numpy as np

from walklab.sampling.oracle import frozen

PLAIN = frozenset({bool, int, float, str, np.int64, np.float64})
BUILT_IN = 1 << 8  # CPython's flag for a type that cannot be changed, as those in C cannot
CONTAINERS = frozenset({list, deque, dict, defaultdict, OrderedDict, Counter})


def unshared(x: Any) -> Any:
    """A state that can be hashed, as it is; a copy of any other."""
    if type(x) is np.ndarray:
        return copied(x, {}, objects=False)
    try:
        hash(x)
    except TypeError:
        return copied(x, {}, objects=False)
    return x


def copied(x: Any, made: dict[int, Any], objects: bool) -> Any:
    """`deepcopy`, but quicker. Objects that equal only themselves are copied only if `objects`.

    Otherwise a copy of a state that holds them would not equal it.
    """
    kind: Any = type(x)
    if kind in PLAIN or (kind is tuple and PLAIN.issuperset(map(type, x))):
        return x
    if id(x) in made:
        return made[id(x)]
    if kind is np.ndarray and not x.dtype.hasobject:
        made[id(x)] = x.copy("K")
    elif kind in CONTAINERS:
        made[id(x)] = twin = x.copy()
        for place, part in x.items() if isinstance(x, dict) else enumerate(x):
            if type(part) not in PLAIN:
                twin[place] = copied(part, made, objects)
    elif kind is set:
        made[id(x)] = {copied(part, made, objects) for part in x} if objects else x.copy()
    elif (kind.__eq__ is object.__eq__ and not objects) or not _changeable(x):
        return x
    elif kind in {tuple, frozenset} or (isinstance(x, tuple) and hasattr(x, "_make")):
        return getattr(kind, "_make", kind)(copied(part, made, objects) for part in x)
    elif _is_record(kind):
        made[id(x)] = twin = object.__new__(kind)
        held: Any = object.__getstate__(x)
        attributes, slots = held if type(held) is tuple else (held, {})
        for name, part in (attributes or {}).items():
            vars(twin)[name] = copied(part, made, objects)
        for name, part in slots.items():
            object.__setattr__(twin, name, copied(part, made, objects))
    else:
        return deepcopy(x, made)
    return made[id(x)]


@lru_cache
def _is_record(kind: Any) -> bool:
    """Whether its objects are no more than their attributes, with no rule for copying."""
    hooks = ["__new__", "__deepcopy__", "__reduce__", "__reduce_ex__"]
    # A frozen dataclass with slots is given these two, which only list its fields.
    if getattr(kind.__getstate__, "__module__", "") != "dataclasses":
        hooks += "__getstate__", "__setstate__"
    if kind in dispatch_table or any(base.__flags__ & BUILT_IN for base in kind.__mro__[:-1]):
        return False
    return all(getattr(kind, hook, None) is getattr(object, hook, None) for hook in hooks)


def _changeable(x: Any) -> bool:
    if type(x) in PLAIN:
        return False
    if isinstance(x, tuple | frozenset):
        return not PLAIN.issuperset(map(type, x)) and any(map(_changeable, x))
    if isinstance(x, np.ndarray | list | dict | set):
        return True
    return frozen(x) is not x or hasattr(x, "__dict__") or hasattr(x, "__slots__")
