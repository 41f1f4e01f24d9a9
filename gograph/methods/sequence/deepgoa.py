"""DeepGOA (Zhou et al. 2020): a CNN over the sequence and a GCN over the terms."""

from dataclasses import dataclass

from gograph.core.arrays import Ints
from gograph.core.errors import unknown
from gograph.core.ranges import POSITIVE, SHARE, WIDTH, check_ranges
from gograph.core.task import Task
from gograph.methods.sequence.method import SequenceMethod
from gograph.methods.sequence.model import DeepGOAModel
from gograph.methods.sequence.term_graph import WEIGHTINGS, Adjacency, propagation, term_graph
from gograph.metrics.protocols import MIN_PROTEINS
from gograph.ops.sparse import SparseMatrix


@dataclass(frozen=True)
class DeepGOA(SequenceMethod):
    epochs: int = 10
    batch_size: int = 64
    learning_rate: float = 4e-3
    schedule: str = "one-cycle"
    hidden: int = 512
    dimension: int = 128  # of the space that proteins and terms share
    gcn_width: int = 256
    dropout: float = 0.2
    edges: str = "both"  # what weighs the term graph: "go", "label" or "both"; "none": no GCN
    adjacency: Adjacency = "symmetric"  # how that graph is normalised
    neighbour_share: float = 0.2  # of a term's input, where the adjacency is "reweighted"
    term_scale: float = 1.0  # multiplies the term vectors

    def __post_init__(self) -> None:
        super().__post_init__()
        check_ranges(self, hidden=WIDTH, dimension=WIDTH, gcn_width=WIDTH, dropout=SHARE)
        check_ranges(self, neighbour_share=SHARE, term_scale=POSITIVE)
        if self.edges not in (known := [*WEIGHTINGS, "none"]):
            raise unknown("edges setting", self.edges, known)

    def published_min_proteins(self, aspect: str) -> int:
        return MIN_PROTEINS[aspect]

    def model(self, terms: int) -> DeepGOAModel:
        return DeepGOAModel(
            terms,
            self.widths,
            self.filters,
            self.precision,
            hidden=self.hidden,
            dimension=self.dimension,
            gcn_width=None if self.edges == "none" else self.gcn_width,
            dropout=self.dropout,
            term_scale=self.term_scale,
        )

    def graph(self, task: Task, terms: Ints) -> SparseMatrix | None:
        if self.edges == "none":
            return None
        graph = term_graph(task, terms, self.edges)
        return SparseMatrix.of(propagation(graph, self.adjacency, self.neighbour_share))
