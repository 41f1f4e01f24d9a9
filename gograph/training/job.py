"""One model to fit, and what fitting it gives."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gograph.core.arrays import Ints
from gograph.training.context import Context, Line
from gograph.training.objective import Variables
from gograph.training.optimizer import Optimizer
from gograph.training.problem import Problem


@dataclass(frozen=True, eq=False)
class Schedule:
    """The batches of every epoch. They depend on the seed alone, never on the devices."""

    problem: Problem
    batch_size: int
    seed: int

    def order(self, epoch: int) -> Ints:
        rng = np.random.default_rng([self.seed, epoch])
        shuffle = self.problem.shuffle
        return shuffle(rng) if shuffle else rng.permutation(len(self.problem.task.train))

    @cached_property
    def steps(self) -> int:
        """In an epoch."""
        return -(-len(self.order(0)) // self.batch_size)

    def share(self, devices: int) -> int:
        """How many examples of a batch one device takes."""
        return -(-min(self.batch_size, len(self.problem.task.train)) // devices)

    def batches(self, epoch: int, devices: int) -> Ints:
        """[steps, devices * share] examples; -1 fills the last batch and the last shares."""
        order = self.order(epoch)
        batches = np.full((self.steps, devices * self.share(devices)), -1, np.int32)
        batches[np.divmod(np.arange(len(order)), self.batch_size)] = order
        return batches


@dataclass(frozen=True, eq=False)
class Job:
    schedule: Schedule
    optimizer: Optimizer
    epochs: int
    patience: int
    context: Context

    @property
    def problem(self) -> Problem:
        return self.schedule.problem


class Fitted(NamedTuple):
    variables: Variables  # of the best epoch, on the host
    history: list[Line]
