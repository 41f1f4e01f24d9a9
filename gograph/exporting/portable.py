"""Trained models in the form that every export format shares.

The Flax modules get their speed from fixed shapes and integer arithmetic, which other runtimes
cannot take. Here a model is flat tensors in PyTorch's layout, and its equations are written once
over a few plain operations, which ONNX and StableHLO each supply.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from scipy import sparse

from gograph.core.arrays import Floats, Ints, spans
from gograph.core.errors import GographError
from gograph.methods.config import method_to_dict
from gograph.methods.deepgraphgo.method import DeepGraphGO
from gograph.methods.features import reference_taxa
from gograph.methods.sequence.method import SequenceMethod
from gograph.methods.sequence.model import EPSILON
from gograph.ops.packing import ALPHABET, PAD
from gograph.runs.bundle import Bundle
from gograph.training.objective import Variables

Tensors: TypeAlias = dict[str, np.ndarray]
Value: TypeAlias = Any  # whatever stands for an array in the format being written

MASKED = -1e9  # the response of a window that starts on padding


class Input(NamedTuple):
    dtype: type
    axes: tuple[str | int, ...]  # a name stands for any size


class Operations(Protocol):
    def constant(self, array: np.ndarray) -> Value: ...
    def add(self, left: Value, right: Value) -> Value: ...
    def relu(self, values: Value) -> Value: ...
    def sigmoid(self, values: Value) -> Value: ...
    def mean(self, values: list[Value]) -> Value: ...
    def take(self, values: Value, rows: Value) -> Value: ...

    def linear(self, values: Value, weight: Floats) -> Value:
        """`values @ weight.T`"""

    def bag(self, table: Value, rows: Value, weights: Value | None) -> Value:
        """[nodes, width] weighted sums of the table's [nodes, slots] rows; -1 is an empty slot."""

    def pooled(self, letters: Value, kernels: list[Floats], length: int) -> Value:
        """[proteins, filters] each filter's highest response in the first `length` letters."""


@dataclass(frozen=True, eq=False)
class Portable(ABC):
    bundle: Bundle

    @property
    @abstractmethod
    def inputs(self) -> dict[str, Input]: ...

    @property
    @abstractmethod
    def vocabularies(self) -> dict[str, Any]:
        """As JSON: what a caller needs in order to build the inputs."""

    @property
    def reference(self) -> Tensors:
        """Ready inputs for the proteins that the model was trained among, if it needs them."""
        return {}

    @abstractmethod
    def tensors(self, variables: Variables) -> Tensors: ...

    @abstractmethod
    def logits(self, ops: Operations, tensors: Tensors, inputs: dict[str, Value]) -> Value: ...

    def members(self, aspect: str) -> list[Tensors]:
        return list(map(self.tensors, self.bundle.models[aspect].state["models"].values()))

    def scores(self, ops: Operations, aspect: str, inputs: dict[str, Value]) -> Value:
        """[proteins, terms], the mean over the ensemble."""
        members = self.members(aspect)
        return ops.mean([ops.sigmoid(self.logits(ops, tensors, inputs)) for tensors in members])


def portable(bundle: Bundle) -> Portable:
    if isinstance(bundle.method, DeepGraphGO):
        return _GraphModel(bundle, bundle.method)
    if isinstance(bundle.method, SequenceMethod):
        return _SequenceModel(bundle, bundle.method)
    raise GographError(
        f"{method_to_dict(bundle.method)['method']} is not a single neural network, so it "
        "cannot be exported; export a deepgraphgo, deepgoa or deepgocnn run"
    )


def _layer(name: str, params: dict[str, np.ndarray]) -> Tensors:
    bias = {f"{name}.bias": params["bias"]} if "bias" in params else {}
    return {f"{name}.weight": params["kernel"].T, **bias}


def _dense(ops: Operations, tensors: Tensors, name: str, values: Value) -> Value:
    values, bias = ops.linear(values, tensors[f"{name}.weight"]), tensors.get(f"{name}.bias")
    return values if bias is None else ops.add(values, ops.constant(bias))


