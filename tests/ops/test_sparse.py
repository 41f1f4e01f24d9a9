from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import sparse

from gograph.ops.sparse import TILE, TILES_AT_ONCE, SparseMatrix, product
from gograph.ops.tiling import Tiling


@jax.jit
def forward_and_backward(matrix, dense, cotangent):
    result, pullback = jax.vjp(lambda dense: product(matrix, dense), dense)
    return result, pullback(cotangent)[0]


def tiled(ragged, head, tile, spare):
    """With room for exactly its tails, and `spare` more."""
    tiles = np.ceil(np.maximum(ragged.lengths - head, 0) / tile)
    room = np.count_nonzero(tiles) + spare, int(tiles.sum()) + spare
    return replace(ragged, tiling=Tiling(head, tile, *room))


def assert_like_dense(values, rng, tiling=None):
    dense = rng.normal(size=(values.shape[1], 5)).astype(np.float32)
    cotangent = rng.normal(size=(values.shape[0], 5)).astype(np.float32)
    matrix = SparseMatrix.of(sparse.csr_array(values))
    if tiling:
        matrix = SparseMatrix(*(tiled(side, *tiling) for side in matrix[:2]), matrix.order)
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


def test_weights_get_the_gradient_of_the_dense_product():
    rng = np.random.default_rng(0)
    matrix = sparse.csr_array(rng.random((300, 200)) < np.linspace(0, 1, 300)[:, None] ** 4)
    weights = rng.normal(size=matrix.nnz + 1).astype(np.float32)
    dense, cotangent = (rng.normal(size=(rows, 5)).astype(np.float32) for rows in (200, 300))

    def loss(weights, dense, edges):
        return (product(edges.with_weights(weights), dense) * cotangent).sum()

    ours = jax.jit(jax.grad(loss, (0, 1)))(weights, dense, SparseMatrix.of(matrix))
    weighted = sparse.csr_array((weights[:-1], matrix.indices, matrix.indptr), matrix.shape)
    np.testing.assert_allclose(ours[0], [*(cotangent @ dense.T)[matrix.nonzero()], 0], atol=1e-5)
    np.testing.assert_allclose(ours[1], weighted.toarray().T @ cotangent, atol=1e-4)


def test_constant_weights_add_nothing_to_the_gradient():
    matrix = jax.device_put(SparseMatrix.of(sparse.csr_array(np.tri(4))))
    _, pullback = jax.vjp(lambda dense: product(matrix, dense), jnp.ones((4, 7)))
    assert all(leaf.ndim < 2 for leaf in jax.tree.leaves(pullback)), "the dense side was kept"


@pytest.mark.parametrize("tiling", [(0, 4, 0), (3, 8, 0), (5, 4, 7), (30, 4, 0)], ids=str)
def test_any_tiling_with_room_gives_the_dense_product(tiling):
    rng = np.random.default_rng(tiling)
    values = rng.random((30, 25)) < rng.permutation(np.linspace(0, 1, 30))[:, None] ** 2
    values[-1] = tiling[0] % 2  # the spare tiles follow the last row, which is full or empty
    assert_like_dense(values * rng.normal(size=values.shape), rng, tiling)
