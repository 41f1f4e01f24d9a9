"""The base of every method that is trained by gradient descent."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import final

from gograph.core.errors import GographError, unknown
from gograph.core.proteins import Proteins
from gograph.core.task import Task
from gograph.methods.base import Method, State
from gograph.training.context import FitContext
from gograph.training.job import SCHEDULES, BatchOrder, Job, Optimizer
from gograph.training.objective import Problem
from gograph.training.placement import PARALLEL, fit_jobs

PRECISIONS = ("float32", "bfloat16")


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
    # It decides where models train, not what they learn, so a resumed run may change it.
    parallel: str = field(default="auto", compare=False)

    def __post_init__(self) -> None:
        for name in ("epochs", "batch_size", "ensemble", "learning_rate", "epsilon"):
            if getattr(self, name) <= 0:
                raise GographError(f"{name} must be above 0, not {getattr(self, name)}")
        for name in ("seed", "weight_decay", "patience"):
            if getattr(self, name) < 0:
                raise GographError(f"{name} must be 0 or more, not {getattr(self, name)}")
        choices = {"schedule": SCHEDULES, "precision": PRECISIONS, "parallel": PARALLEL}
        for name, known in choices.items():
            if getattr(self, name) not in known:
                raise unknown(name, getattr(self, name), known)

    @abstractmethod
    def problem(self, task: Task, proteins: Proteins) -> Problem: ...

    @final
    def fit(self, task: Task, proteins: Proteins, context: FitContext) -> State:
        return self.fit_together([task], proteins, [context])[0]

    def fit_together(
        self, tasks: Sequence[Task], proteins: Proteins, contexts: Sequence[FitContext]
    ) -> list[State]:
        """Several tasks at once, so that all their models can share out the devices."""
        problems = [self.problem(task, proteins) for task in tasks]
        members = range(self.ensemble)
        jobs = [
            self._job(problem, self.seed + member, context.part(model=member))
            for problem, context in zip(problems, contexts, strict=True)
            for member in members
        ]
        fitted = iter(fit_jobs(jobs, self.parallel))
        return [
            {"terms": problem.terms, "models": {str(member): next(fitted) for member in members}}
            for problem in problems
        ]

    def _job(self, problem: Problem, seed: int, context: FitContext) -> Job:
        if not len(problem.task.train):
            raise GographError(
                f"no {problem.task.aspect} training protein has {' and '.join(sorted(self.needs))}"
                "; check the coverage that `gograph prepare` printed"
            )
        order = BatchOrder(problem, self.batch_size, seed)
        steps = self.epochs * order.steps
        optimizer = Optimizer(
            self.learning_rate, steps, self.weight_decay, self.epsilon, self.schedule
        )
        return Job(order, optimizer, self.epochs, self.patience, context)
