"""One network for several aspects: a shared trunk, whose logits are the aspects' side by side."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np

from gograph.core.arrays import Tree
from gograph.core.task import Labels, Task
from gograph.training.context import FitContext, Line
from gograph.training.objective import Objective, TableLookup, Variables


def joint_task(tasks: Sequence[Task]) -> Task:
    """Every protein of any of the tasks, with its labels in all of them."""

    def united(parts: list[Labels]) -> Labels:
        rows = np.unique(np.concatenate([part.rows for part in parts]))
        return Labels(rows, sum((part.at(rows) for part in parts[1:]), parts[0].at(rows)))

    train, valid = united([task.train for task in tasks]), united([task.valid for task in tasks])
    return Task("+".join(task.aspect for task in tasks), tasks[0].ontology, train, valid)


@dataclass(frozen=True)
class JointObjective(Objective):
    """Another objective's model, with a weighted sum of that objective's loss in each aspect."""

    single: Objective
    bounds: tuple[int, ...]  # aspect i has the logits from `bounds[i]` up to `bounds[i + 1]`
    weights: tuple[float, ...]

    def init(self, key: jax.Array, data: Tree) -> Variables:
        return self.single.init(key, data)

    def sample(self, data: Tree, examples: jax.Array, key: jax.Array) -> tuple[Tree, jax.Array]:
        return self.single.sample(data, examples, key)

    def logits(
        self, variables: Variables, data: Tree, batch: Tree, key: jax.Array
    ) -> tuple[jax.Array, Variables]:
        return self.single.logits(variables, data, batch, key)

    def losses(self, logits: jax.Array, targets: jax.Array) -> jax.Array:
        """A protein with no label in an aspect is unknown there, not negative: it adds nothing."""
        total = jnp.zeros(len(logits))
        # The gradient of a split is one concatenation; that of slices, a slow sum of padded arrays.
        parts = (jnp.split(array, self.bounds[1:-1], axis=1) for array in (logits, targets))
        for weight, own_logits, own in zip(self.weights, *parts, strict=True):
            losses = self.single.losses(own_logits, own)
            total += jnp.where(own.any(axis=1), weight * losses, 0)
        return total

    def lookup(self, batch: Tree) -> TableLookup | None:
        return self.single.lookup(batch)

    def enlarged(self) -> "JointObjective":
        return replace(self, single=self.single.enlarged())


def joint_context(tasks: Sequence[Task], contexts: Sequence[FitContext]) -> FitContext:
    """The context of a joint model. Each line of its history becomes one line for each aspect.

    That line has the aspect's own validation figures, the joint loss, and an equal share of the
    seconds. The checkpoints go into the first aspect's folder.
    """

    def to_each(receiver: Callable[[FitContext], Callable[[Line], None]]) -> Callable[[Line], None]:
        def send(line: Line) -> None:
            shared = {key: value for key, value in line.items() if key != "aspects"}
            shared |= {key: line[key] / len(tasks) for key in line if key.endswith("_seconds")}
            for task, context in zip(tasks, contexts, strict=True):
                own = line["aspects"][task.aspect]
                receiver(context)(shared | context.tags | {"aspect": task.aspect} | own)

        return send

    return replace(
        contexts[0],
        history=to_each(lambda context: context.history),
        replay=to_each(lambda context: context.replay),
        tags=contexts[0].tags | {"aspect": "+".join(task.aspect for task in tasks)},
    )
