"""One small weighted logistic regression, on the host."""

import numpy as np
from scipy.special import expit

from gograph.core.arrays import Bools, Floats

MOST_STEPS = 50
LONGEST_STEP = 4.0  # in any example's logit; Newton's quadratic model means little further out


def logistic_regression(
    design: Floats, true: Bools, weights: Floats, penalty: float, prior: Floats | None = None
) -> Floats:
    """The coefficients that minimise the weighted log-loss + `penalty` |coefficients - prior|² / 2.

    The first column of `design` is all ones, and its coefficient is all but free.
    """
    prior = np.zeros(design.shape[1]) if prior is None else prior
    penalties = np.append(1e-3, np.full(len(prior) - 1, penalty))
    coefficients = prior.copy()
    for _ in range(MOST_STEPS):
        chance = expit(design @ coefficients)
        gradient = design.T @ (weights * (chance - true)) + penalties * (coefficients - prior)
        hessian = (design.T * (weights * chance * (1 - chance))) @ design + np.diag(penalties)
        step = np.linalg.solve(hessian, gradient)
        reach = np.abs(design @ step).max()
        coefficients -= step / max(1, reach / LONGEST_STEP)
        if reach < 1e-3:
            break
    return coefficients
