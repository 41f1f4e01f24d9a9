"""The table of predictions for people and spreadsheets, and the table of routes beside it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa

from gograph.core.arrays import Ints
from gograph.core.files import PathLike
from gograph.core.ontology import ASPECTS, Ontology
from gograph.core.predictions import FIGURES, Predictions, Routes, rounded
from gograph.formats.lines import (
    cell,
    output,
    separator_for,
    significant,
    spelled,
    texts,
    write_rows,
)

COLUMNS = ("term", "score", "probability", "aspect", "name")  # after "protein" or "gene"
ROUTE_COLUMNS = ("protein", "aspect", "route", "via", "terms", "note")


@contextmanager
def table_writer(
    path: PathLike, ontology: Ontology, subject: str = "protein"
) -> Iterator[Callable[[Predictions], None]]:
    separator = separator_for(path)
    terms = texts(ontology.ids)
    descriptions = texts(
        f"{ASPECTS[aspect].upper()}{separator}{cell(name, separator)}"
        for aspect, name in zip(ontology.aspects, ontology.names, strict=True)
    )

    def write(block: Predictions) -> None:
        block = block.by_aspect()
        write_rows(
            stream,
            texts(cell(name, separator) for name in block.ids).take(block.protein),
            terms.take(block.term),
            spelled(block.score, significant),
            spelled(block.probability.round(FIGURES), lambda p: "" if np.isnan(p) else f"{p:.3f}"),
            descriptions.take(block.term),
            separator=separator,
        )

    with output(path) as stream:
        stream.write(f"{separator.join((subject, *COLUMNS))}\n".encode())
        yield write


def arrow_table(block: Predictions, subject: str = "protein") -> pa.Table:
    """The rows that `table_writer` writes, with null for a missing probability."""
    block, ontology = block.by_aspect(), block.ontology
    terms, which = np.unique(block.term, return_inverse=True)
    columns = [
        texts(block.ids).take(block.protein),
        texts(ontology.ids[terms]).take(which),
        rounded(block.score, np.float64),
        pa.array(block.probability.astype(float).round(FIGURES), mask=np.isnan(block.probability)),
        texts([aspect.upper() for aspect in ASPECTS]).take(block.aspect),
        texts(ontology.names[terms]).take(which),
    ]
    return pa.table(columns, names=[subject, *COLUMNS])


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
