"""Targets whose f is a product of small tables, on sites with any number of values."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from walklab.errors import InputError, OutOfReach, whole_number
from walklab.native.jit import outer
from walklab.sampling.kernels.flips import POTTS, TABLES, FlipModel
from walklab.sampling.spaces import Sites, simplest
from walklab.sampling.targets.couplings import finite, named_sites, symmetric
from walklab.sampling.targets.form import FactorForm, pair_factors
from walklab.sampling.targets.target import Target, Tracker, real_array, swamped

LARGEST_LOG_F = 1e12  # A step adds to a running log f, which is then rounded by 1e-4.
OVERFLOWING = 1e300
PLAIN_RANGE = 600.0  # of log f at one site, within which f itself is a double
MOST_COLOURS = 4_096  # The table of a bond then takes 134 MB.


class FormTarget(Target):
    """The target that a `FactorForm` describes."""

    factor_form: FactorForm

    def __init__(self, space: Sites, form: FactorForm) -> None:
        super().__init__(simplest(space))
        self.factor_form = form
        self._magnitude = form.magnitude()
        if not self._magnitude < OVERFLOWING:
            raise InputError("The factors are so large that log f overflows. Write f = 0 as -inf.")
        self.positive = not form.extremes()[2].any()

    def _log_f(self, states: np.ndarray) -> np.ndarray:
        log_f = np.empty(len(states))
        _look_up(self.factor_form, states, np.empty((1, len(self.factor_form.weights)), int), log_f)
        return log_f

    def listed(self) -> np.ndarray:
        """Sites are added from the last, each with the factors that begin at it."""
        form, table = self.factor_form, np.zeros(())
        axes = np.flatnonzero(self.sizes > 1).tolist()
        beginning: dict[int, list[int]] = {}
        for factor in range(len(form.weights)):
            beginning.setdefault(min(form.scope(factor), default=self.k), []).append(factor)
        for site in [self.k, *reversed(axes)]:
            later, added = [axis for axis in axes if axis >= site], np.zeros(())
            for factor in beginning.get(site, []):
                scope = form.scope(factor)
                shape = [self.sizes[axis] if axis in scope else 1 for axis in later]
                added = added + form.table(factor).transpose(np.argsort(scope)).reshape(shape)
            table = np.add(table, added, out=np.empty(self.sizes[later]))
        return table.ravel()

    @property
    def step_cost(self) -> float:
        return 3 * super().step_cost

    @property
    def footprint(self) -> int:
        return self.k + len(self.factor_form.weights)

    def track(self, states: np.ndarray) -> Tracker:
        self.require_precision()
        return Tracker(self._model, states, self(states), wholes=self._places(states))

    def require_precision(self) -> None:
        if self._magnitude > LARGEST_LOG_F:
            raise swamped(self._magnitude)

    def _places(self, states: np.ndarray) -> np.ndarray:
        places = np.empty((len(states), len(self.factor_form.weights)), np.int64)
        _look_up(self.factor_form, np.ascontiguousarray(states), places, np.empty(len(states)))
        return places

    @cached_property
    def _model(self) -> FlipModel:
        form = self.factor_form
        slots = np.argsort(form.members, kind="stable")
        indptr = np.append(0, np.cumsum(np.bincount(form.members, minlength=self.k)))
        sparse = indptr.astype(np.uint32), form.owners[slots].astype(np.uint32), form.weights
        return FlipModel(TABLES, *sparse, table=form.values, strides=form.strides[slots])


class Factors(FormTarget):
    """log f is a sum of tables, each of which depends on a few sites.

    Site i takes the values 0 to `sizes[i]` − 1. Each of `factors` is a pair: the sites that it
    depends on, and a table of log f with an axis for each of them, in that order. An entry of −inf
    means f = 0. A dict from sites to tables will do too. Markov random fields, Bayesian networks
    and constraint problems have this form.

    >>> target = Factors([2, 3], [([0], [0, 1]), ([0, 1], [[0, 0, 2], [0, -np.inf, 0]])])
    >>> target([[0, 2], [1, 0], [1, 1]]).tolist()
    [2.0, 1.0, -inf]
    """

    def __init__(self, sizes: Iterable[int], factors: Iterable[tuple[Any, Any]]) -> None:
        space = Sites(sizes)
        if not np.iterable(factors):
            raise InputError("factors must be a list of pairs (sites, table of log f).")
        factors = factors.items() if isinstance(factors, Mapping) else factors
        counts = space.sizes.tolist()
        groups: dict[tuple[tuple[int, ...], bytes], list[list[int]]] = {}
        for number, factor in enumerate(factors):
            scope, table = _checked(factor, counts, f"Factor {number}")
            # Equal tables are held once, and sites with one value play no part.
            scopes = groups.setdefault((table.squeeze().shape, table.tobytes()), [])
            scopes.append([site for site in scope if counts[site] > 1])
        shared = [
            (np.array(scopes), np.frombuffer(entries).reshape(shape), np.ones(len(scopes)))
            for (shape, entries), scopes in groups.items()
        ]
        super().__init__(space, FactorForm.of(space.sizes, shared))


class Potts(FormTarget):
    """log f = β·Σ_{i<j} J_ij·[x_i = x_j], where each site has one of `q` colours.

    `couplings` gives J as `Ising` takes it: a Graph, or a matrix that is symmetric or has just one
    triangle filled. `beta` is the inverse temperature β. Where β·J is positive, neighbours prefer
    the same colour, and where it is negative, different ones (Potts, 1952).

    >>> Potts([[0, 1], [1, 0]], q=3, beta=0.5)([[2, 2], [0, 2]]).tolist()
    [0.5, 0.0]
    """

    def __init__(self, couplings: Any, q: int, beta: float) -> None:
        couplings, self.site_names = named_sites(couplings)
        self.couplings, self.beta = symmetric("couplings", couplings), finite("beta", beta)
        self.q = whole_number("q", q, 2)
        if self.q > MOST_COLOURS:
            raise OutOfReach(f"q may be at most {MOST_COLOURS:,}; got {self.q:,}.")
        with np.errstate(over="ignore"):
            self._bonds = self.beta * self.couplings
        if not np.isfinite(self._bonds.data).all():
            raise InputError("beta and the couplings are so large that log f overflows.")
        space = Sites(np.full(self.couplings.shape[0], self.q))
        form = FactorForm.of(space.sizes, [pair_factors(self._bonds, np.eye(self.q))])
        super().__init__(space, form)

    def track(self, states: np.ndarray) -> Tracker:
        if self.space.binary:
            return super().track(states)
        self.require_precision()
        bonds = self._bonds
        model = FlipModel.sparse(POTTS, bonds)
        if abs(bonds).sum(axis=1).max() < PLAIN_RANGE:
            model = model._replace(table=np.exp(bonds.data))
        return Tracker(model, states, self(states))

    def __repr__(self) -> str:
        return f"Potts(k={self.k}, q={self.q})"


def _checked(factor: Any, sizes: list[int], name: str) -> tuple[list[int], np.ndarray]:
    try:
        sites, table = factor
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a pair: its sites, and a table of log f.") from None
    if isinstance(sites, set | frozenset) and len(sites) > 1:
        raise InputError(
            f"{name} has a set of sites. Give a list, in the order of its table's axes."
        )
    scope = [
        whole_number(f"A site of {name.lower()}", site)
        for site in (sites if np.iterable(sites) else [sites])
    ]
    if max(scope, default=0) >= len(sizes):
        raise InputError(
            f"{name} names site {max(scope)}, but the sites are 0 to {len(sizes) - 1}."
        )
    if len(set(scope)) < len(scope):
        raise InputError(f"{name} names a site twice: {scope}.")
    table, shape = real_array(f"The table of {name.lower()}", table), [sizes[i] for i in scope]
    if list(table.shape) != shape:
        raise InputError(
            f"{name} is over the sites {scope}, so its table must have shape {tuple(shape)}; "
            f"got {table.shape}."
        )
    if not table.max() < np.inf:
        raise InputError(f"{name} holds {table.max()}. log f is a number, or -inf where f = 0.")
    return scope, table


@outer
def _look_up(form: FactorForm, states: np.ndarray, places: np.ndarray, log_f: np.ndarray) -> None:
    """log f of each state, and the place of each factor's entry. `places` may be one spare row."""
    for row in range(len(states)):
        total, found = 0.0, places[row % len(places)]
        for factor in range(len(form.weights)):
            place = form.offsets[factor]
            for slot in range(np.uint64(form.bounds[factor]), np.uint64(form.bounds[factor + 1])):
                place += form.strides[slot] * states[row, np.uint64(form.members[slot])]
            found[factor] = place
            total += form.weights[factor] * form.values[np.uint64(place)]
        log_f[row] = total
