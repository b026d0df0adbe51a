"""The draws and the target of an audit, from whatever the user holds."""

from contextlib import suppress
from typing import Any

import numpy as np

from walklab.chains.chain import Chain
from walklab.errors import InputError, OutOfReach
from walklab.sampling.auditing.moves import has_one_mode
from walklab.sampling.exact.truth import Truth, truth
from walklab.sampling.samplers.sampler import as_sampler
from walklab.sampling.targets.on_bits import Listed, as_target
from walklab.sampling.targets.site_columns import site_order
from walklab.sampling.targets.target import Target

SHAPES = "(chains, draws, k) or (draws, k)"
QUICK_TRUTH = 1 << 28  # table entries, worth computing even if the audit can do without


def read(draws: Any, given: Any) -> tuple[np.ndarray, tuple[str, ...], Target]:
    """The states by chain and draw, the chains' labels, and the target."""
    array = _array(draws)
    target = target_of(given, array.shape[-1])
    if columns := _headings(draws):
        array = array.take(site_order(target, columns, hasattr(draws, "record")), axis=-1)
    if target.space.binary and array.min() == -1 and (np.abs(array) == 1).all():
        array = array > 0
    states = target.space.states(array).reshape(-1, *array.shape[-2:])
    target.require_repeatable(states[0])
    labels = getattr(draws, "chains", range(len(states)))
    return states, tuple(str(labels[chain]) for chain in range(len(states))), target


def _headings(draws: Any) -> list[str]:
    names = getattr(draws, "columns", getattr(draws, "variables", None))
    return [] if names is None else list(map(str, names))


def _array(draws: Any) -> np.ndarray:
    if {"chain", "draw", "state"} & set(map(str.lower, _headings(draws))):
        raise InputError(
            "This table holds more than the sites. Save it and use `read_draws`, or pass the sites "
            "alone as an array of shape (chains, draws, k)."
        )
    if hasattr(draws, "variables") and hasattr(draws, "record"):  # dimod's SampleSet
        return draws.record.sample.repeat(draws.record.num_occurrences, 0)
    try:
        array = np.asarray(getattr(draws, "states", draws))
    except ValueError:
        raise InputError("The chains must be equally long, and each draw have k sites.") from None
    if array.ndim not in (2, 3) or array.size == 0 or array.dtype.kind not in "biuf":
        raise InputError(
            f"Draws must be numbers of shape {SHAPES}; got shape {array.shape} and type "
            f"{array.dtype}. For a file, use `read_draws`."
        )
    return array


def target_of(given: Any, k: int | None) -> Target:
    """From a target or a sampler or, if k is known, from a function or a list of log f."""
    if isinstance(given, Chain) and (given := as_sampler(given).target) is None:
        raise InputError("An audit needs a target on sites, and this chain has none.")
    if not isinstance(given, Target):
        if k is None:
            raise InputError("Give a target; `as_target(log_f, k)` makes one of a function.")
        return as_target(given, k)
    if k not in (None, given.k):
        raise InputError(
            f"The target has {given.k:,} {'bits' if given.space.binary else 'sites'}, but each "
            f"draw has {k:,}. An array of draws is read as {SHAPES}."
        )
    return given


def quickened(target: Target) -> Target:
    """The same f from a table, if it is dear to evaluate and the exact law would list it anyway."""
    dear = target.space.binary and target.by_count is None and target.factor_form is None
    return Listed(target.listed(), target.k) if dear and target.space.listable else target


def law_of(target: Target, most_entries: float | None = None) -> Truth | None:
    """The exact law, if it is within reach. A dear one is found only where a mode could hide."""
    with suppress(OutOfReach):
        return truth(target, most_entries=QUICK_TRUTH if has_one_mode(target) else most_entries)
    return None
