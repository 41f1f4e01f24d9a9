"""What a model has to provide to be trained by the shared step and loop."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from gograph.core.arrays import Ints, Tree
from gograph.core.scores import Scores
from gograph.core.task import Task
from gograph.ops.sparse import SparseMatrix

Variables: TypeAlias = dict[str, Tree]  # Flax collections: "params", and any batch statistics
TERMS_A_LOGARITHM = 8


@jax.custom_jvp
def _cross_entropy(logits: jax.Array, targets: jax.Array) -> jax.Array:
    """[batch] the binary cross-entropy, summed over the terms.

    A term's is max(x, 0) - x y + log(1 + exp(-|x|)). Logarithms are slow on a CPU, so several terms
    share one, of the product of their last factors.
    """

    def summed(parts: list[tuple[jax.Array, jax.Array]]) -> jax.Array:
        losses = jnp.log(math.prod(1 + jnp.exp(-jnp.abs(x)) for x, _ in parts))
        losses += sum(jnp.maximum(x, 0) - x * y for x, y in parts)
        # A reduction would take the logarithms with it into a library that is slower still.
        return jnp.matmul(losses, jnp.ones(losses.shape[1]), precision="highest")

    cuts = logits.shape[1] // TERMS_A_LOGARITHM * np.arange(1, TERMS_A_LOGARITHM + 1)
    *equal, rest = zip(jnp.split(logits, cuts, 1), jnp.split(targets, cuts, 1), strict=True)
    return summed(equal) + summed([rest])


_cross_entropy.defjvps(lambda dx, _, x, y: (dx * (jax.nn.sigmoid(x) - y)).sum(axis=1), None)


class TableLookup(NamedTuple):
    """A parameter that the model reads only as `ops.sparse.product(matrix, parameter)`.

    The step may pass `logits` a zero array as `variables["probes"][name]`. The model adds it to
    that product, so its gradient is the product's, from which `training.adamw` updates the table.
    """

    name: str  # in `variables["params"]`
    matrix: SparseMatrix

    @property
    def reads_few_rows(self) -> bool:
        """Whether the gradient is formed only for the rows that are read: it has no heads."""
        by_row = self.matrix.transposed
        return by_row is not None and by_row.tiling is not None and by_row.tiling.head == 0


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
        """[batch] each example's loss: the binary cross-entropy, averaged over the terms."""
        return _cross_entropy(logits, targets) / logits.shape[1]

    def lookup(self, batch: Tree) -> TableLookup | None:
        """The embedding table that `batch` reads, if there is one; naming it only saves time."""
        return None

    def enlarged(self) -> "Objective":
        """The same objective with room for larger batches."""
        raise NotImplementedError(f"{type(self).__name__} must fit every batch")


@dataclass(frozen=True, eq=False)
class Problem:
    """Built once for an aspect, and shared by the models of its ensemble."""

    task: Task  # cut down to the proteins that the model can train and validate on
    terms: Ints  # [terms] the ontology index of each logit, ascending within an aspect
    data: Tree  # host arrays; the loop puts them on the devices
    objective: Callable[[int], Objective]  # for a number of examples a device
    validate: Callable[[Variables, Tree], Scores]  # of `task.valid.rows`, given `data` on a device
    # For a model of several aspects: one problem for each, validated in place of this one.
    parts: tuple["Problem", ...] = ()
