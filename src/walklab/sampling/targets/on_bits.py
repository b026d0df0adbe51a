"""Targets on the hypercube, each with a one-flip update that never looks at the whole state.

A target is called on one state, or on a batch with the bits along the last axis, and gives log f.
Spins are s = 2x − 1.
"""

from copy import copy
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import xlog1py, xlogy

from walklab.errors import InputError, in_interval
from walklab.graphs.labels import Labels
from walklab.graphs.vectors import by_state, has_labels
from walklab.sampling.kernels.flips import COUNTED, LISTED, QUADRATIC, FlipModel
from walklab.sampling.spaces import Hypercube, Sites
from walklab.sampling.targets.couplings import finite, named_sites, off_diagonal, square, symmetric
from walklab.sampling.targets.form import FactorForm, pair_factors, site_factors
from walklab.sampling.targets.functions import FunctionTarget
from walklab.sampling.targets.target import Target, Tracker, not_a_weight, real_array, swamped

WIDEST_RANGE = 1e12  # A flip adds a coefficient to a running sum, and later takes it off again.
ROUGH = 1e8  # Sums of coefficients beyond this are rounded by enough to matter in a long run.
MOST_LOST = 1e-4  # of the change in log f that a flip makes


def as_target(log_f: Any, k: int, vectorised: bool | None = None) -> Target:
    """A target from a function of k bits, or from an array by state. A target stays as it is.

    `log_f` gives the log of the weight of a state, or −inf where the weight is 0.
    With `vectorised=True` the function takes a row for each state and returns a number for each.
    That is also assumed of a function which fails on a single state and works on a batch.

    >>> as_target(lambda x: x[0] - x[1], k=2)([[0, 1], [1, 1]]).tolist()
    [-1.0, 0.0]
    """
    if isinstance(log_f, Target):
        if log_f.k != k:
            raise InputError(f"The target has {log_f.k} bits, but the hypercube has {k}.")
        return log_f
    return FunctionTarget(log_f, k, vectorised) if callable(log_f) else Listed(log_f, k)


def target_on(space: Sites, log_f: Any) -> Target:
    """`log_f` as a target, checked to be one on `space`."""
    if not isinstance(log_f, Target) and not space.binary:
        raise InputError("On sites that are not all bits, give log f as `Factors` or `Potts`.")
    if not isinstance(log_f, Target) or (space.binary and log_f.space.binary):
        return as_target(log_f, space.k)
    if log_f.space != space:
        raise InputError(f"The target is on {log_f.space}, not on {space}. Use `target.space`.")
    return log_f


def log_f_table(target: Target) -> np.ndarray:
    """log f of all states of `target`, in order of their numbers.

    >>> log_f_table(CurieWeiss(2, beta=1)).tolist()
    [1.0, 0.0, 0.0, 1.0]
    """
    target.space.require_listable()
    return target.listed()


class Listed(Target):
    """log f given for each of the 2^k states, in order of their numbers."""

    step_cost = 1

    def __init__(self, log_f: Any, k: int) -> None:
        super().__init__(Hypercube(k))
        if has_labels(log_f):  # By strings of bits such as "011", or by the states' numbers.
            by_bits = any(isinstance(key, str) for key, _ in log_f.items())
            states = (f"{i:0{k}b}" if by_bits else i for i in range(self.space.n))
            log_f = by_state(Labels(states), log_f, "log f")
        self._table = real_array("log f", log_f)
        if self._table.shape != (self.space.n,):
            raise InputError(
                f"log f must be a function, a target or a list of 2^{k} numbers; got an array of "
                f"shape {self._table.shape}."
            )
        if not (self._table < np.inf).all():
            state = np.argmin(self._table < np.inf)
            raise not_a_weight(self._table[state], self.space.at(state))

    def _log_f(self, states: np.ndarray) -> np.ndarray:
        return self._table[self.space.numbers(states)]

    def listed(self) -> np.ndarray:
        return self._table.copy()

    def track(self, states: np.ndarray) -> Tracker:
        numbers, model = self.space.numbers(states), FlipModel(LISTED, table=self._table)
        return Tracker(model, states, self._table[numbers], wholes=numbers[:, None])


