"""Whether a matrix lacks an eigenvector, which floating point cannot tell.

A drift alone puts a diagonalizable matrix within rounding of one that is not. So the test is exact:
an eigenvector is lacking just when the minimal polynomial has a repeated root. That polynomial is
the shortest recurrence of u·Mᵗ·v for random u and v (Wiedemann's method), here modulo a prime.
"""

from fractions import Fraction

import numpy as np
import scipy.sparse as sp

from walklab.chains.chain import Chain
from walklab.chains.evolving.level import DENOMINATOR
from walklab.chains.seeds import generator
from walklab.graphs.matrices import with_entries
from walklab.native.blas import EPSILON
from walklab.progress import announce

PRIME = 2_147_483_629  # A product of two residues fits in 64 bits.
FEW_VALUES = 10_000  # distinct entries, each of which may be tried as a simple fraction


def lacking_eigenvalue(chain: Chain) -> str:
    """Names an eigenvalue that lacks an eigenvector. Empty if none was found.

    Jumps that every state takes alike scale the other eigenvalues, and keep their Jordan blocks.
    """
    polynomial = _minimal_polynomial(_sequence(chain.undamped()[0]))
    if len(polynomial) > 2 and not polynomial[-2:].any():
        return "eigenvalue 0"
    slope = polynomial[:-1] * np.arange(len(polynomial) - 1, 0, -1) % PRIME
    return "a repeated eigenvalue" if len(_common_factor(polynomial, slope)) > 1 else ""


def _sequence(chain: Chain) -> np.ndarray:
    """u·Mᵗ·v for t below 2n, with the rows rescaled to sum to exactly 1."""
    links = with_entries(chain.links, _residues(chain.links.data))
    chance = landing = np.zeros(chain.n, np.int64)
    if chain.jumps is not None:
        chance, landing = _residues(chain.jumps.chance), _residues(chain.jumps.landing)
        landing = landing * _inverse(landing.sum()) % PRIME
    scale = np.array([_inverse(total) for total in links.sum(axis=1) + chance])
    (u, v), terms = generator(chain, 4).integers(PRIME, size=(2, chain.n)), []
    for _ in range(2 * chain.n):
        announce("Testing for a missing eigenvector")
        terms.append(_dot(u, v))
        v = (_product(links, v) + chance * _dot(landing, v)) % PRIME * scale % PRIME
    return np.array(terms)


def _residues(values: np.ndarray) -> np.ndarray:
    """A value within rounding of a simple fraction stands for it, so that thirds add up."""
    distinct, places = np.unique(values, return_inverse=True)

    def residue(value: float) -> int:
        exact = Fraction(value)
        if len(distinct) <= FEW_VALUES:
            simple = exact.limit_denominator(DENOMINATOR)
            exact = simple if abs(float(simple) - value) <= 4 * EPSILON * value else exact
        return exact.numerator * _inverse(exact.denominator) % PRIME

    return np.array([residue(value) for value in distinct.tolist()], np.int64)[places]


def _minimal_polynomial(terms: np.ndarray) -> np.ndarray:
    """By the Berlekamp–Massey algorithm. The highest power comes first."""
    current = np.eye(1, len(terms) + 1, dtype=np.int64)[0]
    earlier, earlier_miss, shift, degree = current, 1, 0, 0
    for t in range(len(terms)):
        shift += 1
        if miss := _dot(current[: degree + 1], terms[t::-1][: degree + 1]):
            mended = current.copy()
            mended[shift:] -= miss * _inverse(earlier_miss) % PRIME * earlier[:-shift]
            if 2 * degree <= t:
                earlier, earlier_miss, shift, degree = current, miss, 0, t + 1 - degree
            current = mended % PRIME
    return current[: degree + 1]


def _common_factor(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """By Euclid's algorithm."""
    while len(second := np.trim_zeros(second, "f")):
        first, unit = first.copy(), second * _inverse(second[0]) % PRIME
        while len(first) >= len(unit):
            first[: len(unit)] = (first[: len(unit)] - first[0] * unit) % PRIME
            first = first[1:]
        first, second = second, first
    return first


def _product(matrix: sp.csr_array, vector: np.ndarray) -> np.ndarray:
    """In two halves, whose sums cannot overflow."""
    high, low = np.divmod(vector, 2**16)
    return (matrix @ high % PRIME * 2**16 + matrix @ low) % PRIME


def _dot(first: np.ndarray, second: np.ndarray) -> int:
    return int((first * second % PRIME).sum() % PRIME)


def _inverse(value: int) -> int:
    return pow(int(value), -1, PRIME) if value % PRIME else 0
