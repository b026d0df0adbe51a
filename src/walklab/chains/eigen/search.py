"""Enclosing the ends of a large reversible chain's spectrum.

One Lanczos run gives both. An end that is too crowded for that is spread out by shift and invert.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from walklab.chains.chain import Chain
from walklab.chains.eigen.krylov import combination, project_out
from walklab.chains.eigen.lanczos import BOTTOM, TOP, Lanczos, Ritz, Tolerance, dominant_pair
from walklab.chains.eigen.symmetric import SymmetricForm
from walklab.chains.eigen.tiny_gap import tiny_gap
from walklab.chains.reversibility import reversibility
from walklab.chains.solvers.elimination import Elimination, TooLarge, Trapped, planned
from walklab.graphs.components import depth_from_first
from walklab.native.blas import EPSILON

TOLERANCE = 1e-8
LANCZOS_WORK = 2e11  # multiplications
MOST_STEPS = 40_000
FEW_STEPS, SOME_STEPS, PATIENCE = 8, 400, 10_000
THIN = 10  # moves a state
CROSSINGS = 3
SOLVING = 100  # multiplications for each entry of a factor, in all the solves of an inverted run
INVERTED_STEPS = 1_000
INVERTED = "shift-invert Lanczos"


@dataclass(frozen=True)
class End:
    """One end of the spectrum, with its vector or the run that can rebuild it.

    But for rounding, the true end lies between `value` and a point `margin` further out.
    """

    value: float
    residual: float
    method: str
    source: np.ndarray | Ritz
    margin: float = 0.0

    @property
    def settled(self) -> bool:
        return max(self.residual, self.margin) <= 2 * TOLERANCE

    def vector(self, form: SymmetricForm, locked: list[np.ndarray]) -> np.ndarray:
        if isinstance(self.source, Ritz):
            return combination(*form.walk(locked), self.source.weights)
        return self.source


def measure(form: SymmetricForm, vector: np.ndarray, method: str = "") -> End:
    """The Rayleigh quotient of a unit vector, and its residual."""
    image = form(vector)
    value = float(vector @ image)
    return End(value, float(np.linalg.norm(image - value * vector)), method, vector)


def tolerance(value: float) -> float:
    """A gap near either end is wanted to four digits at least."""
    return min(max(1e-4 * (1 - abs(value)), 256 * EPSILON), 0.95 * TOLERANCE)


def find_ends(
    form: SymmetricForm,
    locked: list[np.ndarray],
    sides: Sequence[int],
    tolerance: Tolerance = tolerance,
) -> dict[int, End]:
    """The ends of the spectrum in the complement of `locked`."""
    run, found = Lanczos(*form.walk(locked)), {}
    budget = min(max(int(LANCZOS_WORK / form.chain.step_cost), 2_000), MOST_STEPS)
    if form.sparse:
        links = form.chain.links
        if _is_nearly_a_tree(links):
            run.run(sides, tolerance, FEW_STEPS if BOTTOM in sides else 0)
        # Meshes have few moves a state. Other graphs are seldom worth the search that tells.
        elif links.nnz <= THIN * form.n or not run.run(sides, tolerance, SOME_STEPS):
            run.run(sides, tolerance, min(_patience(form.chain, sides), budget))
        with suppress(TooLarge):
            for side in sides:
                if not run.settled(side):
                    found[side] = _shift_and_invert(form, locked, side, run)
    # No shift can come near a crowded end that lies far below a locked eigenvalue, as in a queue.
    rest = [side for side in sides if side not in found or not found[side].settled]
    run.run(rest, tolerance, budget)
    for side in rest:
        ritz = run.ends[side]
        plain = End(ritz.value, ritz.residual, "Lanczos", ritz, run.margin(side))
        found[side] = min(plain, found.get(side, plain), key=lambda end: end.margin)
    return found


def _is_nearly_a_tree(links: sp.csr_array) -> bool:
    n = links.shape[0]
    return links.nnz <= 3.5 * n and links.nnz - np.count_nonzero(links.diagonal()) <= 2.5 * n


def _patience(chain: Chain, sides: Sequence[int]) -> int:
    """How many Lanczos steps to take before turning to elimination.

    Only a graph that is as far across as a mesh in two dimensions is likely to be cheap to
    eliminate. Lanczos would have to cross it a few times.
    """
    if 4 * (depth := depth_from_first(chain.links)) ** 2 < chain.n:
        return PATIENCE
    try:
        plan = planned(chain.links)
    except TooLarge:
        return MOST_STEPS
    price = len(sides) * (plan.cost + SOLVING * plan.entries) / chain.step_cost
    if price > CROSSINGS * depth:
        return int(price)
    # The top is shifted to 1, but a shift near the bottom needs a good guess at it.
    return SOME_STEPS if BOTTOM in sides else 0


def _shift_and_invert(
    form: SymmetricForm, locked: list[np.ndarray], side: int, run: Lanczos
) -> End:
    """Lanczos on (shift − side·S)⁻¹. Positive pivots show that the shift lies beyond the end."""

    def measured(vector: np.ndarray, far: float) -> End:
        end = measure(form, vector / np.linalg.norm(vector), INVERTED)
        return replace(end, margin=abs(far - side * end.value))

    if side == TOP and len(locked) == len(form.locked) == 1 and (gap := tiny_gap(form.chain)):
        # That is the shift 1, whose elimination a tiny gap needs anyway.
        vector = project_out(locked[0] * gap.function / np.abs(gap.function).max(), locked)
        if (end := measured(vector, 1 - (gap.value - gap.error))).settled:
            return end
    run.run([side], tolerance, FEW_STEPS)
    rates, near = side * form.matrix, run.ends[side]
    # Gershgorin's bound, which a lazy walk on a bipartite graph attains.
    outermost = 1 if side == TOP else 1 - 2 * form.chain.links.diagonal().min()
    outermost += 1e-12 + 2 * reversibility(form.chain).imbalance
    margin = outermost if side == TOP and locked else max(near.residual, EPSILON)
    while True:
        shift = min(side * near.value + margin, outermost)
        try:
            factors = Elimination(rates, shift - rates.sum(axis=1))
            break
        except Trapped:
            if shift == outermost:
                raise
            margin *= 4

    def inverted_tolerance(value: float) -> float:
        return value * tolerance(shift - 1 / value) / 4

    def inverse(pair: np.ndarray) -> np.ndarray:
        factors.solve_pair(image := pair.copy())
        return image

    value, beyond, vector = dominant_pair(
        inverse, form.start(locked, factors.order), np.inf, inverted_tolerance, INVERTED_STEPS
    )
    # One more solve damps the far eigenvalues, which weigh most in the residual of S.
    return measured(project_out(factors.solve(vector), locked), shift - 1 / (value + beyond))
