"""What every target offers, and the errors of a log f that misbehaves."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from walklab.chains.simulation.runs import apart
from walklab.errors import InputError, OutOfReach
from walklab.graphs.labels import Labels
from walklab.progress import announce
from walklab.sampling.kernels.flips import FlipModel, Replicas
from walklab.sampling.spaces import Sites, spelled
from walklab.sampling.targets.form import FactorForm

BATCH_VALUES = 1 << 19  # evaluated at once, so that temporaries stay in the cache
ASKED_TWICE = 16  # states
SHOWN = 200  # characters of a state in a message


class Target(ABC):
    """Unnormalised weights f on the states of `space`. Call it on states to get log f.

    A subclass gives `_log_f` and `track`. All else has a default, which it overrides where it
    knows more, so that no algorithm needs to ask for a target's class.
    """

    #: log f by the number of ones, if the sites are bits and it depends on nothing else.
    by_count: np.ndarray | None = None
    #: Whether threads can evaluate it at the same time.
    threaded: bool = True
    #: Whether f is known to be positive everywhere.
    positive: bool = False
    #: Whether log f is known to give the same value whenever it is asked about a state.
    repeats: bool = True
    #: What the sites were called in the graph or table that it came from, if any.
    site_names: Labels | None = None

    def __init__(self, space: Sites) -> None:
        self.space, self.k, self.sizes = space, space.k, space.sizes

    def __call__(self, states: Any) -> Any:
        """log f of one state, or of each in an array whose last axis holds the sites."""
        states = self.space.states(states)
        rows = np.ascontiguousarray(states.reshape(-1, self.k))
        log_f = np.empty(len(rows))
        for batch in self._batches(len(rows)):
            log_f[batch] = self._log_f(rows[batch])
        return float(log_f[0]) if states.ndim == 1 else log_f.reshape(states.shape[:-1])

    def at(self, state: np.ndarray) -> float:
        """log f of one state that is known to be valid."""
        return self._log_f(state[None]).item()

    def __repr__(self) -> str:
        return f"{type(self).__name__}(k={self.k})"

    @abstractmethod
    def _log_f(self, states: np.ndarray) -> np.ndarray:
        """log f of each row of a checked batch."""

    @abstractmethod
    def track(self, states: np.ndarray) -> "Tracker":
        """Replicas at `states`, ready to change one site at a time."""

    def with_names(self, site_names: Labels) -> Self:
        """This target, which now knows what its sites are called."""
        self.site_names = site_names
        return self

    def require_precision(self) -> None:  # noqa: B027
        """Refuse to give steps or a matrix if rounding would lose a part of a change in log f."""

    def require_repeatable(self, states: np.ndarray) -> None:
        """Refuse a log f that is a noisy estimate at `states`. That can be sampled, and no more."""
        if not self.repeats:
            refuse_noise(self, states)

    @property
    def footprint(self) -> int:
        """About how many numbers are held for one replica."""
        return self.k

    @property
    def step_cost(self) -> float:
        """About what a sampler's step costs, against one on a sparse Ising model."""
        if self.factor_form is not None:
            return max(len(self.factor_form.members) / (5 * self.k), 1)
        return 10 if self.threaded else 300

    @cached_property
    def factor_form(self) -> FactorForm | None:
        """log f as a sum of small tables, if it is known to be one."""
        return None

    def listed(self) -> np.ndarray:
        """log f of all states in order. Use `log_f_table`, which checks that they fit."""
        log_f = np.empty(self.space.n)
        for batch in self._batches(self.space.n):
            announce("Listing log f", batch.start / self.space.n)
            log_f[batch] = self._log_f(self.space.at(np.arange(batch.start, batch.stop)))
        self.require_repeatable(self.space.at(weighty(log_f)))
        return log_f

    def influences(self) -> sp.csr_array | None:
        """Entry (i, j) bounds how far site j can move the law of site i given all the others.

        This is Dobrushin's matrix, in total variation; None if it is unknown. Factors whose
        ranges sum to r change the log odds of two values by at most 2r, which gives tanh(r/2).
        """
        if self.factor_form is None:
            return None
        low, high, zeros = self.factor_form.extremes()
        return self.factor_form.shared(np.where(zeros, np.inf, (high - low) / 2)).tanh()

    def _batches(self, count: int) -> Iterator[slice]:
        size = max(BATCH_VALUES // self.k, 1)
        return (slice(first, min(first + size, count)) for first in range(0, count, size))


class Tracker:
    """A model with its replicas: what a kernel needs in order to sample."""

    def __init__(
        self,
        model: FlipModel,
        states: np.ndarray,
        log_f: np.ndarray,
        reals: np.ndarray | None = None,
        wholes: np.ndarray | None = None,
    ) -> None:
        rows = len(states)
        self.model = model
        self.replicas = Replicas(
            bits=apart(states),
            log_f=apart(log_f),
            reals=apart(np.empty((rows, 0, 0)) if reals is None else reals),
            wholes=apart(np.empty((rows, 0), np.int64) if wholes is None else wholes),
            site=apart(np.zeros(rows, np.uint32)),
            proposed=apart(np.zeros(rows)),
            active=apart(np.zeros(rows, np.uint32)),
            handles=np.zeros(rows, np.int64),
            asked=apart(np.zeros(1, np.int64)),
        )

    def run(self, sampler: Callable[..., Any], *arguments: Any) -> Any:
        """Call a kernel on the model, the replicas and `arguments`."""
        return sampler(self.model, self.replicas, *arguments)


def named(state: Any) -> str:
    """A state as a message shows it."""
    if isinstance(state, np.ndarray) and state.ndim == 1 and np.isin(state, (0, 1)).all():
        text = spelled(state)
        if len(text) > SHOWN:
            text = f"with ones at {np.flatnonzero(state).tolist()}"
    else:
        text = repr(state.tolist() if isinstance(state, np.ndarray | np.generic) else state)
    return text if len(text) <= SHOWN else f"{text[:SHOWN]}…"


@contextmanager
def blaming(function: str, state: Any) -> Iterator[None]:
    """Turn what a user's function raises into one error that names the state."""
    try:
        yield
    except Exception as error:
        raise failure(function, state, error) from error


def failure(function: str, state: Any, error: Exception) -> InputError:
    return InputError(f"{function} raised {type(error).__name__} at state {named(state)}: {error}")


def checked_log_f(log_f: Callable[[Any], Any], state: Any) -> float:
    """A user's log f at one state: a number, or −inf."""
    try:
        value = log_f(state)
    except Exception as error:
        raise failure("log f", state, error) from error
    if isinstance(value, float) and value < np.inf:
        return value
    if not isinstance(value, Real) and (np.shape(value) != () or not hasattr(value, "__float__")):
        got = f"an array of shape {np.shape(value)}" if np.shape(value) else repr(value)
        raise InputError(f"log f must return one number, but gave {got} at state {named(state)}.")
    if not float(value) < np.inf:
        raise not_a_weight(float(value), state)
    return float(value)


def not_a_weight(value: float, state: Any) -> InputError:
    return InputError(
        f"log f is {value} at state {named(state)}. It must be a number, or -inf where f = 0."
    )


def swamped(magnitude: float) -> OutOfReach:
    return OutOfReach(
        f"The terms of log f add up to {magnitude:.3g}, so rounding would swamp the steps. Use a "
        "smaller beta or penalty: one that takes 1,000 off log f already forbids a state. In "
        "`Factors`, write f = 0 as -inf."
    )


def refuse_noise(log_f_of: Callable[[np.ndarray], Any], states: np.ndarray) -> None:
    """Ask twice about some of `states`, for a use in which an estimate of f would not do."""
    some = states[np.arange(ASKED_TWICE) * len(states) // ASKED_TWICE]
    first, second = log_f_of(some), log_f_of(some)
    if not (same := np.isclose(first, second, 1e-12, 1e-4)).all():
        row = np.argmin(same)
        raise OutOfReach(
            f"log f gave {first[row]} and then {second[row]} at state {named(some[row])}. A noisy "
            "estimate of f can be sampled, on bits or on an Oracle, but this needs f itself."
        )


def weighty(log_f: np.ndarray) -> np.ndarray:
    """The place of the largest f, and of some others where f > 0."""
    allowed = np.flatnonzero(log_f > -np.inf)
    return np.r_[np.argmax(log_f), allowed[:: len(allowed) // (ASKED_TWICE - 1) + 1]]


def real_array(name: str, values: Any) -> np.ndarray:
    """A copy of `values` in double precision."""
    rows = values if type(values) is list and np.ma.MaskedArray in map(type, values) else [values]
    if any(map(np.ma.is_masked, rows)):  # An array would hold whatever lies under the mask.
        raise InputError(f"{name} has masked entries. Fill them: in log f, with -inf where f = 0.")
    try:
        if np.iscomplexobj(array := np.asarray(values)) and array.imag.any():
            raise ValueError("it has complex ones; give the real and imaginary parts separately")
        return np.array(array.real, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}.") from None