class ByCount(Target):
    """log f is `by_count[number of ones]`, so there are k + 1 values; −inf means f = 0.

    >>> ByCount([0, -1, -4])([1, 1])
    -4.0
    """

    by_count: np.ndarray
    step_cost = 1

    def __init__(self, by_count: Any) -> None:
        self.by_count = real_array("log f", by_count)
        if self.by_count.ndim != 1 or not (self.by_count < np.inf).all():
            raise InputError("log f must be a list with a number or -inf for each count of ones.")
        super().__init__(Hypercube(len(self.by_count) - 1))
        self.positive = bool(self.by_count.min() > -np.inf)

    def _log_f(self, states: np.ndarray) -> np.ndarray:
        return self.by_count[states.sum(axis=1)]

    def listed(self) -> np.ndarray:
        return self.by_count[count_ones(self.k)]

    def track(self, states: np.ndarray) -> Tracker:
        ones = states.sum(axis=1, dtype=np.int64, keepdims=True)
        model = FlipModel(COUNTED, table=self.by_count)
        return Tracker(model, states, self.by_count[ones[:, 0]], wholes=ones)


class CurieWeiss(ByCount):
    """log f = β·(sum of spins)²/(2k). Past β = 1 it has two modes.

    `k` is the number of spins, and `beta` the inverse temperature β.

    >>> CurieWeiss(4, beta=2)([1, 1, 1, 1])
    4.0
    """

    def __init__(self, k: int, beta: float) -> None:
        k, self.beta = Hypercube(k).k, finite("beta", beta)
        super().__init__(self.beta * (2.0 * np.arange(k + 1) - k) ** 2 / (2 * k))


class IndependentBits(ByCount):
    """Each of `k` bits is 1 with probability `p`. For a p that differs by bit, use `Ising`'s field.

    >>> round(float(np.exp(IndependentBits(2, p=0.25)([1, 0]))), 4)
    0.1875
    """

    def __init__(self, k: int, p: float = 0.5) -> None:
        k, self.p = Hypercube(k).k, in_interval("p", p, 0, 1)
        ones = np.arange(k + 1)
        log_f = xlogy(ones, self.p) + xlog1py(k - ones, -self.p)
        # Rounding must not make a constant f uneven: that would hide its period.
        super().__init__(np.full(k + 1, log_f[0]) if self.p == 0.5 else log_f)


