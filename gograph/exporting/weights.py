"""The ensemble's weights alone, as safetensors in PyTorch's layouts."""

from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np

from gograph.core.arrays import Floats
from gograph.exporting.portable import FileFormat, Portable, Tensors
from gograph.exporting.stablehlo import JaxOperations
from gograph.formats.tensors import load_tensors, save_tensors


def write_weights(model: Portable, aspect: str, state: dict[str, Any], path: Path) -> None:
    members = enumerate(model.members(state))
    save_tensors({f"{i}.{name}": t for i, tensors in members for name, t in tensors.items()}, path)


def run_weights(model: Portable, path: Path, inputs: Tensors) -> Floats:
    """The file holds no equations, so its weights go through those of the other formats."""
    members: dict[str, Tensors] = {}
    for key, tensor in load_tensors(path)[0].items():
        number, _, name = key.partition(".")
        members.setdefault(number, {})[name] = tensor
    scores = jax.jit(partial(model.scores, JaxOperations()))
    return np.asarray(scores(list(members.values()), inputs))


FORMAT = FileFormat(write_weights, run_weights)
