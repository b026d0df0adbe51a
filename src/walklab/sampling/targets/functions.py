"""A user's own log f as a target: plain Python, vectorised or compiled by numba.

The function sees int64, since unsigned bits would turn 2*x - 1 into 255. For speed it is lent the
sampler's own state, read-only; one that changes or keeps its argument is given copies.
"""

import gc
import sys
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numba
import numpy as np
from numba.extending import is_jitted

from walklab.errors import InputError
from walklab.sampling.kernels.flips import COMPILED, PYTHON, VECTORISED, FlipModel
from walklab.sampling.spaces import Hypercube
from walklab.sampling.targets.target import (
    Target,
    Tracker,
    checked_log_f,
    failure,
    named,
    not_a_weight,
    real_array,
)

_STATE = numba.types.Array(numba.int64, 1, "C", readonly=True)
PROBED_ROWS = 8


class FunctionTarget(Target):
    """log f from a function of one state or, if `vectorised`, of a row for each state."""

    repeats = False

    def __init__(self, function: Callable[[Any], Any], k: int, vectorised: bool | None) -> None:
        super().__init__(Hypercube(k))
        self.function, self.vectorised = _how_to_call(function, self.k, vectorised)
        self.threaded = is_jitted(function) and not self.vectorised
        self._lent = self.function is function and not is_jitted(function)
        self._untried = self.vectorised

    def _log_f(self, states: np.ndarray) -> np.ndarray:
        states = shown(states)
        holders = sys.getrefcount(states)
        log_f = self._of_shown(states)
        # The trial states may all have had f = 0, and so have missed the line that keeps one.
        if sys.getrefcount(states) > holders and self._lent:
            self.function, self._lent = _on_copies(self.function, np.int64), False
        return log_f

    def _of_shown(self, states: np.ndarray) -> np.ndarray:
        if self.vectorised:
            return row_by_row("log f", self.of_batch, states)
        if self.threaded and len(states) > 1_000:
            log_f = np.empty(len(states))
            self._loop(states, log_f)
            if (log_f < np.inf).all():
                return log_f
        return np.array([checked_log_f(self.function, state) for state in states])

    def at(self, state: np.ndarray) -> float:
        if self.vectorised:
            return self.of_batch(state[None]).item()
        return checked_log_f(self.function, state)

    def of_batch(self, states: np.ndarray) -> np.ndarray:
        """What a vectorised function gives, checked."""
        try:
            log_f = self.function(states)
            if type(log_f) is not np.ndarray or log_f.dtype != np.float64:
                log_f = real_array("log f", log_f)
        except Exception as error:
            if len(states) > 1:  # Halve the batch until one state is to blame.
                for half in np.array_split(states, 2):
                    self.of_batch(half)
            raise failure("log f", states[0], error) from error
        if log_f.shape != (len(states),):
            raise InputError(
                f"A vectorised log f must return one number for each of the {len(states)} rows "
                f"it is given, but gave an array of shape {log_f.shape}."
            )
        if not log_f.max() < np.inf:
            row = np.argmin(log_f < np.inf)
            raise not_a_weight(log_f[row], states[row])
        return log_f

    @cached_property
    def _guarded(self) -> Any:
        """The numba function with NaN for an exception, which could not pass through C."""
        function = self.function

        def guarded(state: np.ndarray) -> float:
            try:
                return np.float64(function(state))
            except Exception:
                return np.nan

        self(np.zeros(self.k))  # If numba cannot compile the function itself, this says why.
        return numba.njit(numba.float64(_STATE))(guarded)

    @cached_property
    def _loop(self) -> Any:
        guarded = self._guarded

        def loop(states: np.ndarray, log_f: np.ndarray) -> None:
            for row in range(len(states)):
                log_f[row] = guarded(states[row])

        return numba.njit(loop)

    @cached_property
    def c_function(self) -> Any:
        guarded, k = self._guarded, self.k

        def from_pointer(pointer: Any) -> float:
            return guarded(numba.carray(pointer, k))

        signature = numba.float64(numba.types.CPointer(numba.int64))
        return numba.cfunc(signature)(from_pointer)

    def track(self, states: np.ndarray) -> Tracker:
        if self._untried:  # A few chains may be too much alike to show that it mixes up rows.
            trial = shown(np.random.default_rng(0).integers(0, 2, (PROBED_ROWS, self.k)))
            try:
                self.of_batch(trial)
            except InputError:  # It need not work at states that no chain would reach.
                pass
            else:
                self(trial)
            self._untried = False
        return _FunctionTracker(self, states)


