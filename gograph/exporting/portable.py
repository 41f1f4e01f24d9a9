"""Trained models in the form that every export format shares.

The Flax modules get their speed from fixed shapes and integer arithmetic, which other runtimes
cannot take. Here a model is flat tensors in PyTorch's layout, and its equations are written once
over a few plain operations, which ONNX and StableHLO each supply.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from gograph.core.arrays import Floats, Ints
from gograph.core.proteins import Proteins

Tensors: TypeAlias = dict[str, np.ndarray]
Value: TypeAlias = Any  # whatever stands for an array in the format being written

SAMPLE = 16  # proteins that an export is checked on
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
    proteins: Proteins  # those that the model was trained among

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
    def sample(self) -> tuple[Ints, Tensors]:
        """The rows of a few proteins, and the inputs that score them, to check an export on."""

    @abstractmethod
    def tensors(self, variables: dict[str, Any]) -> Tensors: ...

    @abstractmethod
    def logits(self, ops: Operations, tensors: Tensors, inputs: dict[str, Value]) -> Value: ...

    def members(self, state: dict[str, Any]) -> list[Tensors]:
        return list(map(self.tensors, state["models"].values()))

    def scores(self, ops: Operations, members: list[Tensors], inputs: dict[str, Value]) -> Value:
        """[proteins, terms], the mean over the ensemble."""
        return ops.mean([ops.sigmoid(self.logits(ops, tensors, inputs)) for tensors in members])


class FileFormat(NamedTuple):
    write: Callable[[Portable, str, dict[str, Any], Path], None]  # an aspect's state
    run: Callable[[Portable, Path, Tensors], Floats]  # the written file's scores for some inputs


def evenly_spaced(values: Ints) -> Ints:
    """Up to `SAMPLE` of them, the first and the last included."""
    return values[np.linspace(0, len(values) - 1, min(SAMPLE, len(values))).astype(int)]


def layer_tensors(name: str, params: dict[str, np.ndarray]) -> Tensors:
    bias = {f"{name}.bias": params["bias"]} if "bias" in params else {}
    return {f"{name}.weight": params["kernel"].T, **bias}


def dense_layer(ops: Operations, tensors: Tensors, name: str, values: Value) -> Value:
    values, bias = ops.linear(values, tensors[f"{name}.weight"]), tensors.get(f"{name}.bias")
    return values if bias is None else ops.add(values, ops.constant(bias))
