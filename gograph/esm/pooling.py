"""Which of ESM-2's states make a protein's vector, and how a model's name says so."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gograph.core.arrays import Floats
from gograph.core.errors import GographError

MEAN, MAX = "mean", "max"


@dataclass(frozen=True)
class Pooling:
    """The parts of a vector, in order. Each reduces the residues' states to one state's width.

    `mean` and `max` reduce the final states. A number is an earlier layer, counted from 1: its
    states are normalised, with no learnt scale or bias, and then averaged.
    """

    parts: tuple[int | str, ...] = (MEAN,)

    @classmethod
    def parse(cls, text: str) -> "Pooling":
        words = [word.strip() for word in text.lower().split(",")]
        known = all(re.fullmatch(f"{MEAN}|{MAX}|[1-9][0-9]{{0,2}}", word) for word in words)
        if not known or len(set(words)) < len(words):
            raise GographError(
                f"the pooling {text!r} is not understood; list layers (from 1), mean or max, "
                "each once, as in 3,5,mean,max"
            )
        return cls(tuple(int(word) if word.isdigit() else word for word in words))

    def __str__(self) -> str:
        return ",".join(map(str, self.parts))

    @property
    def layers(self) -> list[int]:
        """The earlier layers among the parts."""
        return [part for part in self.parts if isinstance(part, int)]

    @property
    def needs_final_states(self) -> bool:
        return len(self.layers) < len(self.parts)

    def combine(self, windows: Floats, residues: int) -> Floats:
        """A sequence's vector from its windows' [windows, parts, width] sums and maxima."""
        is_max = np.array([part == MAX for part in self.parts])[:, None]
        return np.where(is_max, windows.max(axis=0), windows.sum(axis=0) / residues).ravel()


def split_model_name(model: str) -> tuple[str, Pooling | None]:
    """`CHECKPOINT:POOLING` as its two halves. A colon may also be part of a folder's path."""
    checkpoint, colon, pooling = model.rpartition(":")
    if not colon or re.search(r"[/\\]", pooling) or Path(model).is_dir():
        return model, None
    return checkpoint, Pooling.parse(pooling)
