"""StableHLO with symbolic shapes, in the container that `jax.export` reads."""

from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import export, lax

from gograph.core.arrays import Floats
from gograph.exporting.portable import MASKED, FileFormat, Portable, Tensors
from gograph.ops.packing import PAD

PLATFORMS = ("cpu", "cuda", "rocm", "tpu")


class JaxOperations:
    constant = staticmethod(jnp.asarray)
    add = staticmethod(jnp.add)
    relu = staticmethod(jax.nn.relu)
    sigmoid = staticmethod(jax.nn.sigmoid)

    def mean(self, values: list[jax.Array]) -> jax.Array:
        return sum(values[1:], values[0]) / len(values)

    def take(self, values: jax.Array, rows: jax.Array) -> jax.Array:
        return values[rows]

    def linear(self, values: jax.Array, weight: Floats) -> jax.Array:
        return jnp.matmul(values, weight.T, precision="highest")

    def bag(self, table: jax.Array, rows: jax.Array, weights: jax.Array | None) -> jax.Array:
        def add(total: jax.Array, slot: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, None]:
            return total + table[slot[0]] * slot[1][:, None], None

        weights = jnp.where(rows >= 0, 1.0 if weights is None else weights, 0)
        return lax.scan(add, jnp.zeros((rows.shape[0], table.shape[1])), (rows.T, weights.T))[0]

    def pooled(self, letters: jax.Array, kernels: list[Floats], length: int) -> jax.Array:
        letters = letters[:, :length]
        one_hot = jax.nn.one_hot(letters, PAD, axis=1)
        maxima = []
        for kernel in kernels:
            past_the_end = [(0, kernel.shape[2] - 1)]
            responses = lax.conv_general_dilated(
                one_hot, jnp.asarray(kernel), (1,), past_the_end, precision="highest"
            )
            maxima.append(jnp.where(letters[:, None] == PAD, MASKED, responses).max(axis=2))
        return jnp.concatenate(maxima, axis=1)


def write_stablehlo(model: Portable, aspect: str, state: dict[str, Any], path: Path) -> None:
    def scores(**inputs: jax.Array) -> jax.Array:
        return jnp.asarray(model.scores(JaxOperations(), model.members(state), inputs))

    scope = export.SymbolicScope()
    shapes = {
        name: jax.ShapeDtypeStruct(
            export.symbolic_shape(",".join(map(str, axes)), scope=scope), dtype
        )
        for name, (dtype, axes) in model.inputs.items()
    }
    path.write_bytes(export.export(jax.jit(scores), platforms=PLATFORMS)(**shapes).serialize())


def run_stablehlo(model: Portable, path: Path, inputs: Tensors) -> Floats:
    return np.asarray(export.deserialize(bytearray(path.read_bytes())).call(**inputs))


FORMAT = FileFormat(write_stablehlo, run_stablehlo)
