"""Training and inference for the models that read sequences."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from gograph.core.arrays import Floats, Ints, Tree
from gograph.core.evidence import UNKNOWN_RESIDUE, Sequences
from gograph.methods.sequence.model import SequenceModel, TrainingMode
from gograph.ops.mesh import data_mesh, replicated
from gograph.ops.packing import ALPHABET, PAD, encode
from gograph.ops.sparse import SparseMatrix
from gograph.training.objective import Objective, Variables
from gograph.training.scoring import ensemble_scores

BLOCK_ROWS = 256  # proteins a device scores in one call; rows of padding cost next to nothing
COMPOSITION_PROTEINS = 1000  # enough to know how common each residue is


class SequenceData(NamedTuple):
    letters: Ints  # [examples, length]
    graph: SparseMatrix | None


@dataclass(frozen=True)
class SequenceObjective(Objective):
    model: SequenceModel

    def init(self, key: jax.Array, data: SequenceData) -> Variables:
        return dict(self.model.init(key, data.letters[:1], data.graph))

    def sample(self, data: Tree, examples: jax.Array, key: jax.Array) -> tuple[Tree, jax.Array]:
        letters = jnp.where(examples[:, None] >= 0, data.letters[examples], jnp.uint8(PAD))
        return (letters, examples), jnp.bool_(True)

    def logits(
        self, variables: Variables, data: SequenceData, batch: Tree, key: jax.Array
    ) -> tuple[jax.Array, Variables]:
        letters, examples = batch
        training = TrainingMode(key, examples)
        logits, statistics = self.model.apply(
            variables, letters, data.graph, training, mutable="batch_stats"
        )
        return logits, dict(statistics)


@partial(jax.jit, static_argnames="model")
def derive(model: SequenceModel, variables: Variables, graph: SparseMatrix | None) -> Variables:
    """The collection that inference needs beside `variables`, if the model has one."""
    with jax.default_matmul_precision("highest"):  # not a GPU's default: scores must not drift
        derived = model.apply(variables, graph, method="derived")
    return {"derived": derived} if derived else {}


def for_inference(model: SequenceModel, variables: Variables, data: SequenceData) -> Variables:
    """Trained variables on the host, with what is derived from them, and X made neutral.

    Training sets hold too few X to learn its kernel rows, and a run of them would then act as a
    strong motif. It gets the rows of the average training residue instead.
    """
    ready = jax.tree.map(np.array, variables | derive(model, variables, data.graph))
    sample = data.letters[:: 1 + len(data.letters) // COMPOSITION_PROTEINS]
    unknown = ALPHABET.index(UNKNOWN_RESIDUE)
    counts = 1 + np.bincount(sample.ravel(), minlength=unknown)[:unknown]
    for width in model.widths:
        kernel = ready["params"]["cnn"][f"kernel_{width}"]
        kernel[:, unknown] = np.average(kernel[:, :unknown], axis=1, weights=counts)
    return ready


def _logits(model: SequenceModel, variables: Variables, letters: jax.Array) -> Tree:
    return model.apply(variables, letters, None)


class SequenceScorer:
    """Scores sequences on every local device, with one compiled program for any input."""

    def __init__(self, model: SequenceModel, ensemble: list[Variables], length: int) -> None:
        self.model, self.length, self.mesh = model, length, data_mesh()
        self.device = jax.default_device.value  # later calls go where the weights are put now
        self.ensemble = jax.device_put(ensemble, replicated(self.mesh))

    def __call__(self, sequences: Sequences, rows: Ints) -> Floats:
        """[rows, terms]"""
        rows, places = np.unique(rows, return_inverse=True)  # a last chunk is padded with repeats
        size = BLOCK_ROWS * self.mesh.size
        blocks = []
        for start in range(0, len(rows), size):
            letters = encode(sequences, rows[start : start + size], self.length)
            letters = np.pad(letters, ((0, size - len(letters)), (0, 0)), constant_values=PAD)
            present = letters[:, 0] != PAD
            with jax.default_device(self.device):
                blocks.append(ensemble_scores(_logits, self.model, self.ensemble, letters, present))
        return np.concatenate(jax.device_get(blocks))[places]
