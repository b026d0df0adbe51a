"""Copies of states that are Python values, since a user's function may change what it is given."""

from copy import deepcopy
from typing import Any

import numpy as np

from walklab.sampling.oracle import frozen

PLAIN = frozenset({bool, int, float, str, np.int64, np.float64})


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
    """`deepcopy`, but quicker. Objects that equal only themselves are copied only if `objects`."""
    if (kind := type(x)) in PLAIN or id(x) in made:
        return made.get(id(x), x)
    if kind is np.ndarray and not x.dtype.hasobject:
        made[id(x)] = x.copy("K")
    elif kind in {list, dict}:
        made[id(x)] = twin = x.copy()
        for place, part in x.items() if kind is dict else enumerate(x):
            if type(part) not in PLAIN:
                twin[place] = copied(part, made, objects)
    elif not _changeable(x) or (kind.__eq__ is object.__eq__ and not objects):
        return x
    elif kind is tuple:
        return tuple(copied(part, made, objects) for part in x)
    else:
        return deepcopy(x, made)
    return made[id(x)]


def _changeable(x: Any) -> bool:
    if type(x) in PLAIN:
        return False
    if isinstance(x, tuple | frozenset):
        return not PLAIN.issuperset(map(type, x)) and any(map(_changeable, x))
    if isinstance(x, np.ndarray | list | dict | set):
        return True
    return frozen(x) is not x or hasattr(x, "__dict__") or hasattr(x, "__slots__")
