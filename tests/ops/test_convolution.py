"""Packing, pooling and the closed-form statistics against dense, padded NumPy."""

import jax
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from gograph.core.evidence import Sequences
from gograph.ops.convolution import best_windows, max_pooled
from gograph.ops.moments import response_sums
from gograph.ops.packing import CPU_CHUNK_TILES, PAD, TILE, encode, fold_tiles

BATCH, LENGTH = 12, 300
SHAPES = [(1, 3), (5, 256), (43, 4)]  # several blocks of filters, and several passes over offsets


def example(seed):
    """Lengths include none, fewer than a width, whole tiles and the most there can be."""
    rng = np.random.default_rng(seed)
    lengths = rng.permutation([0, 1, 3, TILE, TILE + 1, LENGTH, *rng.integers(150, LENGTH, size=6)])
    letters = rng.integers(PAD, size=(BATCH, LENGTH))
    letters = np.where(np.arange(LENGTH) < lengths[:, None], letters, PAD).astype(np.uint8)
    # With mostly negative weights, a window of padding would win if it were counted.
    kernels = [rng.normal(-(seed % 2), size=(w, PAD, f)) * 10.0 ** (seed - 2) for w, f in SHAPES]
    return [kernel.astype(np.float32) for kernel in kernels], letters


def windows(letters, width):
    """[batch, length, width × letters] one-hot."""
    padded = np.pad(letters, ((0, 0), (0, width - 1)), constant_values=PAD)
    one_hot = np.eye(PAD + 1, PAD)[sliding_window_view(padded, width, axis=1)]
    return one_hot.reshape(*letters.shape, -1)


def responses(kernel, letters):
    return windows(letters, len(kernel)) @ kernel.reshape(-1, kernel.shape[-1])


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5 * np.abs(expected).max())


@jax.jit
def pooled_and_gradient(kernels, letters, cotangent):
    values, backward = jax.vjp(lambda kernels: max_pooled(kernels, letters), kernels)
    return values, backward(cotangent)[0]


@jax.jit
def sums_and_gradient(kernels, letters, cotangent):
    values, backward = jax.vjp(lambda kernels: response_sums(kernels, letters), kernels)
    return values, backward(cotangent)[0]


def by_kernel(values):
    return np.split(np.asarray(values), np.cumsum([f for _, f in SHAPES])[:-1], axis=1)


@pytest.mark.parametrize("seed", range(4))
def test_pooled_values_and_gradients_match_a_dense_convolution(seed):
    kernels, letters = example(seed)
    cotangent = np.random.default_rng(seed).normal(size=(BATCH, 263)).astype(np.float32)
    values, gradients = pooled_and_gradient(kernels, letters, cotangent)
    for kernel, found, gradient, weights in zip(
        kernels, by_kernel(values), gradients, by_kernel(cotangent), strict=True
    ):
        dense = np.where((letters != PAD)[..., None], responses(kernel, letters), -np.inf)
        assert_close(found, np.nan_to_num(dense.max(1), neginf=0))
        winners = windows(letters, len(kernel))[np.arange(BATCH)[:, None], dense.argmax(1)]
        assert_close(gradient, np.einsum("bfx,bf->xf", winners, weights).reshape(kernel.shape))


@pytest.mark.parametrize("seed", range(4))
def test_sums_and_their_gradients_match_those_of_the_real_residues(seed):
    kernels, letters = example(seed)
    cotangent = np.random.default_rng(seed).normal(size=(2, 263)).astype(np.float32)
    sums, gradients = sums_and_gradient(kernels, letters, cotangent)
    for kernel, found, gradient, weights in zip(
        kernels, by_kernel(sums), gradients, by_kernel(cotangent), strict=True
    ):
        real = responses(kernel, letters)[letters != PAD]
        assert_close(found[0], real.sum(0))
        assert_close(found[1], (real**2).sum(0))
        expected = windows(letters, len(kernel))[letters != PAD].T @ (
            weights[0] + 2 * real * weights[1]
        )
        assert_close(gradient, expected.reshape(kernel.shape))


def test_a_protein_pools_to_the_same_bits_whatever_is_beside_it():
    kernels, letters = example(0)
    others = example(1)[1]
    others[::2] = letters[::-1][::2]
    pool = jax.jit(best_windows)
    for first, second in zip(pool(kernels, letters), pool(kernels, others), strict=True):
        np.testing.assert_array_equal(first[::-1][::2], second[::2])


def test_a_weight_that_is_not_finite_shows_in_the_result():
    kernels, letters = example(0)
    kernels[0][0, 4, 1] = np.nan
    values, _ = pooled_and_gradient(kernels, letters, np.zeros((BATCH, 263), np.float32))
    assert np.isnan(values[letters[:, 0] != PAD, 1]).all()


def test_the_work_follows_the_real_residues(on_cpu):
    chunks = jax.jit(lambda letters: fold_tiles(lambda n, tiles: n + 1, 0, letters, 8))
    letters = np.full((CPU_CHUNK_TILES, 2000), PAD, np.uint8)
    for length, expected in [(0, 0), (TILE, 1), (TILE + 1, 2), (2000, 32)]:
        letters[:, :length] = 0
        assert chunks(letters) == expected


def test_encoding_cuts_and_pads():
    letters = encode(Sequences.of([b"ACXYW", b"", b"D"]), np.array([2, 0, 1]), 4)
    assert letters.tolist() == [[2, PAD, PAD, PAD], [0, 1, 20, 19], [PAD] * 4]
