import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import sparse

from gograph.ops.sparse import TILE, TILES_AT_ONCE, SparseMatrix, product


@jax.jit
def forward_and_backward(matrix, dense, cotangent):
    result, pullback = jax.vjp(lambda dense: product(matrix, dense), dense)
    return result, pullback(cotangent)[0]


def assert_like_dense(values, rng):
    dense = rng.normal(size=(values.shape[1], 5)).astype(np.float32)
    cotangent = rng.normal(size=(values.shape[0], 5)).astype(np.float32)
    matrix = SparseMatrix.of(sparse.csr_array(values))
    result, gradient = forward_and_backward(matrix, dense, cotangent)
    np.testing.assert_allclose(result, values @ dense.astype(float), atol=1e-4)
    np.testing.assert_allclose(gradient, values.T @ cotangent.astype(float), atol=1e-4)


@pytest.mark.parametrize("weighted", [False, True])
def test_rows_from_empty_to_full_match_the_dense_product(weighted):
    rng = np.random.default_rng(weighted)
    values = rng.random((300, 200)) < np.linspace(0, 1, 300)[:, None] ** 4
    beyond_the_head = np.maximum(values.sum(1) - 32, 0).sum()
    assert beyond_the_head > TILE * TILES_AT_ONCE["cpu"], "the loop must go round more than once"
    assert_like_dense(values * rng.normal(size=values.shape) if weighted else values, rng)


def test_an_empty_matrix_gives_zeros():
    assert_like_dense(np.zeros((3, 4), bool), np.random.default_rng(0))


def test_bfloat16_is_summed_in_float32():
    matrix = SparseMatrix.of(sparse.csr_array(np.ones((1, 1024), bool)))
    result = jax.jit(product)(matrix, jnp.ones((1024, 2), jnp.bfloat16))
    assert result.dtype == jnp.bfloat16
    assert result.tolist() == [[1024, 1024]]
