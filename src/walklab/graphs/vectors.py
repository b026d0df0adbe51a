"""From whatever a user gives as a value for each state to an array in the states' order."""

from typing import Any

import numpy as np

from walklab.errors import InputError
from walklab.graphs.headings import weight_columns
from walklab.graphs.labels import Labels, is_numbered


def by_state(
    labels: Labels, given: Any, what: str, missing: float | None = None, chooses: bool = True
) -> np.ndarray:
    """`given` as a new array of floats, with a value or a row of values for each of `labels`.

    A dict, Series or DataFrame is matched by label, and a list or array by position. A state that
    is left out gets `missing`, or is refused if that is None. Errors call the vector `what`.
    If it `chooses` among the states, a column of their names could be given in its place.

    >>> by_state(Labels(["a", "b", "c"]), {"c": 1, "a": 3}, "the law", missing=0).tolist()
    [3.0, 0.0, 1.0]
    """
    n, subject = len(labels), what if what[1:2] in ("", " ") else what[0].upper() + what[1:]
    keyed = _is_keyed(labels, given)
    values = _reals(subject, list(given.values()) if keyed and _is_dict(given) else given)
    if not keyed:
        if values.shape[:1] != (n,):
            raise InputError(
                f"{subject} must have a value for each of the {n:,} states, in their order or by "
                f"label; got shape {values.shape}."
            )
        return values
    places = labels.positions(given.keys() if _is_dict(given) else given.index)
    if chooses and missing is not None and _may_list_nodes(labels, given):
        raise InputError(
            f"{subject} is a Series of whole numbers, which could be nodes or the values of the "
            "nodes in its index. Give nodes as a list, or values as a dict or as floats."
        )
    times = np.bincount(places, minlength=n)
    if times.max() > 1:
        raise InputError(f"{subject} gives {labels[np.argmax(times)]!r} more than one value.")
    if missing is None and len(places) < n:
        raise InputError(
            f"{subject} gives no value for {labels[np.argmin(times)]!r} "
            f"({n - len(places):,} of the {n:,} states are missing)."
        )
    ordered = np.full((n, *values.shape[1:]), missing or 0.0, dtype=np.float64)
    ordered[places] = values
    return ordered


def has_labels(given: Any) -> bool:
    """Whether this is a mapping, a Series or a DataFrame."""
    return hasattr(given, "keys")


def _is_dict(given: Any) -> bool:
    return not hasattr(given, "iloc")


def _is_keyed(labels: Labels, given: Any) -> bool:
    """The index 0, 1, … that pandas supplies holds labels only if the states have those names."""
    if not has_labels(given) or _is_dict(given):
        return has_labels(given)
    if len(given) != len(labels) or not is_numbered(given):
        return True
    try:
        labels.positions(range(len(labels)))
    except InputError:
        return False
    return True


def _may_list_nodes(labels: Labels, given: Any) -> bool:
    """Whether this may be a table's column of some nodes, whose index only numbers the rows."""
    if _is_dict(given) or given.ndim != 1 or not 0 < len(given) < len(labels):
        return False
    index = given.index
    if given.dtype.kind not in "iu" or index.dtype.kind not in "iu" or index.name is not None:
        return False
    if given.name is None:
        is_column = is_numbered(given) and given.is_unique
    else:
        is_column = not weight_columns([given.name])
    return is_column and bool((labels.find(Labels(given)) >= 0).all())


def _reals(subject: str, values: Any) -> np.ndarray:
    try:
        if np.asarray(values).dtype.kind in "cmMSU" or np.ma.is_masked(values):
            raise TypeError("there is text, a date, a complex number or a masked value")
        return np.array(values, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{subject} must be real numbers: {error}.") from None
