"""The eigenvalues of largest modulus of a large irreversible class.

Arnoldi's method runs from the right and from the left. Each run bounds the modulus from above, and
both would have to be unlucky to miss an eigenvalue. From below, the modulus is bounded by a Ritz
value less its residual times its condition number, which the two eigenvectors give. That number
also widens the bound from above, since it tells how far rounding can move an eigenvalue.
"""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import scipy.sparse as sp

from walklab.chains.chain import Chain
from walklab.chains.eigen.arnoldi import Arnoldi, eigenpairs
from walklab.chains.eigen.dense import ILL_CONDITIONED
from walklab.chains.eigen.eigenpairs import CROWDED
from walklab.chains.eigen.enclosure import ClassSpectrum, Range, without_roots
from walklab.chains.eigen.krylov import BREAKDOWN, Operator, project_out
from walklab.chains.eigen.lanczos import least_margin
from walklab.chains.eigen.pairs import fast_order
from walklab.chains.eigen.search import TOLERANCE, tolerance
from walklab.chains.eigen.singular import singular_pair
from walklab.chains.seeds import FAILURE, generator
from walklab.errors import OutOfReach
from walklab.native.blas import EPSILON
from walklab.native.threads import in_parallel

PLAIN_PRODUCTS = 100
PROMISING = 1e-3  # a residual after the first basis, with which those products may be enough
POWER = 11
GUIDED = 8  # dimensions
ARNOLDI_WORK = 2e10  # multiplications
SAFETY = 10
TRUSTED = 1e-4  # beyond this, a first-order estimate of the error means nothing
CONFIRMED = 1e-6  # the widest margin that counts as having found the outermost eigenvalue


@dataclass(frozen=True)
class Dominant:
    """Eigenpairs by falling modulus, the orthonormal `rows` that span them, and a bound on all."""

    values: np.ndarray
    vectors: np.ndarray
    residuals: np.ndarray
    rows: np.ndarray
    ceiling: float


def rim_spectrum(block: Chain, period: int, count: int) -> ClassSpectrum:
    """The `count` outermost eigenvalues of a class, whose `period` is 0 if it is transient."""
    count += max(period - 1, 0)
    known = _constants(block, period > 0)
    right, left = _both_sides(block, known, count)
    found = _judged(right, left)
    if found.confirmed and count > 1:
        found = replace(found, values=_with_copies(block, known, right, count))
    elif not found.confirmed and period == 1:
        with suppress(OutOfReach):
            guided = _guided(block, known, found.ranges[0].high)
            found = guided if guided.ranges[0].low >= found.ranges[0].low else found
    values = without_roots(np.append(found.values, 1), max(period, 1))
    # Rounding moves a sensitive value differently in the two runs.
    apart = np.abs(np.abs(values)[:, None] - np.abs(left.values)).min(axis=1)
    return replace(
        found,
        values=values,
        blur=SAFETY * (apart + found.residual),
        unlisted=np.abs(found.values).min() if found.confirmed else min(found.ranges[0].high, 1),
    )


def _guided(block: Chain, known: np.ndarray, ceiling: float) -> ClassSpectrum:
    """The same from the second singular value and its vector, which settle a normal matrix."""
    singular, right, left = singular_pair(block)
    ceiling = min(singular, ceiling)
    return _judged(
        _near(_deflated(block.backward, known), project_out(right, known), 1, ceiling),
        # Every pair is kept, since any may be the twin of the one from the right.
        _near(_deflated(block.forward, known), project_out(left, known), GUIDED, ceiling),
    )


def rim_vectors(chain: Chain, count: int) -> list[Dominant]:
    """An irreducible chain's outermost eigenvectors: right ones up to a constant, and left ones."""
    return _both_sides(chain, _constants(chain, True), max(count, 1))


def _constants(block: Chain, closed: bool) -> np.ndarray:
    """Working modulo the constants removes the eigenvalue 1 of a closed class."""
    return np.full((int(closed), block.n), block.n**-0.5)


def _both_sides(block: Chain, known: np.ndarray, count: int) -> list[Dominant]:
    return in_parallel(
        partial(_dominant, block, known, count, math.sqrt(FAILURE / 4)), [False, True]
    )


def _judged(right: Dominant, left: Dominant) -> ClassSpectrum:
    """What a run from each side shows together."""
    modulus, twin = abs(right.values[0]), np.argmin(np.abs(left.values - right.values[0]))
    residual = float(max(right.residuals.max(), left.residuals[twin]))
    overlap = max(abs(left.vectors[twin] @ right.vectors[0]), EPSILON)
    apart = abs(abs(left.values[twin]) - modulus)
    error = SAFETY * (apart + (residual + 16 * EPSILON) / overlap)
    ceiling, near = max(right.ceiling, left.ceiling), residual < TOLERANCE and error < TRUSTED
    # A value that is surely above the ceiling refutes one of the two, so neither is believed.
    if near and modulus - error > min(ceiling, 1):
        near, ceiling = False, 1.0
    enclosed = min(ceiling, 1) - modulus < CONFIRMED
    # The runs bound the eigenvalues of a rounded matrix, which may lie inside the true ones.
    ceiling = max(
        ceiling + SAFETY * 16 * EPSILON / overlap, (residual < TOLERANCE) * (modulus + error)
    )
    return ClassSpectrum(
        right.values,
        (Range(modulus - error if near else 0.0, ceiling),) * 3,
        residual,
        "Arnoldi",
        real=False,
        complete=False,
        doubt=ILL_CONDITIONED if residual < TOLERANCE and error > CONFIRMED else CROWDED,
        confirmed=near and enclosed,
        by_chance=True,
        estimated=True,
    )


