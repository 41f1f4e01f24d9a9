"""ONNX with dynamic sizes, built node by node."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, RuntimeException

from gograph.core.arrays import Floats
from gograph.exporting.portable import MASKED, FileFormat, Portable, Tensors
from gograph.ops.packing import PAD

OPSET, IR_VERSION = 17, 8  # old enough for any runtime in use


def _declared(name: str, dtype: type, axes: Any) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), axes
    )


class _OnnxOperations:
    """A value is the name of a node's output."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self._names = (f"v{number}" for number in itertools.count())

    def node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(kind, inputs, [next(self._names)], **attributes))
        return self.nodes[-1].output[0]

    def constant(self, array: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(array, next(self._names)))
        return self.constants[-1].name

    def _integers(self, *values: int) -> str:
        return self.constant(np.array(values, np.int64))

    def add(self, left: str, right: str) -> str:
        return self.node("Add", left, right)

    def relu(self, values: str) -> str:
        return self.node("Relu", values)

    def sigmoid(self, values: str) -> str:
        return self.node("Sigmoid", values)

    def mean(self, values: list[str]) -> str:
        return self.node("Mean", *values)

    def take(self, values: str, rows: str) -> str:
        return self.node("Gather", values, rows)

    def linear(self, values: str, weight: Floats) -> str:
        return self.node("Gemm", values, self.constant(weight), transB=1)

    def bag(self, table: str, rows: str, weights: str | None) -> str:
        """A scan over the slots, so that memory never holds [nodes, slots, width]."""
        filled = self.node("GreaterOrEqual", rows, self.constant(np.zeros((), np.int32)))
        factors = self.node("Cast", filled, to=TensorProto.FLOAT)
        factors = factors if weights is None else self.node("Mul", factors, weights)
        factors = self.node("Unsqueeze", factors, self._integers(2))
        sizes = self.node("Shape", rows, end=1), self.node("Shape", table, start=1)
        zeros = self.node("ConstantOfShape", self.node("Concat", *sizes, axis=0))

        outer, self.nodes = self.nodes, []
        total, row, factor = itertools.islice(self._names, 3)
        added = self.add(total, self.node("Mul", self.take(table, row), factor))
        # Older runtimes refuse a body whose values have no declared rank.
        carried = [
            _declared(total, np.float32, [None, None]),
            _declared(row, np.int32, [None]),
            _declared(factor, np.float32, [None, 1]),
        ]
        results = [_declared(added, np.float32, [None, None])]
        body = helper.make_graph(self.nodes, "slot", carried, results)
        self.nodes = outer
        return self.node(
            "Scan", zeros, rows, factors, body=body, num_scan_inputs=2, scan_input_axes=[1, 1]
        )

    def pooled(self, letters: str, kernels: list[Floats], length: int) -> str:
        letters = self.node("Slice", letters, *map(self._integers, (0, length, 1)))

        def looked_up(table: np.ndarray) -> str:
            """[proteins, the table's columns, length]"""
            found = self.take(self.constant(table.astype(np.float32)), letters)
            return self.node("Transpose", found, perm=[0, 2, 1])

        one_hot = looked_up(np.eye(PAD + 1, PAD))
        mask = looked_up(MASKED * (np.arange(PAD + 1)[:, None] == PAD))
        maxima = []
        for kernel in kernels:
            responses = self.node(
                "Conv", one_hot, self.constant(kernel), pads=[0, kernel.shape[2] - 1]
            )
            maxima.append(self.node("ReduceMax", self.add(responses, mask), axes=[2], keepdims=0))
        return self.node("Concat", *maxima, axis=1)


def write_onnx(model: Portable, aspect: str, state: dict[str, Any], path: Path) -> None:
    ops = _OnnxOperations()
    scores = model.scores(ops, model.members(state), {name: name for name in model.inputs})
    terms = len(state["terms"])
    graph = helper.make_graph(
        [*ops.nodes, helper.make_node("Identity", [scores], ["scores"])],
        aspect,
        [_declared(name, dtype, axes) for name, (dtype, axes) in model.inputs.items()],
        [_declared("scores", np.float32, ["proteins", terms])],
        ops.constants,
    )
    opsets = [helper.make_opsetid("", OPSET)]
    built = helper.make_model(
        graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="gograph"
    )
    onnx.save(built, path)


def run_onnx(model: Portable, path: Path, inputs: Tensors) -> Floats:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # it would also log each error that it raises
    try:
        session = onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
        return np.asarray(session.run(["scores"], inputs)[0])
    except (Fail, InvalidArgument, RuntimeException) as error:
        raise ValueError(str(error)) from None


FORMAT = FileFormat(write_onnx, run_onnx)
