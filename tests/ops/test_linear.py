import jax
import numpy as np

from gograph.ops.linear import conjugate_gradients


def test_columns_of_any_scale_are_each_solved_to_their_own_tolerance():
    rng = np.random.default_rng(0)
    root = rng.normal(size=(40, 40))
    matrix = (root @ root.T + 10 * np.eye(40)).astype(np.float32)
    scales = np.float32([1, 1e-6, 1e6, 0])
    targets = rng.normal(size=(40, 4)).astype(np.float32) * scales
    diagonal = matrix.diagonal()[:, None]
    with jax.default_matmul_precision("highest"):
        solved = conjugate_gradients(lambda values: matrix @ values, targets, diagonal, 1e-6)
    errors = np.abs(solved - np.linalg.solve(matrix, targets)).max(axis=0)
    assert (errors <= 1e-5 * scales).all()
