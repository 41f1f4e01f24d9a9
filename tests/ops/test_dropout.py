import jax
import jax.numpy as jnp
import numpy as np
import pytest

from gograph.ops.dropout import dropout, row_seeds


def mask(seed, ids, rate=0.5):
    seeds = row_seeds(jax.random.key(seed), jnp.asarray(ids))
    return np.asarray(dropout(jnp.ones((len(ids), 512)), seeds, rate))


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_it_drops_at_the_rate_and_keeps_the_mean(rate):
    values = mask(0, np.arange(2000), rate)
    assert (values == 0).mean() == pytest.approx(rate, abs=0.002)
    assert values.mean() == pytest.approx(1, abs=0.004)


def test_masks_are_uncorrelated_across_rows_columns_and_keys():
    first, second = (mask(seed, np.arange(2000)) - 1 for seed in (0, 1))
    for products in (first * second, first[1:] * first[:-1], first[:, 1:] * first[:, :-1]):
        assert abs(products.mean()) < 0.004


def test_a_row_is_dropped_the_same_way_wherever_it_stands():
    order = np.random.default_rng(0).permutation(2000)
    np.testing.assert_array_equal(mask(0, order), mask(0, np.arange(2000))[order])
