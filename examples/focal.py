"""DeepGraphGO with the focal loss (Lin et al. 2017), which plays down the easy pairs.

gograph train --plugin examples/focal.py --config focal-fast --set gamma=1 --aspect mf --out focal
gograph evaluate --plugin examples/focal.py --run focal
"""

from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp

from gograph.core.ranges import Range, check_ranges
from gograph.methods.config import load_config
from gograph.methods.deepgraphgo.batches import SubgraphObjective
from gograph.methods.deepgraphgo.method import DeepGraphGO


@dataclass(frozen=True)
class FocalObjective(SubgraphObjective):
    gamma: float = 2.0

    def losses(self, logits, targets):
        """[batch] each protein's loss, from [batch, terms] logits and labels of 0 or 1."""
        wrong = jnp.where(targets > 0, -logits, logits)  # the log-odds of the wrong answer
        weights = jnp.exp(self.gamma * jax.nn.log_sigmoid(wrong))
        return (weights * jax.nn.softplus(wrong)).mean(axis=1)


@dataclass(frozen=True)
class Focal(DeepGraphGO):
    """The method "focal"."""

    gamma: float = 2.0  # a field is a setting; 0 gives the usual cross-entropy

    def __post_init__(self):
        super().__post_init__()
        check_ranges(self, gamma=Range(0, 10))

    def problem(self, task, proteins):
        problem = super().problem(task, proteins)

        def objective(batch):
            return FocalObjective(**vars(problem.objective(batch)), gamma=self.gamma)

        return replace(problem, objective=objective)


FOCAL_FAST = Focal(**vars(load_config("deepgraphgo-fast")))  # the preset "focal-fast"
