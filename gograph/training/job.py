"""One model to fit: its batches, its optimiser, and what fitting it gives."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import struct

from gograph.core.arrays import Ints, Leaf
from gograph.training.adamw import adamw
from gograph.training.context import FitContext, Line
from gograph.training.objective import Problem, Variables

SCHEDULES = ("constant", "one-cycle")


@struct.dataclass
class Optimizer:
    """AdamW's settings. The numbers are arguments of the compiled step, not constants in it, so
    one program serves every learning rate, weight decay and length of training."""

    learning_rate: float
    steps: int  # in the whole of training
    weight_decay: float = 0.0
    epsilon: float = 1e-8
    schedule: str = struct.field(pytree_node=False, default="constant")

    def build(self) -> optax.GradientTransformation:
        rate = self._one_cycle if self.schedule == "one-cycle" else self.learning_rate
        return adamw(rate, self.epsilon, self.weight_decay)

    def _one_cycle(self, step: Leaf) -> jax.Array:
        """A linear rise from 1/25 of the rate over a fifth of training, then a cosine fall to 0.

        It is `optax.warmup_cosine_decay_schedule`, which cannot take a traced number of steps.
        """
        warm_up = self.steps // 5
        rising = (1 + 24 * step / jnp.maximum(warm_up, 1)) / 25
        falling = (1 + jnp.cos(jnp.pi * (step - warm_up) / (self.steps - warm_up))) / 2
        return self.learning_rate * jnp.where(step < warm_up, rising, falling)


@dataclass(frozen=True, eq=False)
class BatchOrder:
    """The batches of every epoch. They depend on the seed alone, never on the devices."""

    problem: Problem
    batch_size: int
    seed: int

    def shuffled(self, epoch: int) -> Ints:
        return np.random.default_rng([self.seed, epoch]).permutation(len(self.problem.task.train))

    @cached_property
    def steps(self) -> int:
        """In an epoch."""
        return -(-len(self.problem.task.train) // self.batch_size)

    def share(self, devices: int) -> int:
        """How many examples of a batch one device takes."""
        return -(-min(self.batch_size, len(self.problem.task.train)) // devices)

    def batches(self, epoch: int, devices: int) -> Ints:
        """[steps, devices * share] examples; -1 fills the last batch and the last shares."""
        order = self.shuffled(epoch)
        batches = np.full((self.steps, devices * self.share(devices)), -1, np.int32)
        batches[np.divmod(np.arange(len(order)), self.batch_size)] = order
        return batches


@dataclass(frozen=True, eq=False)
class Job:
    """Jobs that hold the same `order` object, on the same devices, sample each batch only once."""

    order: BatchOrder
    optimizer: Optimizer
    epochs: int
    patience: int
    context: FitContext
    seed: int | None = None  # of the initial weights and of dropout; None: that of `order`
    weighted: bool = False  # keep the epoch with the best weighted Fmax, not the best Fmax

    @property
    def problem(self) -> Problem:
        return self.order.problem


class Fitted(NamedTuple):
    variables: Variables  # of the best epoch, on the host
    history: list[Line]
