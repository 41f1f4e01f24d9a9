"""The sequence models' equations in the form that `export` writes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gograph.core.arrays import Ints
from gograph.exporting.portable import (
    Input,
    Operations,
    Portable,
    Tensors,
    Value,
    dense_layer,
    evenly_spaced,
    layer_tensors,
)
from gograph.methods.sequence.model import EPSILON
from gograph.ops.packing import ALPHABET, PAD, encode
from gograph.training.objective import Variables


@dataclass(frozen=True, eq=False)
class PortableSequenceModel(Portable):
    widths: tuple[int, ...]
    filters: int
    max_length: int

    @property
    def inputs(self) -> dict[str, Input]:
        return {"letters": Input(np.int32, ("proteins", "length"))}

    @property
    def vocabularies(self) -> dict[str, Any]:
        return {"alphabet": ALPHABET, "padding": PAD}

    def sample(self) -> tuple[Ints, Tensors]:
        """From the shortest sequence to the longest, so that padding and cutting are both tried."""
        sequences = self.proteins.sequences
        assert sequences is not None
        by_length = np.argsort(sequences.lengths, kind="stable")
        rows = evenly_spaced(by_length[sequences.present[by_length]])
        length = min(sequences.lengths[rows].max(), 2 * self.max_length)
        return rows, {"letters": encode(sequences, rows, length).astype(np.int32)}

    def tensors(self, variables: Variables) -> Tensors:
        """Batch normalisation is folded into the kernels, and the term GCN into its output."""
        params = variables["params"]
        cnn = params["cnn"]
        gain, bias = np.ones_like(cnn["bias"]), cnn["bias"]
        if "scale" in cnn:
            statistics = variables["batch_stats"]["cnn"]
            gain = cnn["scale"] / np.sqrt(statistics["variance"] + EPSILON)
            bias = bias - statistics["mean"] * gain
        tensors = {"conv.bias": bias}
        for width, gains in zip(self.widths, gain.reshape(-1, self.filters), strict=True):
            tensors[f"conv_{width}.weight"] = (cnn[f"kernel_{width}"] * gains).T
        if "output" in params:
            return tensors | layer_tensors("output", params["output"])
        tensors |= layer_tensors("dense_0", params["dense_0"]) | layer_tensors(
            "dense_1", params["dense_1"]
        )
        return tensors | {"output.weight": variables["derived"]["term_vectors"]}

    def logits(self, ops: Operations, tensors: Tensors, inputs: dict[str, Value]) -> Value:
        kernels = [tensors[f"conv_{width}.weight"] for width in self.widths]
        values = ops.pooled(inputs["letters"], kernels, self.max_length)
        values = ops.add(values, ops.constant(tensors["conv.bias"]))
        for name in ("dense_0", "dense_1"):
            if f"{name}.weight" in tensors:
                values = dense_layer(ops, tensors, name, ops.relu(values))
        return dense_layer(ops, tensors, "output", values)