def _with_copies(block: Chain, known: np.ndarray, found: Dominant, count: int) -> np.ndarray:
    """As many leading values as are shown to have none between them, repeats included.

    One run sees a repeated eigenvalue once, so what lies outside its subspace is searched afresh.
    """
    values = found.values
    while len(known := np.vstack([known, found.rows])) < block.n:
        found = _dominant(block, known, 1, FAILURE / 4 / len(known) ** 2, left=False)
        sure = np.count_nonzero(np.abs(values) >= min(found.ceiling, 1) - 2 * TOLERANCE)
        stuck = (
            found.residuals.max() > TOLERANCE or found.ceiling - abs(found.values[0]) > CONFIRMED
        )
        if sure >= count or stuck:
            return values[: max(sure, 1)]
        values = np.append(values, found.values)
        values = values[np.argsort(-np.abs(values), kind="stable")]
    return values


def _dominant(block: Chain, known: np.ndarray, count: int, failure: float, left: bool) -> Dominant:
    """The eigenpairs of largest modulus, modulo the invariant subspace with rows `known`."""
    start = project_out(generator(block, len(known), left).standard_normal(block.n), known)
    step, order = _renumbered(block, left)
    search = partial(_search, step, known[:, order], start[order], count, failure)
    found, finished = search(PLAIN_PRODUCTS)
    if not finished:
        # A power of the operator spreads a crowded rim, and costs no more orthogonalisation.
        budget = min(max(int(ARNOLDI_WORK / block.step_cost), 2_000), 40_000)
        spread, _ = search(budget, POWER, abs(found.values[0]))
        found = replace(
            min(found, spread, key=lambda each: each.residuals.max()), ceiling=spread.ceiling
        )
    back = np.argsort(order)
    return replace(found, vectors=found.vectors[:, back], rows=found.rows[:, back])


def _renumbered(block: Chain, left: bool) -> tuple[Operator, np.ndarray]:
    """A step to the left or the right, and the order of the states in which it is fastest."""
    if not block.held or block.jumps is not None:
        return block.forward if left else block.backward, np.arange(block.n)
    matrix = block.links.T.tocsr() if left else block.links
    order = fast_order(matrix)
    rows, rank = matrix[order], np.argsort(order).astype(matrix.indices.dtype)
    return sp.csr_array((rows.data, rank[rows.indices], rows.indptr), rows.shape).dot, order


def _near(apply: Operator, vector: np.ndarray, kept: int, ceiling: float) -> Dominant:
    """The `kept` leading eigenpairs in the few dimensions that `vector` and its images span."""
    rows, tries = np.empty((0, len(vector))), []
    while len(rows) < GUIDED and (length := np.linalg.norm(vector)) > BREAKDOWN:
        rows = np.vstack([rows, project_out(vector / length, rows)])
        values, vectors, residuals = (part[:kept] for part in eigenpairs(apply, rows))
        tries.append(Dominant(values, vectors, residuals, rows, ceiling))
        vector = project_out(apply(rows[-1]), rows)
    return min(tries, key=lambda found: found.residuals[0])


def _deflated(step: Operator, known: np.ndarray) -> Operator:
    """`step`, modulo the invariant subspace with orthonormal rows `known`."""

    def apply(vector: np.ndarray) -> np.ndarray:
        image = step(vector)
        image -= (known @ image) @ known
        return image

    return apply


def _search(
    step: Operator,
    known: np.ndarray,
    start: np.ndarray,
    count: int,
    failure: float,
    products: int,
    power: int = 1,
    unit: float = 1.0,
) -> tuple[Dominant, bool]:
    """A run on (A/`unit`) to the `power`, and whether it finished within so many `products`."""
    apply = _deflated(step, known)
    # What is known can be taken out at the end, unless by then it would swamp the rest.
    early = step if unit**power > 0.05 else apply

    def powered(vector: np.ndarray) -> np.ndarray:
        for _ in range(power - 1):
            vector = early(vector)
        vector = apply(vector)
        vector *= unit**-power
        return vector

    def modulus() -> float:
        return unit * float(np.abs(run.values).max()) ** (1 / power)

    def encloses(margin: float) -> bool:
        radius = modulus() + margin
        return radius >= 1 or run.encloses((radius / unit) ** power, failure)

    run = Arnoldi(powered, start, count, np.abs)
    run.run(1)
    if power == 1 and run.residual > PROMISING:
        products = 0
    finished = run.run(products // power, lambda: encloses(tolerance(modulus())))
    rows = run.rows()
    ceiling = modulus() + least_margin(encloses, 1.0) if finished or power > 1 else 1.0
    return Dominant(*eigenpairs(apply, rows), rows, ceiling), finished
