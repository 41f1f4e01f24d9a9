"""What a model has to provide to be trained by the one step."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, TypeAlias

import jax

Tree: TypeAlias = Any  # a pytree of arrays
Variables: TypeAlias = dict[str, Tree]  # Flax collections: "params", and any batch statistics


@dataclass(frozen=True)
class Objective(ABC):
    """A model and the way its batches are built, on the device.

    Fields are static and hashable: equal objectives share one compiled step. Arrays come in
    through `data`, which every device holds whole. `sample` and `logits` see one device's share
    of a batch, inside a `shard_map` over `device.mesh.AXIS`. Every device gets the same `key`,
    so randomness has to be keyed by example (`device.dropout`); the result is then the same on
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

    def gathered_bytes(self, data: Tree, batch: int) -> int:
        """Roughly what a step on `batch` examples reads in gather loops, which no trace counts."""
        return 0

    def enlarged(self) -> "Objective":
        """The same objective with room for larger batches."""
        raise NotImplementedError(f"{type(self).__name__} must fit every batch")
