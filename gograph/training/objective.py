"""What a model has to provide to be trained by the shared step and loop."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import jax

from gograph.core.arrays import Ints, Tree
from gograph.core.scores import Scores
from gograph.core.task import Task

Variables: TypeAlias = dict[str, Tree]  # Flax collections: "params", and any batch statistics


@dataclass(frozen=True)
class Objective(ABC):
    """A model and the way its batches are built, on the device.

    Fields are static and hashable: equal objectives share one compiled step. Arrays come in
    through `data`, which every device holds whole. `sample` and `logits` see one device's share
    of a batch, inside a `shard_map` over `ops.mesh.AXIS`. Every device gets the same `key`,
    so randomness has to be keyed by example (`ops.dropout`); the result is then the same on
    any number of devices.
    """

    @abstractmethod
    def init(self, key: jax.Array, data: Tree) -> Variables: ...

    @abstractmethod
    def sample(self, data: Tree, examples: jax.Array, key: jax.Array) -> tuple[Tree, jax.Array]:
        """A batch of fixed shape, and whether all of it fitted into that shape.

        `examples` are [batch] positions among the training labels, -1 for padding. A batch that
        did not fit is never trained on: the loop moves to `enlarged()` and draws it again.
        """

    @abstractmethod
    def logits(
        self, variables: Variables, data: Tree, batch: Tree, key: jax.Array
    ) -> tuple[jax.Array, Variables]:
        """[batch, terms] float32 logits in training mode, and the new non-"params" collections."""

    def losses(self, logits: jax.Array, targets: jax.Array) -> jax.Array:
        """[batch] each example's loss: mean binary cross-entropy, with one logarithm a term."""
        return (jax.nn.softplus(logits) - logits * targets).mean(axis=1)

    def enlarged(self) -> "Objective":
        """The same objective with room for larger batches."""
        raise NotImplementedError(f"{type(self).__name__} must fit every batch")


@dataclass(frozen=True, eq=False)
class Problem:
    """Built once for an aspect, and shared by the models of its ensemble."""

    task: Task  # cut down to the proteins that the model can train and validate on
    terms: Ints  # [terms] the ontology index of each logit, ascending
    data: Tree  # host arrays; the loop puts them on the devices
    objective: Callable[[int], Objective]  # for a number of examples a device
    validate: Callable[[Variables, Tree], Scores]  # of `task.valid.rows`, given `data` on a device
