import numpy as np
import pytest
import scipy.sparse as sp

from walklab.chains.eigen.tiles import BAND, TILE, Tiled


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n", [5, BAND, TILE + BAND + 1])
def test_a_tiled_product_is_the_plain_one(n, weighted):
    rng = np.random.default_rng(n)
    half = sp.csr_array((rng.random(4 * n), rng.integers(n, size=(2, 4 * n))), shape=(n, n))
    matrix, (scale, diagonal, vector) = half + half.T, rng.random((3, n))
    plain = (matrix if weighted else matrix > 0) + sp.diags_array(diagonal)
    found = Tiled(matrix, weighted, scale, diagonal) @ vector
    np.testing.assert_allclose(found, scale * (plain @ (scale * vector)), rtol=1e-13)
