"""A sampler that is wholly the user's: one function from a state to the next."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any, NoReturn

import numpy as np
import scipy.sparse as sp

from walklab.chains.simulation.runs import Run
from walklab.errors import InputError, OutOfReach
from walklab.graphs.graph import Graph, as_graph
from walklab.sampling.copies import PLAIN, copied, unshared
from walklab.sampling.kernels.python_runs import Coins, PythonRun, boxed, trace_of, unboxed
from walklab.sampling.oracle import by_attributes, frozen
from walklab.sampling.samplers.on_graph import GraphSampler
from walklab.sampling.samplers.on_sites import OnSites
from walklab.sampling.samplers.rules import METROPOLIS
from walklab.sampling.samplers.sampler import ListedSampler, Sampler, one_each
from walklab.sampling.spaces import Sites
from walklab.sampling.targets.factors import Factors
from walklab.sampling.targets.on_bits import target_on
from walklab.sampling.targets.target import checked_log_f, failure

Step = Callable[[Any, np.random.Generator], Any]

STRETCHES = np.outer(np.geomspace(2, 64, 16), [1, -1]).ravel()
ROUNDS = 4  # of those, in a search for states with f = 0
LOWEST = 3  # A state whose log f is this far below all that a run met is in no mode of weight.
REUSED = "step changed an object that it had returned before. Change and return x, or a new object."


class _Kernel(Sampler):
    threaded = reversible = False

    def __init__(self, step: Step) -> None:
        super().__init__(METROPOLIS, 0.0)
        self.step = step

    def _no_matrix(self) -> NoReturn:
        raise OutOfReach(
            "A kernel given by its `step` has no exact matrix. `audit_kernel` tests it, and "
            "`Chain.from_moves` makes a matrix from a list of its moves."
        )

    links = property(_no_matrix)

    def _path(self, x: Any, rng: np.random.Generator, coins: Coins, tally: list[int]) -> Iterator:
        here = self._key(x)
        for spot, _ in coins:
            if spot >= 0:
                try:
                    x, former = self._stepped(x, rng), x
                except Exception as error:
                    raise failure("step", x, error) from error
                if (there := self._key(x)) != here:
                    if x is former and type(x).__eq__ is object.__eq__:
                        raise InputError(REUSED)
                    here, tally[0] = there, tally[0] + 1
            yield x

    def _stepped(self, x: Any, rng: np.random.Generator) -> Any:
        """The next state. `x` is already in the trace, so the user's function gets a copy."""
        if (y := self.step(self._own(x), rng)) is None:
            raise InputError("it returned None. It must return the next state, which may be x.")
        return y

    @abstractmethod
    def _own(self, x: Any) -> Any:
        """A state that `step` may change."""

    @abstractmethod
    def _key(self, x: Any) -> Any:
        """What stays equal if a step does not move."""

    def __repr__(self) -> str:
        return self._described("").replace(f"{self.rule} on ", "a whole kernel", 1)


class KernelSampler(_Kernel):
    """On the states of `base`, whose f it is meant to keep if `aimed`."""

    def __init__(self, step: Step, base: ListedSampler, aimed: bool) -> None:
        super().__init__(step)
        self.base, self._aimed, self._labels = base, aimed, base.labels
        self.target, self.listable = base.target if aimed else None, base.listable

    @property
    def space(self) -> Sites | None:
        return self.base.space

    @property
    def n(self) -> int:
        return self.base.n

    @property
    def aim(self) -> np.ndarray | None:
        return self.base.aim if self._aimed else None

    def starts(self, start: Any, chains: int, rng: np.random.Generator) -> np.ndarray:
        return self.base.starts(start, chains, rng)

    def allows(self, state: Any) -> bool:
        return self.base.allows(state)

    def launch(self, starts: np.ndarray, streams: np.ndarray) -> Run:
        return PythonRun(self, self._path, map(self.base.read, starts), streams)

    def _stepped(self, x: Any, rng: np.random.Generator) -> Any:
        return self.base.read(super()._stepped(x, rng))

    def _own(self, x: Any) -> Any:
        return x if self.space is None else x.copy()

    def _key(self, x: Any) -> Any:
        return self.base.key(x)


