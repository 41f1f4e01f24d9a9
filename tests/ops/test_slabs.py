import jax
import numpy as np
import pytest
from scipy import sparse

from gograph.ops import slabs
from gograph.ops.slabs import SlabMatrix


@pytest.mark.parametrize("density", [0, 0.02, 1])
def test_the_product_is_the_dense_one(density, monkeypatch):
    """With empty rows, rows of several pieces, and several blocks."""
    monkeypatch.setitem(slabs.HEIGHT, "cpu", 16)
    rng = np.random.default_rng(0)
    kept = rng.random((150, 150)) < density * rng.integers(3, size=(150, 1)) / 2
    matrix, dense = np.float32(kept * rng.normal(size=kept.shape)), rng.normal(size=(150, 3))
    found = jax.jit(SlabMatrix.times)(SlabMatrix.of(sparse.csr_array(matrix)), np.float32(dense))
    np.testing.assert_allclose(found, matrix @ dense, atol=1e-4)
