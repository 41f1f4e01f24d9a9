"""The table of predictions for people and spreadsheets, and the table of routes beside it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from gograph.core.arrays import Floats, Ints
from gograph.core.files import PathLike
from gograph.core.ontology import ASPECTS, Ontology
from gograph.core.predictions import Predictions, Routes, precision_at
from gograph.formats.lines import (
    cell,
    output,
    separator_for,
    significant,
    spelled,
    texts,
    write_rows,
)

COLUMNS = ("protein", "term", "score", "precision", "aspect", "name")
ROUTE_COLUMNS = ("protein", "aspect", "route", "via", "terms", "note")


@contextmanager
def table_writer(
    path: PathLike, ontology: Ontology, precision: Mapping[str, Floats]
) -> Iterator[Callable[[Predictions], None]]:
    """`precision` has each aspect's validation precision at the score levels 0, 0.01, …, 1."""
    separator = separator_for(path)
    terms = texts(ontology.ids)
    descriptions = texts(
        f"{ASPECTS[aspect].upper()}{separator}{cell(name, separator)}"
        for aspect, name in zip(ontology.aspects, ontology.names, strict=True)
    )

    def write(block: Predictions) -> None:
        block = block.by_aspect()
        seen = np.empty(len(block), np.float32)
        for aspect, curve in precision.items():
            pairs = block.aspect == ASPECTS.index(aspect)
            seen[pairs] = precision_at(curve, block.score[pairs])
        write_rows(
            stream,
            texts(cell(name, separator) for name in block.ids).take(block.protein),
            terms.take(block.term),
            spelled(block.score, significant),
            spelled(seen, "{:.3f}".format),
            descriptions.take(block.term),
            separator=separator,
        )

    with output(path) as stream:
        stream.write(f"{separator.join(COLUMNS)}\n".encode())
        yield write


@contextmanager
def routes_writer(path: PathLike) -> Iterator[Callable[[Routes, Ints], None]]:
    """A line for each protein and aspect. The writer takes [proteins, ASPECTS] term counts."""

    def write(block: Routes, counts: Ints) -> None:
        lines = (
            f"{cell(name)}\t{aspect.upper()}\t{routes[i]}\t{cell(block.via[aspect][i])}\t"
            f"{counts[i, ASPECTS.index(aspect)]}\t{block.notes[i]}\n"
            for i, name in enumerate(block.ids)
            for aspect, routes in block.routes.items()
        )
        stream.write("".join(lines).encode())

    with output(path) as stream:
        stream.write(("\t".join(ROUTE_COLUMNS) + "\n").encode())
        yield write