class Quadratic(Target):
    """log f = constant + linear·x + Σ_{i<j} pairs[i, j]·x_i·x_j, with `pairs` symmetric."""

    positive = True

    def __init__(self, pairs: sp.csr_array, linear: np.ndarray, constant: float = 0.0) -> None:
        super().__init__(Hypercube(len(linear)))
        self.pairs, self.linear, self.constant = pairs, linear, float(constant)
        self._magnitude = np.abs(pairs.data).sum() + np.abs(linear).sum() + abs(constant)
        if not np.isfinite(self._magnitude):
            raise InputError("The coefficients are so large that log f overflows.")
        sizes = np.abs(np.r_[pairs.data, linear])
        largest, smallest = sizes.max(), sizes[sizes > 0].min(initial=np.inf)
        if largest > WIDEST_RANGE * max(smallest, 1):
            raise InputError(
                f"The coefficients of log f run from {smallest:.3g} to {largest:.3g}, so rounding "
                "would swamp the small ones. Use a smaller penalty: one that takes 1,000 off log f "
                "already forbids a state."
            )

    def _log_f(self, states: np.ndarray) -> np.ndarray:
        halves = _neighbour_sums(self.pairs, states) / 2 + self.linear
        return self.constant + (halves * states).sum(axis=1)

    def listed(self) -> np.ndarray:
        return _list_quadratic(self.pairs.toarray(), self.linear, self.constant)

    @cached_property
    def factor_form(self) -> FactorForm:
        constant = np.empty((1, 0)), np.array(self.constant), np.ones(1)
        pairs = pair_factors(self.pairs, [[0, 0], [0, 1]])
        return FactorForm.of(self.sizes, [pairs, site_factors(self.linear, [0, 1]), constant])

    def influences(self) -> sp.csr_array:
        return (abs(self.pairs) / 4).tanh()

    def _summable(self, terms: np.ndarray) -> np.ndarray:
        """`terms` rounded so that no sum of them is. A running sum then cannot drift."""
        if self._magnitude < ROUGH:
            return terms
        unit = np.spacing(self._magnitude)
        return np.round(terms / unit) * unit

    def require_precision(self) -> None:
        if self._magnitude < ROUGH:
            return
        form = self.factor_form  # It still has the small terms that `linear` may have swallowed.
        lost = np.abs(form.weights - self._summable(form.weights))[form.owners]
        if np.bincount(form.members, lost).max(initial=0) > MOST_LOST:
            raise swamped(self._magnitude)

    def track(self, states: np.ndarray) -> Tracker:
        self.require_precision()
        pairs = copy(self.pairs)
        pairs.data = self._summable(pairs.data)
        gains = _neighbour_sums(pairs, states) + self._summable(self.linear)
        return Tracker(FlipModel.sparse(QUADRATIC, pairs), states, self(states), gains[:, None])


class Ising(Quadratic):
    """log f = β·(Σ_{i<j} J_ij·s_i·s_j + Σ_i h_i·s_i).

    `couplings` is a Graph, or a matrix that is symmetric or has just one triangle filled. Its
    diagonal plays no part. `field` is one number or one for each spin; a dict or Series is matched
    by label, and a spin that it leaves out has none. `beta` is the inverse temperature β.

    >>> Ising([[0, 1], [1, 0]], beta=0.5, field=[2, 0])([1, 0])
    0.5
    """

    def __init__(self, couplings: Any, beta: float, field: Any = 0.0) -> None:
        couplings, self.site_names = named_sites(couplings)
        self.couplings, self.beta = symmetric("couplings", couplings), finite("beta", beta)
        k = self.couplings.shape[0]
        if has_labels(field):
            sites = self.site_names or Labels(range(k))
            field = by_state(sites, field, "field", missing=0, chooses=False)
        self.field = real_array("field", field)
        if self.field.shape not in {(), (k,)} or not np.isfinite(self.field).all():
            raise InputError(f"field must be one finite number, or one for each of the {k} spins.")
        pairs, pull = self.beta * self.couplings, self.beta * np.broadcast_to(self.field, k)
        totals = pairs.sum(axis=1)
        super().__init__(4 * pairs, 2 * (pull - totals), totals.sum() / 2 - pull.sum())

    @cached_property
    def factor_form(self) -> FactorForm:
        pairs = pair_factors(self.beta * self.couplings, [[1, -1], [-1, 1]])
        fields = site_factors(self.beta * np.broadcast_to(self.field, self.k), [-1, 1])
        return FactorForm.of(self.sizes, [pairs, fields])


class MaxCut(Quadratic):
    """log f = β·(the weight of the edges between the zeros and the ones).

    `weights` is a Graph or a matrix, as `Ising` takes its couplings. `beta` is β.

    >>> MaxCut([[0, 3], [3, 0]], beta=2)([0, 1])
    6.0
    """

    def __init__(self, weights: Any, beta: float = 1.0) -> None:
        weights, self.site_names = named_sites(weights)
        self.weights, self.beta = symmetric("weights", weights), finite("beta", beta)
        super().__init__(-2 * self.beta * self.weights, self.beta * self.weights.sum(axis=1))

    @cached_property
    def factor_form(self) -> FactorForm:
        return FactorForm.of(self.sizes, [pair_factors(self.beta * self.weights, 1 - np.eye(2))])


