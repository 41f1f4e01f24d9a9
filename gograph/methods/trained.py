"""The base of every method that is trained by gradient descent."""

from abc import abstractmethod
from dataclasses import dataclass

from gograph.core.proteins import Proteins
from gograph.core.task import Task
from gograph.methods.base import Method, State
from gograph.training.context import Context
from gograph.training.problem import Problem


@dataclass(frozen=True)
class Trained(Method):
    """Fits `ensemble` models from successive seeds, each kept at its best validation epoch.

    The state is `{"terms": Problem.terms, "models": {"0": variables, "1": …}}`.
    """

    epochs: int = 10
    batch_size: int = 40  # over all devices
    ensemble: int = 1
    seed: int = 0
    learning_rate: float = 1e-3
    weight_decay: float = 0.0
    epsilon: float = 1e-8
    schedule: str = "constant"
    patience: int = 0  # stop after this many epochs without a better validation Fmax; 0: never
    precision: str = "float32"  # or "bfloat16", for compute; weights are always float32

    @abstractmethod
    def problem(self, task: Task, proteins: Proteins) -> Problem: ...

    def fit(self, task: Task, proteins: Proteins, context: Context) -> State:
        raise NotImplementedError
