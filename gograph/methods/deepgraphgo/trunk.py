"""DeepGraphGO with one trunk (the input and GCN layers) for all aspects.

It is trained as one model whose output layer holds every aspect's terms, and is then cut into an
ordinary model for each aspect.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise, starmap

import jax
import numpy as np

from gograph.core.arrays import Tree
from gograph.core.scores import Scores
from gograph.methods.base import State
from gograph.training.joint import JointObjective
from gograph.training.objective import Problem, Variables


def joint_problem(whole: Problem, parts: Sequence[Problem], weights: Sequence[float]) -> Problem:
    """From the problem of the aspects' `joint_task`, and each aspect's problem and loss weight."""

    def validate(part: Problem, columns: slice, variables: Variables, data: Tree) -> Scores:
        return part.validate(_with_outputs(variables, columns), data)

    return replace(
        whole,
        terms=np.concatenate([part.terms for part in parts]),
        data=whole.data._replace(bias=np.concatenate([part.data.bias for part in parts])),
        objective=lambda batch: JointObjective(
            whole.objective(batch), _bounds(parts), tuple(weights)
        ),
        parts=tuple(
            replace(part, validate=partial(validate, part, columns))
            for part, columns in _columns(parts)
        ),
    )


def aspect_states(joint: State, parts: Sequence[Problem]) -> list[State]:
    """Each aspect's state, with its own copy of the trunk."""
    models = joint["models"]
    return [
        {
            "terms": part.terms,
            "models": {key: _with_outputs(models[key], columns) for key in models},
        }
        for part, columns in _columns(parts)
    ]


def _columns(parts: Sequence[Problem]) -> Iterator[tuple[Problem, slice]]:
    return zip(parts, starmap(slice, pairwise(_bounds(parts))), strict=True)


def _bounds(parts: Sequence[Problem]) -> tuple[int, ...]:
    """Where each aspect's terms begin in the output layer, and where the last ones end."""
    return tuple(accumulate((len(part.terms) for part in parts), initial=0))


def _with_outputs(variables: Variables, columns: slice) -> Variables:
    params = variables["params"]
    output = jax.tree.map(lambda array: np.asarray(array)[..., columns].copy(), params["output"])
    return variables | {"params": params | {"output": output}}
