"""DeepGraphGO as a PyTorch engineer would write it: the baseline that gograph is timed against.

The graph, the labels and the sampling all stay on the device. Blocks are deduplicated, sums are
`embedding_bag`s, each layer aggregates before it multiplies, and AdamW is fused.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from gograph.methods.deepgraphgo.batches import Graph


class Bags(NamedTuple):
    """Rows of a sparse matrix, in the form that `embedding_bag` takes."""

    columns: Tensor
    offsets: Tensor
    weights: Tensor | None

    @classmethod
    def of(cls, matrix: sparse.csr_array, device: str) -> "Bags":
        columns, offsets = (
            torch.tensor(a.astype(np.int64)) for a in (matrix.indices, matrix.indptr)
        )
        weights = None if matrix.dtype == bool else torch.tensor(matrix.data, device=device)
        return cls(columns.to(device), offsets.to(device), weights)

    def rows(self, rows: Tensor) -> "Bags":
        starts = self.offsets[rows]
        lengths = self.offsets[rows + 1] - starts
        offsets = functional.pad(lengths.cumsum(0), (1, 0))
        entries = torch.repeat_interleave(starts - offsets[:-1], lengths)
        entries += torch.arange(len(entries), device=rows.device)
        weights = None if self.weights is None else self.weights[entries]
        return Bags(self.columns[entries], offsets, weights)

    def times(self, table: Tensor) -> Tensor:
        return functional.embedding_bag(
            self.columns,
            table,
            self.offsets,
            mode="sum",
            per_sample_weights=self.weights,
            include_last_offset=True,
        )

    def dense(self, width: int) -> Tensor:
        lengths = self.offsets.diff()
        rows = torch.repeat_interleave(lengths, output_size=len(self.columns))
        values = torch.zeros(len(lengths), width, device=rows.device)
        values[rows, self.columns] = 1
        return values


class Sampler:
    def __init__(self, graph: Graph, layers: int, device: str) -> None:
        self.edges = Bags.of(graph.edges, device)
        self.signatures = Bags.of(graph.signatures, device)
        self.layers = layers

    def __call__(self, nodes: Tensor) -> tuple[Bags, list[tuple[Bags, Tensor]]]:
        """The outermost nodes' signatures; each layer's edges and its receivers' own places."""
        blocks = []
        for _ in range(self.layers):
            edges = self.edges.rows(nodes)
            senders, columns = torch.unique(edges.columns, return_inverse=True)
            blocks.append((edges._replace(columns=columns), torch.searchsorted(senders, nodes)))
            nodes = senders
        return self.signatures.rows(nodes), blocks[::-1]


class TorchDeepGraphGO(nn.Module):
    def __init__(
        self, signatures: int, terms: int, width: int, layers: int, dropout: float
    ) -> None:
        super().__init__()
        self.signature_kernel = nn.Parameter(torch.empty(signatures, width))
        self.input_bias = nn.Parameter(torch.zeros(width))
        self.gcn = nn.ModuleList(nn.Linear(width, width) for _ in range(layers))
        self.output = nn.Linear(width, terms)
        self.dropout = nn.Dropout(dropout)
        for parameter in self.parameters():
            (nn.init.xavier_uniform_ if parameter.ndim == 2 else nn.init.zeros_)(parameter)

    def forward(self, signatures: Bags, blocks: list[tuple[Bags, Tensor]]) -> Tensor:
        hidden = signatures.times(self.signature_kernel).add_(self.input_bias)
        hidden = self.dropout(hidden.relu_())
        for linear, (edges, own) in zip(self.gcn, blocks, strict=True):
            hidden = self.dropout(linear(edges.times(hidden)).relu_()) + hidden.index_select(0, own)
        return self.output(hidden)

    @staticmethod
    def named(params: dict[str, Any]) -> dict[str, Tensor]:
        """gograph's parameters, or their gradients, under this module's names."""
        arrays = {name: params[name] for name in ("signature_kernel", "input_bias")}
        for name in params.keys() - arrays.keys():
            prefix = name.replace("_", ".")
            arrays[f"{prefix}.weight"] = params[name]["kernel"].T
            arrays[f"{prefix}.bias"] = params[name]["bias"]
        return {name: torch.tensor(np.asarray(array)) for name, array in arrays.items()}


class TorchTrainer:
    """Trains with the settings of a `DeepGraphGO` method on the proteins in `rows`."""

    def __init__(self, method: Any, graph: Graph, rows: Any, labels: sparse.csr_array) -> None:
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        torch.backends.cuda.matmul.allow_tf32 = True  # as JAX does in training
        self.sample = Sampler(graph, method.layers, self.device)
        self.rows = torch.tensor(rows.astype(np.int64), device=self.device)
        self.labels, self.terms = Bags.of(labels, self.device), labels.shape[1]
        sizes = graph.signatures.shape[1], self.terms, method.width, method.layers
        self.model = TorchDeepGraphGO(*sizes, method.dropout).to(self.device)
        self.optimizer = torch.optim.AdamW(
            self.model.parameters(),
            method.learning_rate,
            weight_decay=method.weight_decay,
            fused=True,
        )

    def loss(self, examples: Tensor) -> Tensor:
        logits = self.model(*self.sample(self.rows[examples]))
        targets = self.labels.rows(examples).dense(self.terms)
        return functional.binary_cross_entropy_with_logits(logits, targets)

    def train(self, batches: Any) -> float:
        """Steps through the batches of examples, and returns the last loss once it is ready."""
        self.model.train()
        for examples in batches:
            loss = self.loss(torch.as_tensor(examples, dtype=torch.int64, device=self.device))
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
        return loss.item()

    @torch.no_grad()
    def scores(self, rows: Any) -> Tensor:
        self.model.eval()
        nodes = torch.as_tensor(rows, dtype=torch.int64, device=self.device)
        return self.model(*self.sample(nodes)).sigmoid_()
