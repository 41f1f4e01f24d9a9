"""One model to fit: its batches, its optimiser, and what fitting it gives."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import optax

from gograph.core.arrays import Ints
from gograph.training.context import FitContext, Line
from gograph.training.objective import Problem, Variables

SCHEDULES = ("constant", "one-cycle")


@dataclass(frozen=True)
class Optimizer:
    """Hashable, unlike the Optax transformation that it builds, so compiled steps are shared."""

    learning_rate: float
    steps: int  # in the whole of training
    weight_decay: float = 0.0
    epsilon: float = 1e-8
    schedule: str = "constant"

    def build(self) -> optax.GradientTransformation:
        rate: optax.ScalarOrSchedule = self.learning_rate
        if self.schedule == "one-cycle":
            peak, warm_up = self.learning_rate, self.steps // 5
            rate = optax.warmup_cosine_decay_schedule(peak / 25, peak, warm_up, self.steps)
        return optax.adamw(rate, eps=self.epsilon, weight_decay=self.weight_decay)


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
    order: BatchOrder
    optimizer: Optimizer
    epochs: int
    patience: int
    context: FitContext

    @property
    def problem(self) -> Problem:
        return self.order.problem


class Fitted(NamedTuple):
    variables: Variables  # of the best epoch, on the host
    history: list[Line]
