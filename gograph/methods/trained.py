"""The base of every method that is trained by gradient descent."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import final

from gograph.core.errors import GographError, unknown
from gograph.core.proteins import Proteins
from gograph.core.ranges import COUNT, DEPTH, POSITIVE, ROUNDS, SEED, check_ranges
from gograph.core.task import Task
from gograph.methods.base import Method, State
from gograph.training.context import FitContext
from gograph.training.job import SCHEDULES, BatchOrder, Job, Optimizer
from gograph.training.objective import Problem
from gograph.training.placement import PARALLEL, fit_jobs

PRECISIONS = ("float32", "bfloat16")
CRITERIA = ("fmax", "weighted-fmax")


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
    patience: int = 0  # stop after this many epochs without a better one; 0: never
    precision: str = "float32"  # or "bfloat16", for compute; weights are always float32
    # It decides where models train, not what they learn, so a resumed run may change it.
    parallel: str = field(default="auto", compare=False)
    # What picks the epoch: validation Fmax, or Fmax with terms weighted by information accretion.
    select_by: str = field(default="fmax", kw_only=True)
    # Whether an ensemble's members all train on the batches of `seed`, which are then sampled once.
    same_batches: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        check_ranges(
            self,
            epochs=ROUNDS,
            batch_size=COUNT,
            ensemble=DEPTH,
            seed=SEED,
            learning_rate=POSITIVE,
            epsilon=POSITIVE,
            weight_decay=POSITIVE.or_zero(),
            patience=COUNT.or_zero(),
        )
        choices = {
            "schedule": SCHEDULES,
            "precision": PRECISIONS,
            "parallel": PARALLEL,
            "select_by": CRITERIA,
        }
        for name, known in choices.items():
            if getattr(self, name) not in known:
                raise unknown(name, getattr(self, name), known)

    @abstractmethod
    def problem(self, task: Task, proteins: Proteins) -> Problem:
        """The data, the objective and the validation of one aspect's models."""

    @final
    def fit(self, task: Task, proteins: Proteins, context: FitContext) -> State:
        return self.fit_together([task], proteins, [context])[0]

    def fit_together(
        self, tasks: Sequence[Task], proteins: Proteins, contexts: Sequence[FitContext]
    ) -> list[State]:
        """Several tasks at once, so that all their models can share out the devices."""
        return self.fit_problems([self.problem(task, proteins) for task in tasks], contexts)

    def fit_problems(
        self, problems: Sequence[Problem], contexts: Sequence[FitContext]
    ) -> list[State]:
        """Each problem's ensemble."""
        jobs = [
            job
            for problem, context in zip(problems, contexts, strict=True)
            for job in self._jobs(problem, context)
        ]
        fitted, members = iter(fit_jobs(jobs, self.parallel)), range(self.ensemble)
        return [
            {"terms": problem.terms, "models": {str(member): next(fitted) for member in members}}
            for problem in problems
        ]

    def _jobs(self, problem: Problem, context: FitContext) -> Iterator[Job]:
        if not len(problem.task.train):
            raise GographError(
                f"no {problem.task.aspect} training protein has {' and '.join(sorted(self.needs))}"
                "; check the coverage that `gograph prepare` printed"
            )
        first = BatchOrder(problem, self.batch_size, self.seed)
        steps, weighted = self.epochs * first.steps, self.select_by == "weighted-fmax"
        optimizer = Optimizer(
            self.learning_rate, steps, self.weight_decay, self.epsilon, self.schedule
        )
        for member in range(self.ensemble):
            seed, own = self.seed + member, context.part(model=member)
            order = first if self.same_batches else replace(first, seed=seed)
            yield Job(order, optimizer, self.epochs, self.patience, own, seed, weighted)
