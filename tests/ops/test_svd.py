import jax.numpy as jnp
import numpy as np
import pytest

from gograph.ops import svd


@pytest.mark.parametrize("block", [16, 1024])
def test_the_vectors_span_nearly_as_much_as_the_exact_ones(monkeypatch, block):
    """Three tables with some of 120 rows each, whose singular values fall slowly."""
    monkeypatch.setattr(svd, "BLOCK", block)
    rng, sizes = np.random.default_rng(0), (100, 37, 64)
    shared = np.linalg.qr(rng.normal(size=(120, 120)))[0] / np.arange(1, 121)
    rows = [np.sort(rng.choice(120, size, replace=False)) for size in sizes]
    whole = np.zeros((120, 3, 37))
    for table, own in enumerate(rows):
        whole[own, table] = shared[own] @ rng.normal(size=(120, 37))
    stored = jnp.concatenate([whole[own, table] for table, own in enumerate(rows)])
    found = np.asarray(svd.leading_vectors(stored, np.concatenate(rows), sizes, 120, 12, 0))

    left, values, _ = np.linalg.svd(whole.reshape(120, -1))
    np.testing.assert_allclose((found**2).sum(axis=0), values[:12], rtol=0.05)
    cosines = (found / np.linalg.norm(found, axis=0) * left[:, :12]).sum(axis=0)
    assert np.abs(cosines[:4]).min() > 0.999
