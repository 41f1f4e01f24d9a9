"""CAFA submissions: protein, term and score, with the AUTHOR and END lines on request."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from gograph.core.errors import GographError, unknown
from gograph.core.files import PathLike
from gograph.core.ontology import Ontology
from gograph.core.predictions import Predictions
from gograph.core.progress import say
from gograph.formats.lines import output, significant, spelled, texts, write_rows

LEAST_SCORE = 0.01  # the lowest threshold that CAFA's evaluation tries
MOST_TERMS = 1500  # for one protein, over all aspects
TARGET_ID = re.compile(r"(M|T|EFI)\d{5,20}")
# Those that the format checker of CAFA 4 accepts.
KEYWORDS = (
    "autoencoders, bag-of-words, clinical data, comparative model, convolutional neural network, "
    "de novo prediction, decision tree, deep learning, gene expression, genetic data, genetic "
    "interactions, genome environment, genomic context, gradient boosted tree, hidden Markov "
    "model, homolog, k-mers, latent dirichlet allocation, linear regression, literature, logistic "
    "regression, machine learning, mass spectrometry, natural language processing, neural network, "
    "operon, ortholog, other functional information, paralog, phylogeny, physicochemical "
    "properties, predicted properties, predicted protein structure, profile-profile alignment, "
    "protein interactions, protein structure, random forest, recurrent neural network, sequence "
    "alignment, sequence properties, sequence-profile alignment, structure alignment, supervised "
    "learning, support vector machine, synteny, tf-idf, unsupervised learning, word embeddings"
)


@dataclass(frozen=True)
class Entrant:
    """The lines that open a submission, checked as CAFA's format checker does."""

    author: str
    model: int
    keywords: tuple[str, ...]

    @classmethod
    def of(cls, author: str, model: int, keywords: str) -> "Entrant":
        if len(author.split()) != 1:
            raise GographError(f"--author is {author!r}; CAFA wants the team's name as one word")
        if model not in (1, 2, 3):
            raise GographError(f"--model_number is {model}; CAFA wants 1, 2 or 3")
        known = {keyword.lower(): keyword for keyword in KEYWORDS.split(", ")}
        given = [keyword.strip().lower() for keyword in keywords.rstrip(". ").split(",")]
        if strange := [keyword for keyword in given if keyword not in known]:
            raise unknown("CAFA keyword", strange[0], known.values())
        return cls(author.strip(), model, tuple(known[keyword] for keyword in given))

    def __str__(self) -> str:
        return f"AUTHOR {self.author}\nMODEL {self.model}\nKEYWORDS {', '.join(self.keywords)}.\n"


@contextmanager
def submission_writer(
    path: PathLike, ontology: Ontology, entrant: Entrant | None = None
) -> Iterator[Callable[[Predictions], None]]:
    """With an entrant, scores have the two decimals that the format checker wants.

    They are rounded down, so each passes the same thresholds (0.01, 0.02, …) as before.
    """
    terms, foreign = texts(ontology.ids), ""

    def write(block: Predictions) -> None:
        nonlocal foreign
        if entrant:
            foreign = foreign or next((i for i in block.ids if not TARGET_ID.fullmatch(i)), "")
            block = block.take(block.score >= np.float32(LEAST_SCORE))
            scores = spelled(np.floor(block.score * 100 + 1e-3) / 100, "{:.2f}".format)
        else:
            scores = spelled(block.score, significant)
        write_rows(stream, texts(block.ids).take(block.protein), terms.take(block.term), scores)

    with output(path) as stream:
        stream.write(str(entrant or "").encode())
        yield write
        if entrant:
            stream.write(b"END\n")
    if foreign:
        say(f"CAFA's checker accepts only its own target ids, such as T96060000001, not {foreign}")
