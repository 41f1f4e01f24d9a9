"""A trained method that compiles in a moment, for tests of the loop rather than of a model."""

from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from scipy.special import expit

from gograph.core.scores import Scores
from gograph.methods.trained import Trained
from gograph.ops.mesh import AXIS
from gograph.training.objective import Objective, Problem

PATH = f"{__name__}:Linear"


@dataclass(frozen=True)
class LinearObjective(Objective):
    terms: int
    room: int  # it takes only the examples before this one, and silently drops the rest

    def init(self, key, data):
        kernel = jax.random.normal(key, (data.shape[1], self.terms)) / 10
        return {"params": {"kernel": kernel}, "batch_stats": {"seen": jnp.zeros(())}}

    def sample(self, data, examples, key):
        taken = (examples >= 0) & (examples < self.room)
        return (data[examples] * taken[:, None], taken), (examples < self.room).all()

    def logits(self, variables, data, batch, key):
        inputs, taken = batch
        noise = 1 + jax.random.normal(key, ()) / 10
        seen = variables["batch_stats"]["seen"] + lax.psum(taken.sum(), AXIS)
        return noise * inputs @ variables["params"]["kernel"], {"batch_stats": {"seen": seen}}

    def enlarged(self):
        return replace(self, room=2 * self.room)


@dataclass(frozen=True)
class Linear(Trained):
    epochs: int = 4
    batch_size: int = 22  # divides neither the toy's proteins nor four devices
    learning_rate: float = 0.02
    room: int = 1000

    def problem(self, task, proteins):
        def validate(variables, data):
            state = {"terms": task.terms, "models": {"0": variables}}
            return self.predict(state, task, proteins, task.valid.rows)

        objective = LinearObjective(len(task.terms), self.room)
        data = proteins.embeddings.vectors[task.train.rows]
        return Problem(task, task.terms, data, lambda _: objective, validate)

    @property
    def needs(self):
        return frozenset({"embeddings"})

    def predict(self, state, task, proteins, rows):
        kernels = [np.asarray(model["params"]["kernel"]) for model in state["models"].values()]
        scores = expit(proteins.embeddings.vectors[rows] @ np.stack(kernels)).mean(0)
        return Scores.of(state["terms"], scores)
