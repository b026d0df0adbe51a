"""A reversible chain's gap to many digits, even where λ₂ rounds to 1.

Let G hold the expected visits before the heaviest state is hit. On functions of mean 0 it inverts
I − P up to a constant, so its largest eigenvalue there is 1/gap. Elimination gives G to full
relative accuracy, and a largest eigenvalue inherits that.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from walklab.chains.cache import remembered
from walklab.chains.chain import Chain
from walklab.chains.eigen.krylov import BREAKDOWN
from walklab.chains.eigen.lanczos import dominant_pair
from walklab.chains.eigen.symmetric import SMALL, SymmetricForm
from walklab.chains.reversibility import reversibility
from walklab.chains.solvers.elimination import Elimination
from walklab.chains.solvers.stopped import Stopped
from walklab.errors import OutOfReach

TINY_GAP = 1e-6
LIGHTEST_ROOT = 1e-140  # of √π; dividing by less could overflow
STEPS = 400
TOLERANCE = 1e-9  # relative


@dataclass(frozen=True)
class TinyGap:
    """`function` is the right eigenvector, up to a constant added and a factor."""

    value: float
    error: float
    function: np.ndarray


@remembered
def tiny_gap(chain: Chain) -> TinyGap | None:
    """None if the chain cannot be eliminated, or if its slow part is lost to underflow."""
    form = SymmetricForm(chain)
    if not form.sparse:
        return None
    root = form.locked[0]
    inside = np.arange(chain.n) != np.argmax(root)
    try:
        stopped = Stopped(chain, inside)
        visits = stopped.elimination
        times = stopped.solve(np.ones(chain.n - 1))
    except OutOfReach:
        return None
    longest, heavy = times.values.max(), root[inside] > LIGHTEST_ROOT
    scale = np.where(heavy, root[inside], 0) / np.sqrt(longest)
    unscale = heavy / np.maximum(root[inside], LIGHTEST_ROOT) / np.sqrt(longest)

    # Between these scales, G on the heavy states is symmetric, and its norm is at most 1.
    solve = _by_reduction if chain.n <= SMALL else _by_lanczos
    value, doubt, vector = solve(form, visits, inside, scale, unscale)
    doubt += times.error + 2 * chain.n * reversibility(chain).imbalance
    if not heavy.all():  # Those left out add at most the longest time that is spent among them.
        doubt += visits.solve(1.0 * ~heavy)[~heavy].max() / longest
    if not doubt < 0.1 * value:
        return None
    gap = float(1 / (value * longest))
    # A last solve brings out the values on the light states of a barrier, which were noise.
    function = np.zeros(chain.n)
    function[inside] = visits.solve(unscale * vector[inside])
    return TinyGap(gap, float(2 * doubt / value * gap), function)


def _by_reduction(
    form: SymmetricForm,
    visits: Elimination,
    inside: np.ndarray,
    scale: np.ndarray,
    unscale: np.ndarray,
) -> tuple[float, float, np.ndarray]:
    """The largest eigenvalue of the scaled G on functions of mean 0, its error, and its vector."""
    root, images = form.locked[0], np.zeros((form.n, form.n))
    functions = (np.eye(form.n) - np.outer(root, root))[inside]
    images[inside] = scale[:, None] * visits.solve(unscale[:, None] * functions)
    images -= np.outer(root, root @ images)
    values, vectors = eigh(images, driver="evd", check_finite=False)
    return values[-1], 0.0, vectors[:, -1]


def _by_lanczos(
    form: SymmetricForm,
    visits: Elimination,
    inside: np.ndarray,
    scale: np.ndarray,
    unscale: np.ndarray,
) -> tuple[float, float, np.ndarray]:
    """The same, with the states in the order of their elimination, and the heaviest one last."""
    order = np.append(np.flatnonzero(inside)[visits.order], np.argmin(inside))
    before, after = (
        np.append(each[visits.order], 0).repeat(2).reshape(-1, 2) for each in (unscale, scale)
    )

    def green(pair: np.ndarray) -> np.ndarray:
        image = before * pair
        visits.solve_pair(image[:-1])
        image *= after
        return image

    def tolerance(value: float) -> float:
        return TOLERANCE * value + 16 * BREAKDOWN

    return dominant_pair(green, form.start(form.locked, order), 1.0, tolerance, STEPS)
