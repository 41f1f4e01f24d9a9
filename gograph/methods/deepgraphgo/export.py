"""DeepGraphGO's equations and inputs in the form that `export` writes."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from gograph.core.arrays import Floats, Ints, spans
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
from gograph.methods.features import described, reference_taxa
from gograph.training.objective import Variables

if TYPE_CHECKING:
    from gograph.methods.deepgraphgo.method import DeepGraphGO


def _slots(matrix: sparse.csr_array) -> tuple[Ints, Floats]:
    """[rows, longest row] columns, filled up with -1, and their values."""
    lengths = np.diff(matrix.indptr)
    columns = np.full((len(lengths), max(lengths.max(), 1)), -1, np.int32)
    values = np.zeros(columns.shape, np.float32)
    filled = spans(np.arange(len(lengths)) * columns.shape[1], lengths)
    columns.flat[filled], values.flat[filled] = matrix.indices, matrix.data
    return columns, values


@dataclass(frozen=True, eq=False)
class PortableGraphModel(Portable):
    method: "DeepGraphGO"

    @cached_property
    def _nodes(self) -> Ints:
        proteins = self.proteins
        return (
            np.flatnonzero(proteins.network.present)
            if proteins.network
            else np.arange(len(proteins))
        )

    @cached_property
    def reference(self) -> Tensors:
        graph, nodes = self.method.graph(self.proteins), self._nodes
        neighbours, weights = _slots(graph.edges[nodes][:, nodes])
        arrays: Tensors = {"features": _slots(graph.signatures[nodes])[0]}
        arrays |= {"neighbours": neighbours, "weights": weights}
        return arrays if graph.vectors is None else arrays | {"vectors": graph.vectors[nodes]}

    @property
    def inputs(self) -> dict[str, Input]:
        inputs = {
            "features": Input(np.int32, ("nodes", "feature_slots")),
            "neighbours": Input(np.int32, ("nodes", "neighbour_slots")),
            "weights": Input(np.float32, ("nodes", "neighbour_slots")),
        }
        if "vectors" in self.reference:
            inputs["vectors"] = Input(np.float32, ("nodes", self.reference["vectors"].shape[1]))
        return inputs | {"rows": Input(np.int32, ("proteins",))}

    @property
    def vocabularies(self) -> dict[str, Any]:
        proteins = self.proteins
        names = {
            "signatures": proteins.signatures.names if proteins.signatures else [],
            "taxon": [f"taxon:{taxon}" for taxon in reference_taxa(proteins)],
            "embeddings": ["has embedding"],
        }
        features = [name for kind in names if kind in self.method.features for name in names[kind]]
        return {"features": features, "nodes": proteins.ids[self._nodes].tolist()}

    def sample(self) -> tuple[Ints, Tensors]:
        """The inputs are those of `reference`, cut down to the nodes that reach the sample."""
        reference, nodes = self.reference, self._nodes
        has_features = described(self.proteins, self.method.features)[nodes]
        chosen = kept = evenly_spaced(np.flatnonzero(has_features))
        for _ in range(self.method.layers):
            senders = reference["neighbours"][kept]
            kept = np.union1d(kept, senders[senders >= 0])
        places = np.full(len(nodes) + 1, -1, np.int32)  # the last is for the -1 of an empty slot
        places[kept] = np.arange(len(kept))
        inputs = {name: array[kept] for name, array in reference.items()}
        inputs |= {"neighbours": places[inputs["neighbours"]], "rows": places[chosen]}
        return nodes[chosen], inputs

    def tensors(self, variables: Variables) -> Tensors:
        params = variables["params"]
        tensors = {"input.weight": params["signature_kernel"], "input.bias": params["input_bias"]}
        for name in params.keys() - {"signature_kernel", "input_bias"}:
            tensors |= layer_tensors(name, params[name])
        return tensors

    def logits(self, ops: Operations, tensors: Tensors, inputs: dict[str, Value]) -> Value:
        summed = ops.bag(ops.constant(tensors["input.weight"]), inputs["features"], None)
        if "vectors" in inputs:
            summed = ops.add(summed, dense_layer(ops, tensors, "vectors", inputs["vectors"]))
        hidden = ops.relu(ops.add(summed, ops.constant(tensors["input.bias"])))  # Equation 1
        for layer in range(self.method.layers):  # Equation 2
            around = ops.bag(hidden, inputs["neighbours"], inputs["weights"])
            hidden = ops.add(ops.relu(dense_layer(ops, tensors, f"gcn_{layer}", around)), hidden)
        return dense_layer(ops, tensors, "output", ops.take(hidden, inputs["rows"]))  # Equation 3
