"""DeepGOCNN, the sequence half of DeepGOPlus (Kulmanov and Hoehndorf 2020)."""

from dataclasses import dataclass

from gograph.methods.sequence.method import SequenceMethod
from gograph.methods.sequence.model import DeepGOCNNModel


@dataclass(frozen=True)
class DeepGOCNN(SequenceMethod):
    epochs: int = 12
    batch_size: int = 32
    learning_rate: float = 3e-4
    widths: tuple[int, ...] = tuple(range(8, 129, 8))
    filters: int = 512

    def published_min_proteins(self, aspect: str) -> int:
        return 50

    def model(self, terms: int) -> DeepGOCNNModel:
        return DeepGOCNNModel(terms, self.widths, self.filters, self.precision)
