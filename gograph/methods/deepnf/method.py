"""deepNF (Gligorijević et al. 2018)."""

from collections.abc import Callable
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from gograph.core.arrays import Floats
from gograph.core.ranges import COUNT, DEPTH, POSITIVE, ROUNDS, SHARE, WIDTH, check_ranges
from gograph.core.task import Task
from gograph.methods.base import State
from gograph.methods.deepnf.fusion import PPMI, fused
from gograph.methods.deepnf.model import MultimodalAutoencoder
from gograph.methods.diffusion import random_walks, step_shares
from gograph.methods.logistic.losses import SquaredHinge
from gograph.methods.logistic.solver import fit_regressions
from gograph.methods.node_vectors import NodeVectorMethod, SpeciesExamples
from gograph.training.context import FitContext


@dataclass(frozen=True)
class DeepNF(NodeVectorMethod):
    """All terms' SVMs share the RBF kernel, so they are linear models of the same features."""

    dimension: int = 512  # of the autoencoder's middle layer
    landmarks: int = 2048
    min_proteins: int = 10
    restart: float = 0.02
    steps: int = 3
    hidden: int = 128  # the autoencoder's units for each channel
    noise: float = 0.2  # the share of its inputs that are set to zero
    epochs: int = 6
    batch_size: int = 128
    learning_rate: float = 0.005
    c: float = 1.0  # the SVMs' C
    gamma: float = 1.0  # the kernel's, over the mean squared distance between two proteins
    centres: int = 512  # the proteins that the kernel is approximated from

    def __post_init__(self) -> None:
        super().__post_init__()
        check_ranges(self, restart=SHARE, steps=DEPTH, hidden=WIDTH, noise=SHARE, epochs=ROUNDS)
        check_ranges(self, batch_size=COUNT, learning_rate=POSITIVE)
        check_ranges(self, c=POSITIVE, gamma=POSITIVE, centres=WIDTH)

    def inputs(self, networks: list[sparse.csr_array]) -> PPMI:
        """Of the sum of a walk's states after 1, 2, … `steps` steps."""
        shares = np.zeros(self.steps + 1, np.float32)
        for steps in range(1, self.steps + 1):
            shares[: steps + 1] += step_shares(self.restart, steps)
        walks = random_walks(networks, shares, self.landmarks, self.seed, inward=True)
        return PPMI.of(walks, networks[0].shape[0])

    def codes(self, networks: list[sparse.csr_array]) -> Floats:
        inputs = self.inputs(networks)
        sizes = len(networks), inputs.table.shape[1], self.hidden, self.dimension
        training = self.learning_rate, self.noise, self.epochs, self.batch_size, self.seed
        return fused(MultimodalAutoencoder(*sizes), inputs, *training)

    def embed(self, networks: list[sparse.csr_array]) -> Floats:
        codes = self.codes(networks)
        centres = np.random.default_rng(self.seed).permutation(len(codes))[: self.centres]
        return np.asarray(kernel_features(codes, centres, self.gamma))

    def learner(self, task: Task, context: FitContext) -> Callable[[SpeciesExamples], State]:
        def learn(examples: SpeciesExamples) -> State:
            features, device = examples.vectors[examples.labelled], context.devices[0]
            found = fit_regressions(features, examples.labels, self.c, device, SquaredHinge())
            return {"weights": found.weights[:, found.terms], "bias": found.intercepts[found.terms]}

        return learn

    def chances(self, model: State, margins: Floats) -> Floats:
        """The squared hinge loss is least where the margin is twice the chance, less 1."""
        return ((1 + margins) / 2).clip(0, 1)


@jax.jit
def kernel_features(codes: jax.Array, centres: jax.Array, gamma: float) -> jax.Array:
    """[proteins, centres] Nyström features: their dot products approximate the RBF kernel.

    It is the kernel of the standardised codes. The features are then centred and turned to be
    uncorrelated, which changes no SVM's solution and shortens its search.
    """
    with jax.default_matmul_precision("highest"):
        points = (codes - codes.mean(axis=0)) / (codes.std(axis=0) + 1e-6)
        squares = (points**2).sum(axis=1)
        distances = squares[:, None] + squares[centres] - 2 * points @ points[centres].T
        kernel = jnp.exp(-gamma * distances.clip(min=0) / (2 * codes.shape[1]))
        values, axes = jnp.linalg.eigh(kernel[centres])
        features = (kernel - kernel.mean(axis=0)) @ (axes / jnp.sqrt(values.clip(min=1e-3)))
        return features @ jnp.linalg.eigh(features.T @ features)[1]