class FreeKernel(_Kernel):
    """On any Python values."""

    numbered = False
    n = labels = property(_Kernel._no_matrix)

    def __init__(self, step: Step, log_f: Callable[[Any], Any] | None) -> None:
        super().__init__(step)
        if not (log_f is None or callable(log_f)):
            raise InputError("Without a space, log f must be a function of a state.")
        self._log_f = log_f

    def starts(self, start: Any, chains: int, rng: np.random.Generator) -> np.ndarray:
        if start is None:
            raise InputError(
                "A kernel with no space needs a `start`: one state, or a list of them."
            )
        return one_each(boxed(start if isinstance(start, list) else [start]), chains)

    def _height(self, state: Any) -> float:
        assert self._log_f is not None
        return checked_log_f(self._log_f, unshared(state))

    def log_f_of(self, states: np.ndarray) -> np.ndarray | None:
        if self._log_f is None:
            return None
        return np.array([self._height(state) for state in states.tolist()])

    def dispersed(
        self, near: np.ndarray, count: int, steps: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Where chains settle that start at real-valued states, stretched away from their mean.

        Only log f can tell whether such a state is valid, and a step might never return from one
        that is not.
        """
        if self._log_f is None or (points := unboxed(near)).dtype.kind != "f":
            return near[:0]
        centre, found = points.mean(axis=0), [near[:0]]
        radius = np.linalg.norm(points - centre) / np.sqrt(len(points))
        lowest = min(self._height(state) for state in near) - LOWEST
        for start in _stretched(near, points, rng):
            with suppress(InputError, TypeError), np.errstate(all="ignore"):
                if self._height(start) > -np.inf:
                    end = trace_of(self, boxed([start]), steps // 4, steps // 4, rng)[0]
                    # A mode that is r times as wide holds as much mass at r^−d of the height.
                    wider = max(np.linalg.norm(unboxed(end)[0] - centre) / radius, 1)
                    height = self._height(end[0]) + centre.size * np.log(wider)
                    found += [end] if height > lowest else []
        return np.concatenate(found)

    def forbidden(self, near: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
        if self._log_f is None or (points := unboxed(near)).dtype.kind not in "if":
            return
        for state in (each for _ in range(ROUNDS) for each in _stretched(near, points, rng)):
            with suppress(InputError), np.errstate(all="ignore"):
                if self._height(state) == -np.inf:
                    yield boxed([state])

    def launch(self, starts: np.ndarray, streams: np.ndarray) -> Run:
        return PythonRun(self, self._path, starts, streams)

    def unboxed(self, states: np.ndarray) -> np.ndarray:
        return unboxed(states)

    def comparable(self, states: np.ndarray) -> np.ndarray:
        runs = enumerate(groupby(states.flat, self._key))
        return np.reshape([number for number, (_, stay) in runs for _ in stay], states.shape)

    def _stepped(self, x: Any, rng: np.random.Generator) -> Any:
        """`step` may fill one buffer again and again, so what it returns is copied too."""
        y = _Kernel._stepped(self, x, rng)
        return y if type(y) in PLAIN else copied(y, {}, objects=False)

    def _own(self, x: Any) -> Any:
        return x if type(x) in PLAIN else copied(x, {}, objects=True)

    def _key(self, x: Any) -> Any:
        if type(x) is np.ndarray and x.dtype != object:
            return x.tobytes()
        # An object of a plain class equals none of its copies.
        return by_attributes(x) if type(x).__eq__ is object.__eq__ else frozen(x)


def _stretched(near: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> Iterator[Any]:
    """Some of the states `near`, whose numbers are `points`, moved away from their mean."""
    centre = points.mean(axis=0)
    for stretch, one in zip(STRETCHES, rng.choice(len(near), len(STRETCHES)), strict=True):
        with suppress(TypeError, OverflowError):
            yield _refilled(near[one], centre + stretch * (points[one] - centre), points.dtype.kind)


def _refilled(like: Any, values: np.ndarray, kind: str) -> Any:
    """A state of the same build as `like`, in which the numbers of one `kind` are `values`."""
    if isinstance(like, list | tuple):
        parts = (_refilled(*pair, kind) for pair in zip(like, values, strict=True))
        return getattr(like, "_make", type(like))(parts)
    if np.asarray(like).dtype.kind != kind:
        return like
    return np.array(values, like.dtype) if isinstance(like, np.ndarray) else type(like)(values)


def kernel(space: Any, step: Step, log_f: Any = None) -> Sampler:
    """The chain that moves from x to `step(x, rng)`, with no acceptance added.

    Use it for a sampler that is complete in itself, such as a Gibbs sweep or a cluster move.
    `sample` and `estimate` run it, and `audit_kernel` tests whether it keeps its target.

    Args:
        space: A `Hypercube` or a target's `.space`, where x is an int64 array of the sites' values;
            a `Graph`, where x is a node's position; or None, where x is any Python value.
        step: Returns the next state. It may change x in place and return it. For a seed to repeat
            a run, it must take all its randomness from `rng`, a NumPy Generator.
        log_f: The target that it is meant to keep, as `metropolis` takes it. It plays no part in a
            step. Chains then start where f > 0, and `estimate` checks the draws against f.

    >>> import walklab as wl
    >>> wl.sample(kernel(None, lambda x, rng: x + 1), T=3, chains=1, start=0).states.tolist()
    [[1, 2, 3]]
    """
    if not callable(step) or callable(space):
        raise InputError("Give kernel(space, step), where step(x, rng) returns the next state.")
    if space is None:
        return FreeKernel(step, log_f)
    base: ListedSampler
    if isinstance(space, Sites):
        target = Factors(space.sizes, []) if log_f is None else target_on(space, log_f)
        base = OnSites(target, METROPOLIS, 0.0)
    else:
        graph = as_graph(space)  # Its edges play no part.
        nodes = Graph.trusted(sp.csr_array((graph.n, graph.n)), graph.labels, directed=False)
        base = GraphSampler(nodes, np.zeros(nodes.n) if log_f is None else log_f, METROPOLIS, 0.0)
    return KernelSampler(step, base, log_f is not None)
