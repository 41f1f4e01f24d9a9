"""Everything that the loop needs to know to fit one model to one task."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gograph.core.arrays import Ints
from gograph.core.scores import Scores
from gograph.core.task import Task
from gograph.training.objective import Objective, Tree, Variables


@dataclass(frozen=True, eq=False)
class Problem:
    """Built once for an aspect, and shared by the models of its ensemble."""

    task: Task  # cut down to the proteins that the model can train and validate on
    terms: Ints  # [terms] the ontology index of each logit, ascending
    data: Tree  # host arrays; the loop puts them on the devices
    objective: Callable[[int], Objective]  # for a number of examples a device
    validate: Callable[[Variables, Tree], Scores]  # of `task.valid.rows`, given `data` on a device
    shuffle: Callable[[np.random.Generator], Ints] | None = None  # an epoch's order, if not uniform
