"""Batches that are sampled once and trained on by several models, as an ensemble's members are."""

import jax
import numpy as np
from jax.sharding import Mesh

from gograph.core.arrays import Tree
from gograph.training.objective import Objective
from gograph.training.step import Presampled, presample

STREAM_BYTES = 1 << 28  # of sampled batches on each device


class BatchStream:
    """Holds one window of an epoch's batches. The models take turns, so each is sampled once."""

    def __init__(self, epoch_steps: int) -> None:
        self.epoch_steps = epoch_steps
        self._held: dict[tuple[Objective, int], Presampled] = {}

    def _window_steps(self, objective: Objective, mesh: Mesh, data: Tree, batches: Tree) -> int:
        """The length of the equal windows that an epoch is cut into."""
        shapes = presample.eval_shape(objective, mesh, 1, data, batches, 0, jax.random.key(0))
        size = sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(shapes))
        windows = -(-self.epoch_steps // max(STREAM_BYTES * mesh.size // size, 1))
        return -(-self.epoch_steps // windows)

    def shapes(
        self, objective: Objective, mesh: Mesh, data: Tree, batches: Tree, key: jax.Array
    ) -> Tree:
        """The shapes and shardings of a window. It compiles the sampler."""
        count = self._window_steps(objective, mesh, data, batches)
        return (
            presample.lower(objective, mesh, count, data, batches, np.int32(0), key)
            .compile()
            .out_info
        )

    def window(
        self,
        objective: Objective,
        mesh: Mesh,
        data: Tree,
        batches: jax.Array,
        key: jax.Array,
        step: int,
    ) -> tuple[Presampled, int]:
        """The window that holds `step`, and the step after its last."""
        count = self._window_steps(objective, mesh, data, batches)
        first = step - step % self.epoch_steps % count
        if (objective, first) not in self._held:
            self._held.clear()  # free the last window before sampling the next
            sampled = presample(objective, mesh, count, data, batches, np.int32(first), key)
            self._held[objective, first] = sampled
        return self._held[objective, first], first + count
