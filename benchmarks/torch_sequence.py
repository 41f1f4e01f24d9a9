"""DeepGOA and DeepGOCNN in PyTorch, on padded batches, from gograph's weights.

They take the short cuts that a padded implementation can: padding responds exactly 0, so the
batch statistics need no mask, and the feature maps are pooled before they are normalised.
"""

from typing import Any

import jax
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gograph.methods.sequence.deepgoa import DeepGOA
from gograph.methods.sequence.method import SequenceMethod
from gograph.ops.packing import PAD
from gograph.ops.sparse import product
from gograph.training.objective import Problem


def parameter(values: Any) -> nn.Parameter:
    return nn.Parameter(torch.tensor(np.asarray(values)).contiguous())


def linear(weights: dict[str, Any]) -> nn.Linear:
    layer = nn.Linear(*weights["kernel"].shape, bias="bias" in weights)
    layer.weight = parameter(weights["kernel"].T)
    if "bias" in weights:
        layer.bias = parameter(weights["bias"])
    return layer


def global_max(maps: Tensor) -> Tensor:
    """Pooling is vectorised on a CPU. A reduction suits a GPU, and compiles for any length."""
    if maps.is_cuda or torch.compiler.is_compiling():
        return maps.flatten(2).max(2).values
    return functional.max_pool2d(maps, maps.shape[2:]).flatten(1)


class Encoder(nn.Module):
    def __init__(self, weights: dict[str, Any], statistics: dict[str, Any] | None) -> None:
        super().__init__()
        kernels = sorted((w for name, w in weights.items() if "kernel" in name), key=len)
        self.kernels = nn.ParameterList(parameter(k.transpose(2, 1, 0)) for k in kernels)
        self.bias = parameter(weights["bias"])
        self.scale = parameter(weights["scale"]) if statistics else None
        self.register_buffer("one_hot", torch.eye(PAD + 1, PAD))
        for name, values in (statistics or {}).items():
            self.register_buffer(name, torch.tensor(np.asarray(values)))

    def forward(self, letters: Tensor) -> Tensor:
        length, widest = letters.shape[1], self.kernels[-1].shape[2]
        padding = letters == PAD
        mask = torch.where(padding, -torch.inf, 0)[:, None, None]
        extended = functional.pad(letters, (0, widest - 1), value=PAD).int()
        sign = torch.ones_like(self.bias)
        if self.scale is not None:
            sign = torch.where(self.scale < 0, -sign, sign)
        pooled, moments = [], []
        for kernel, turn in zip(self.kernels, sign.chunk(len(self.kernels)), strict=True):
            inputs = functional.embedding(extended[:, : length + kernel.shape[2] - 1], self.one_hot)
            # As images of height 1 with channels last, which has the fastest kernels.
            turned = (kernel * turn[:, None, None])[:, :, None]
            maps = functional.conv2d(inputs[:, None].permute(0, 3, 1, 2), turned)
            pooled.append(global_max(maps + mask))
            if self.scale is not None and self.training:
                moments.append(torch.stack([maps.sum((0, 2, 3)), (maps * maps).sum((0, 2, 3))]))
        features = torch.cat(pooled, 1) * sign
        if self.scale is None:
            return features + self.bias
        mean, variance = self.mean, self.variance
        if self.training:
            mean, square = torch.cat(moments, 1) / (~padding).sum()
            mean, variance = mean * sign, square - mean**2
            self.mean.lerp_(mean.detach(), 0.1)
            self.variance.lerp_(variance.detach(), 0.1)
        return (features - mean) * torch.rsqrt(variance + 1e-5) * self.scale + self.bias


class TorchDeepGOCNN(nn.Module):
    def __init__(self, variables: dict[str, Any]) -> None:
        super().__init__()
        self.cnn = Encoder(variables["params"]["cnn"], None)
        self.output = linear(variables["params"]["output"])

    def forward(self, letters: Tensor) -> Tensor:
        return self.output(self.cnn(letters))


class TorchDeepGOA(nn.Module):
    def __init__(self, variables: dict[str, Any], graph: Tensor, dropout: float) -> None:
        super().__init__()
        weights = variables["params"]
        self.cnn = Encoder(weights["cnn"], variables["batch_stats"]["cnn"])
        self.head = nn.Sequential(
            *(
                module
                for name in ("dense_0", "dense_1")
                for module in (nn.ReLU(), nn.Dropout(dropout), linear(weights[name]))
            )
        )
        self.term_kernel = parameter(weights["term_kernel"])
        self.gcn = linear(weights["gcn"])
        self.graph = graph
        self.frozen: Tensor | None = None

    def term_vectors(self) -> Tensor:
        return self.graph @ self.gcn(functional.relu(self.graph @ self.term_kernel))

    def train(self, mode: bool = True) -> "TorchDeepGOA":
        self.frozen = None if mode else self.term_vectors().detach()
        return super().train(mode)

    def forward(self, letters: Tensor) -> Tensor:
        terms = self.term_vectors() if self.training else self.frozen
        return self.head(self.cnn(letters)) @ terms.T


def baseline(
    method: SequenceMethod, problem: Problem, variables: dict[str, Any], device: str
) -> nn.Module:
    if not isinstance(method, DeepGOA):
        return TorchDeepGOCNN(variables).to(device)
    identity = np.eye(len(problem.terms), dtype=np.float32)
    graph = torch.tensor(np.asarray(jax.jit(product)(problem.data.graph, identity)), device=device)
    # At a thousand terms a GPU multiplies the dense matrix faster.
    graph = graph.to_sparse() if device == "cpu" else graph
    return TorchDeepGOA(variables, graph, method.dropout).to(device)
