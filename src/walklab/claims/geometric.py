"""Theorem 2: the distance falls geometrically, with the constant that its proof gives."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from walklab.chains.chain import Chain
from walklab.chains.reversibility import reversibility
from walklab.chains.spectrum import DOUBTFUL
from walklab.chains.stationary import stationary
from walklab.claims.curves import (
    ROUNDING_FLOOR,
    against_law,
    distances_to_floor,
    drift,
    horizon,
    thinned,
    under_bound,
)
from walklab.claims.defects import lacking_eigenvalue
from walklab.claims.finding import Comparison, Finding
from walklab.claims.gaps import Gap, least_entry, missing_positivity

EIGENVECTOR_STATES = 1_200
WORST_CONDITION = 1e6
SAME_EIGENVALUE = 1e-10
DISTANCE = "1-norm distance"
TOO_LARGE = f"C needs all eigenvectors, which are found for up to {EIGENVECTOR_STATES:,} states."


class Expansion(NamedTuple):
    """The proof's C, or why there is none."""

    constant: float = math.nan
    condition: float = math.nan
    missing: str = ""
    doubt: str = ""
    #: Whether `constant` is only a lower bound on C, which can confirm the claim but not refute it.
    at_least: bool = False


def geometric_convergence(chain: Chain, gap: Gap, start: np.ndarray, T: int) -> Finding:
    missing, law = missing_positivity(least_entry(chain)), stationary(chain)
    if not law.unique:
        return Finding([], missing)
    floor = ROUNDING_FLOOR + 2 * (law.error if law.error < DOUBTFUL else 100 * law.residual)
    distances = distances_to_floor(chain, start, law.pi, horizon(chain, T), floor)
    times, expansion = np.arange(len(distances)), expand(chain, start)
    bounds = expansion.constant * chain.n * np.exp(-max(gap.sigma - gap.error, 0) * times)
    if math.isnan(expansion.constant):
        quantity = f"{DISTANCE} at t = {times[-1]}"
        comparison = Comparison(quantity, float(distances[-1]), doubt=expansion.doubt)
    else:
        comparison = under_bound(DISTANCE, times, distances, bounds, floor + drift(chain, times))
        comparison = gap.behind(against_law(comparison, law))
        if expansion.at_least:  # That stand-in meets the curve at t = 0 by its making.
            quantity = f"{comparison.quantity}, with a lower bound for C"
            comparison = replace(comparison, quantity=quantity, telling=False)
        if comparison.met and (doubt := _doubt(gap, distances, floor, bounds, T)):
            comparison = comparison.doubted(doubt)
        elif comparison.met is False and expansion.at_least:
            comparison = comparison.doubted(TOO_LARGE)
    summary = {
        "nodes": chain.n,
        "constant": expansion.constant,
        "constant_is_lower_bound": expansion.at_least,
        "condition_number": expansion.condition,
        **gap.columns,
        "predicted_rate": -math.log1p(-gap.sigma) if gap.sigma < 1 else math.inf,
        "observed_rate": _observed_rate(distances[distances > 100 * floor]),
        "slack": 1 / comparison.tightness if comparison.tightness else math.nan,
        "checked_to": int(times[-1]),
        "floor": floor,
    }
    tables: dict[str, Any] = {
        "convergence": summary,
        "distances": thinned(t=times, distance=distances, bound=bounds),
    }
    return Finding([comparison], missing or expansion.missing, tables)


def expand(chain: Chain, start: np.ndarray) -> Expansion:
    """The largest 1-norm among the start's projections on the eigenspaces, apart from π's."""
    if chain.n > EIGENVECTOR_STATES:
        return _without_eigenvectors(chain, start)
    matrix = chain.dense().T
    values, vectors = np.linalg.eig(matrix)
    _, space = connected_components(np.abs(values[:, None] - values) < SAME_EIGENVALUE)
    for repeated in np.flatnonzero(np.bincount(space) > 1):
        members = space == repeated
        basis = _eigenspace(matrix, values[members].mean(), vectors[:, members])
        if basis is None:
            return _too_few(chain)
        vectors[:, members] = basis
    sizes = np.linalg.svd(vectors, compute_uv=False)
    if sizes[0] > WORST_CONDITION * sizes[-1]:
        return _too_few(chain, sizes[0] / max(sizes[-1], 1e-300))
    # π is taken off first: an eigenvalue within rounding of 1 shares a space with it.
    terms = vectors * np.linalg.solve(vectors, start - stationary(chain).pi)
    norms = [np.abs(terms[:, space == each].sum(axis=1)).sum() for each in set(space)]
    return Expansion(float(max(norms)), float(sizes[0] / sizes[-1]))


def _without_eigenvectors(chain: Chain, start: np.ndarray) -> Expansion:
    """A reversible chain is diagonalizable, and stays so with jumps.

    Its n − 1 terms add up to p⁽⁰⁾ − π, so the largest has at least that 1-norm over n − 1.
    """
    if not reversibility(chain.undamped()[0]).reversible:
        return Expansion(doubt=TOO_LARGE)
    return Expansion(np.abs(start - stationary(chain).pi).sum() / (chain.n - 1), at_least=True)


def _eigenspace(matrix: np.ndarray, value: complex, vectors: np.ndarray) -> np.ndarray | None:
    """An orthonormal basis of a repeated eigenvalue's space, or None if that is too small."""
    basis = np.linalg.qr(vectors)[0]
    if np.abs(matrix @ basis - value * basis).max() < 10 * SAME_EIGENVALUE:
        return basis
    # LAPACK may return nearly parallel vectors even where independent ones exist.
    _, sizes, rows = np.linalg.svd(matrix - value * np.eye(len(matrix)))
    wanted = vectors.shape[1]
    return rows[-wanted:].conj().T if sizes[-wanted] < 100 * SAME_EIGENVALUE else None


def _too_few(chain: Chain, condition: float = math.nan) -> Expansion:
    """Where rounding leaves too few eigenvectors, only exact arithmetic can say that they are."""
    if lacking := lacking_eigenvalue(chain):
        missing = f"The matrix is not diagonalizable: {lacking} lacks an eigenvector."
        return Expansion(condition=condition, missing=missing)
    doubt = f"The eigenvectors' condition number is {condition:.1e}, too large to trust C."
    if math.isnan(condition):
        doubt = "Some eigenvectors are too nearly parallel to trust C."
    return Expansion(condition=condition, doubt=doubt)


def _doubt(gap: Gap, distances: np.ndarray, floor: float, bounds: np.ndarray, T: int) -> str:
    if not gap.known:
        return gap.why_unknown()
    if distances[-1] < floor:
        return ""
    if len(bounds) <= T:
        return f"The bound holds up to t = {len(bounds) - 1:,}; going on to T would take too long."
    if bounds[-1] >= distances[0]:
        return "Up to T the bound stays above the distance at the start, so raise T."
    return ""


def _observed_rate(distances: np.ndarray) -> float:
    """The slope of −ln(distance) over the later half of the curve."""
    half = len(distances) // 2
    if half < 2:
        return math.nan
    return -float(np.polyfit(np.arange(half, len(distances)), np.log(distances[half:]), 1)[0])
