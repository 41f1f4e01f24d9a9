import jax
import numpy as np
import pytest
from scipy.special import expit

from tests.training.linear import LinearObjective


@pytest.mark.parametrize("terms", [1, 7, 8, 203])
def test_the_loss_and_its_gradient_are_those_of_the_cross_entropy(terms):
    rng = np.random.default_rng(terms)
    logits = rng.normal(size=(4, terms)) * [[0], [1], [10], [1000]]
    targets, weights = rng.random(logits.shape) < 0.3, rng.normal(size=4)

    def losses(logits):
        return LinearObjective(terms, 0).losses(logits, np.float32(targets))

    found, pullback = jax.vjp(jax.jit(losses), np.float32(logits))
    expected = (np.logaddexp(0, logits) - logits * targets).mean(axis=1)
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-6)
    gradient = weights[:, None] * (expit(logits) - targets) / terms
    np.testing.assert_allclose(pullback(np.float32(weights))[0], gradient, atol=1e-6)
