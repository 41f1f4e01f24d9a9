"""A term's place in the GO graph, laid out in layers from the root down."""

import textwrap
from dataclasses import dataclass

import numpy as np

from gograph.core.arrays import Floats
from gograph.core.ontology import Ontology

CHILDREN = 4  # the best-scoring ones are drawn
WIDTH, HEIGHT = 176, 62  # of a box
COLUMN, ROW = WIDTH + 14, HEIGHT + 26


@dataclass(frozen=True)
class Box:
    x: float  # of its centre
    y: float  # of its top
    id: str
    name: str
    lines: list[str]
    score: float
    chosen: bool
    root: bool


@dataclass(frozen=True)
class TermGraph:
    width: float
    height: float
    boxes: list[Box]
    edges: list[tuple[Box, Box]]  # parent, child


def term_graph(ontology: Ontology, term: int, scores: Floats) -> TermGraph:
    """The term, all its ancestors and its likeliest children; `scores` is [ontology terms]."""
    children = ontology.parents[:, [term]].nonzero()[0]
    children = children[np.argsort(-scores[children], kind="stable")][:CHILDREN]
    lineage = ontology.ancestors[[term]].indices
    layers = [
        lineage[ontology.depth[lineage] == depth] for depth in range(ontology.depth[term] + 1)
    ]
    if (children := children[scores[children] > 0]).size:
        layers.append(children)
    width = COLUMN * max(map(len, layers))

    boxes: dict[int, Box] = {}
    edges = []
    for level, layer in enumerate(layers):
        above = {t: [boxes[p] for p in ontology.parents[[t]].indices if p in boxes] for t in layer}
        # A box goes under the middle of its parents, which keeps edges from crossing much.
        middle = {t: sum(box.x for box in above[t]) / max(len(above[t]), 1) for t in layer}
        for place, t in enumerate(sorted(layer, key=middle.__getitem__)):
            name = ontology.names[t]
            boxes[t] = Box(
                x=width / 2 + (place - (len(layer) - 1) / 2) * COLUMN,
                y=level * ROW + 2,
                id=ontology.ids[t],
                name=name,
                lines=textwrap.wrap(name, 27, max_lines=3, placeholder="…"),
                score=float(scores[t]),
                chosen=t == term,
                root=level == 0,
            )
            edges += [(parent, boxes[t]) for parent in above[t]]
    return TermGraph(width, (len(layers) - 1) * ROW + HEIGHT + 4, list(boxes.values()), edges)
