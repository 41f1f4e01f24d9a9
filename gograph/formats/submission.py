"""CAFA submissions: protein, term and score, with the AUTHOR and END lines on request."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gograph.core.files import PathLike
from gograph.core.ontology import Ontology
from gograph.core.predictions import Predictions
from gograph.formats.lines import output, significant, spelled, texts, write_rows

LEAST_SCORE = 0.01  # the lowest threshold that CAFA's evaluation tries
MOST_TERMS = 1500  # for one protein, over all aspects


@contextmanager
def submission_writer(
    path: PathLike, ontology: Ontology, author: str | None, model: int, keywords: str
) -> Iterator[Callable[[Predictions], None]]:
    terms = texts(ontology.ids)

    def write(block: Predictions) -> None:
        proteins = texts(block.ids).take(block.protein)
        write_rows(stream, proteins, terms.take(block.term), spelled(block.score, significant))

    with output(path) as stream:
        if author:
            header = f"AUTHOR {author}\nMODEL {model}\nKEYWORDS {keywords.rstrip('.')}.\n"
            stream.write(header.encode())
        yield write
        if author:
            stream.write(b"END\n")