def _slots(matrix: sparse.csr_array) -> tuple[Ints, Floats]:
    """[rows, longest row] columns, filled up with -1, and their values."""
    lengths = np.diff(matrix.indptr)
    columns = np.full((len(lengths), max(lengths.max(), 1)), -1, np.int32)
    values = np.zeros(columns.shape, np.float32)
    filled = spans(np.arange(len(lengths)) * columns.shape[1], lengths)
    columns.flat[filled], values.flat[filled] = matrix.indices, matrix.data
    return columns, values


@dataclass(frozen=True, eq=False)
class _GraphModel(Portable):
    method: DeepGraphGO

    @cached_property
    def _nodes(self) -> Ints:
        proteins = self.bundle.proteins
        return (
            np.flatnonzero(proteins.network.present)
            if proteins.network
            else np.arange(len(proteins))
        )

    @cached_property
    def reference(self) -> Tensors:
        graph, nodes = self.method.graph(self.bundle.proteins), self._nodes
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
        proteins = self.bundle.proteins
        names = {
            "signatures": proteins.signatures.names if proteins.signatures else [],
            "taxon": [f"taxon:{taxon}" for taxon in reference_taxa(proteins)],
            "embeddings": ["has embedding"],
        }
        features = [name for kind in names if kind in self.method.features for name in names[kind]]
        return {"features": features, "nodes": proteins.ids[self._nodes].tolist()}

    def tensors(self, variables: Variables) -> Tensors:
        params = variables["params"]
        tensors = {"input.weight": params["signature_kernel"], "input.bias": params["input_bias"]}
        for name in params.keys() - {"signature_kernel", "input_bias"}:
            tensors |= _layer(name, params[name])
        return tensors

    def logits(self, ops: Operations, tensors: Tensors, inputs: dict[str, Value]) -> Value:
        summed = ops.bag(ops.constant(tensors["input.weight"]), inputs["features"], None)
        if "vectors" in inputs:
            summed = ops.add(summed, _dense(ops, tensors, "vectors", inputs["vectors"]))
        hidden = ops.relu(ops.add(summed, ops.constant(tensors["input.bias"])))  # Equation 1
        for layer in range(self.method.layers):  # Equation 2
            around = ops.bag(hidden, inputs["neighbours"], inputs["weights"])
            hidden = ops.add(ops.relu(_dense(ops, tensors, f"gcn_{layer}", around)), hidden)
        return _dense(ops, tensors, "output", ops.take(hidden, inputs["rows"]))  # Equation 3


@dataclass(frozen=True, eq=False)
class _SequenceModel(Portable):
    method: SequenceMethod

    @property
    def inputs(self) -> dict[str, Input]:
        return {"letters": Input(np.int32, ("proteins", "length"))}

    @property
    def vocabularies(self) -> dict[str, Any]:
        return {"alphabet": ALPHABET, "padding": PAD}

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
        for width, gains in zip(
            self.method.widths, gain.reshape(-1, self.method.filters), strict=True
        ):
            tensors[f"conv_{width}.weight"] = (cnn[f"kernel_{width}"] * gains).T
        if "output" in params:
            return tensors | _layer("output", params["output"])
        tensors |= _layer("dense_0", params["dense_0"]) | _layer("dense_1", params["dense_1"])
        return tensors | {"output.weight": variables["derived"]["term_vectors"]}

    def logits(self, ops: Operations, tensors: Tensors, inputs: dict[str, Value]) -> Value:
        kernels = [tensors[f"conv_{width}.weight"] for width in self.method.widths]
        values = ops.pooled(inputs["letters"], kernels, self.method.max_length)
        values = ops.add(values, ops.constant(tensors["conv.bias"]))
        for name in ("dense_0", "dense_1"):
            if f"{name}.weight" in tensors:
                values = _dense(ops, tensors, name, ops.relu(values))
        return _dense(ops, tensors, "output", values)