class QUBO(Quadratic):
    """log f = −β·xᵀQx, so the minimiser is the mode. Both triangles of Q count.

    `Q` is a square matrix, dense or sparse, and `beta` is the inverse temperature β.

    >>> QUBO([[-1, 3], [0, -1]])([1, 1])
    -1.0
    """

    def __init__(self, Q: Any, beta: float = 1.0) -> None:
        Q, self.site_names = named_sites(Q)
        self.Q, self.beta = square("Q", Q), finite("beta", beta)
        pairs = off_diagonal(self.Q + self.Q.T)
        super().__init__(-self.beta * pairs, -self.beta * self.Q.diagonal())


class HardCore(Target):
    """f = fugacity^(number of ones) on a graph's independent sets, and 0 elsewhere.

    `graph` is a Graph or an adjacency matrix, and `fugacity` is positive. In an independent set
    no two ones are neighbours. Weights, directions and self-loops play no part.

    >>> HardCore([[0, 1], [1, 0]])([[1, 0], [1, 1]]).tolist()
    [0.0, -inf]
    """

    def __init__(self, graph: Any, fugacity: float = 1.0) -> None:
        graph, self.site_names = named_sites(graph)
        arcs = abs(square("graph", graph))
        self.edges = off_diagonal(arcs + arcs.T).sign()
        self.fugacity = in_interval("fugacity", fugacity, 0, np.inf, "()")
        super().__init__(Hypercube(self.edges.shape[0]))
        self._if_allowed = np.arange(self.k + 1) * np.log(self.fugacity)

    def _log_f(self, states: np.ndarray) -> np.ndarray:
        clash = (_neighbour_sums(self.edges, states) * states).any(axis=1)
        return np.where(clash, -np.inf, self._if_allowed[states.sum(axis=1)])

    def listed(self) -> np.ndarray:
        clashes = _list_quadratic(self.edges.toarray(), np.zeros(self.k), 0.0)
        return np.where(clashes > 0, -np.inf, self._if_allowed[count_ones(self.k)])

    @cached_property
    def factor_form(self) -> FactorForm:
        clashes = pair_factors(self.edges, [[0, 0], [0, -np.inf]])
        ones = site_factors(np.full(self.k, np.log(self.fugacity)), [0, 1])
        return FactorForm.of(self.sizes, [clashes, ones])

    def influences(self) -> sp.csr_array:
        return self.edges * (self.fugacity / (1 + self.fugacity))

    def track(self, states: np.ndarray) -> Tracker:
        beside = _neighbour_sums(self.edges, states)
        counts = np.c_[states.sum(axis=1), (beside * states).sum(axis=1) / 2].astype(np.int64)
        table = np.append(self._if_allowed, -np.inf)
        model = FlipModel.sparse(COUNTED, self.edges)._replace(table=table)
        return Tracker(model, states, self(states), beside[:, None], counts)


def count_ones(k: int) -> np.ndarray:
    """The number of ones in each state."""
    return np.bitwise_count(np.arange(1 << k, dtype=np.uint32))


def _neighbour_sums(pairs: sp.csr_array, states: np.ndarray) -> np.ndarray:
    # In C order, so that a row's sum is rounded alike whatever the batch around it.
    return np.ascontiguousarray((pairs @ states.T).T)


def _list_quadratic(pairs: np.ndarray, linear: np.ndarray, constant: float) -> np.ndarray:
    """In O(2^k): each new leading bit doubles the table, and its gain is listed the same way."""
    k = len(linear)
    table = np.full(1 << k, constant)
    for i in reversed(range(k)):
        known = 1 << (k - 1 - i)
        gain = table[known : 2 * known]
        gain[0] = linear[i]
        for j in reversed(range(i + 1, k)):
            size = 1 << (k - 1 - j)
            np.add(gain[:size], pairs[i, j], out=gain[size : 2 * size])
        gain += table[:known]
    return table