class _FunctionTracker(Tracker):
    def __init__(self, target: FunctionTarget, states: np.ndarray) -> None:
        super().__init__(FlipModel(PYTHON), states, target(states), wholes=states.astype(np.int64))
        self._target = target
        wholes, proposed = self.replicas.wholes, self.replicas.proposed
        self._seen = wholes.view()
        self._seen.flags.writeable = False
        self._arguments: list[np.ndarray] = []
        if target.threaded:
            self.model = FlipModel(COMPILED, function=target.c_function.address)
            self.replicas.handles[:] = wholes.ctypes.data + wholes.strides[0] * np.arange(
                len(states)
            )
            return

        def fill(rows: np.ndarray) -> float:
            proposed[:] = target.of_batch(rows)
            return 0.0

        # The kernel holds only the addresses of these objects, so they are kept alive here.
        self._callee = fill if target.vectorised else target.function
        self._arguments = [self._seen] * len(states) if target.vectorised else list(self._seen)
        self.replicas.handles[:] = [id(argument) for argument in self._arguments]
        self.model = FlipModel(
            VECTORISED if target.vectorised else PYTHON, function=id(self._callee)
        )

    def run(self, sampler: Callable[..., Any], *arguments: Any) -> Any:
        holders = self._holders()
        try:
            result = super().run(sampler, *arguments)
        except Exception as error:
            if self._target.vectorised:
                raise
            row = self.replicas.asked[0]
            state, value = self._seen[row], self.replicas.proposed[row]
            checked_log_f(self._target.function, state)  # Asking again gives the best account.
            if not value < np.inf:
                raise not_a_weight(value, state) from None
            raise failure("log f", state, error) from error
        if self._holders() > holders:
            gc.collect()  # The frames of a caught exception may linger.
            if self._holders() > holders:
                raise InputError(
                    "log f kept the array that it was given, which the sampler goes on to change. "
                    "Keep `x.copy()` instead."
                )
        if self._target.vectorised:  # Equal starts can hide that it mixes up its rows.
            self._target(self._seen)
        return result

    def _holders(self) -> int:
        """How many references there are to the states that are lent, or to views of them."""
        lent = [self._seen.base, *self._arguments] if self._arguments else []
        return sum(map(sys.getrefcount, lent))


def shown(states: np.ndarray) -> np.ndarray:
    """States as a user's function sees them."""
    states = states.astype(np.int64)
    states.flags.writeable = False
    return states


def row_by_row(name: str, function: Callable[[Any], np.ndarray], states: np.ndarray) -> np.ndarray:
    """A vectorised function's values, after checking that some of them ignore the other rows."""
    values = np.array(function(states))
    if len(states) < 2:
        return values

    def compare(rows: np.ndarray, one: np.ndarray, other: np.ndarray, rounding: float) -> None:
        if (apart := np.argwhere(~np.isclose(one, other, rounding, 1e-4, equal_nan=True))).size:
            row = apart[0, 0]
            raise InputError(
                f"At state {named(states[rows[row]])}, the vectorised {name} gave {one[row]} in "
                f"one batch and {other[row]} in another. Does a sum or a roll lack its axis=-1?"
            )

    rows = np.linspace(0, len(states) - 1, PROBED_ROWS - (len(states) == PROBED_ROWS)).astype(int)
    together = np.array(function(states[rows]))
    # Single precision may round differently in batches of different sizes.
    compare(rows, values[rows], together, 1e-4)
    # In batches of one size it rounds alike, so a large constant in the values hides nothing.
    firsts = np.unique(rows, return_index=True)[1]
    alone = [np.array(function(states[[rows[at]] * len(rows)]))[at] for at in firsts]
    compare(rows[firsts], together[firsts], np.array(alone), 1e-12)
    return values


def _how_to_call(function: Any, k: int, vectorised: bool | None) -> tuple[Any, bool]:
    """The first form of `function` that works on trial states, and whether it takes batches.

    A function that takes single states gets them: on a batch it might be silently wrong.
    """
    # numba multiplies matrices only in floating point.
    kinds = (np.int64, np.float64) if is_jitted(function) else (np.int64,)
    forms = [function, *(_on_copies(function, kind) for kind in kinds)]
    batch = np.random.default_rng(0).integers(0, 2, (k % 2 + 3, k))
    for batched in (False, True) if vectorised is None else (vectorised,):
        for form in forms:
            if _borrows(form, batch if batched else batch[0]):
                return form, batched
    return forms[1], bool(vectorised)  # Its first real call will say what is wrong.


def _on_copies(function: Any, kind: type) -> Any:
    def on_copy(states: np.ndarray) -> Any:
        return function(states.astype(kind))

    return numba.njit(on_copy) if is_jitted(function) else on_copy


def _borrows(function: Any, trial: np.ndarray) -> bool:
    """Whether it gives a number for each state, and neither changes nor keeps its argument."""
    for states in shown(trial), shown(1 - trial):
        holders = sys.getrefcount(states)
        try:
            if np.shape(function(states)) != trial.shape[:-1]:
                return False
        except Exception:
            return False
        if sys.getrefcount(states) > holders and not is_jitted(function):
            return False
    return True
