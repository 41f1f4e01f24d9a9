"""The flags that `evaluate` and `compare` share, which say what predictors are measured on."""

from collections.abc import Iterable
from dataclasses import dataclass

from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.core.ontology import Ontology
from gograph.data.dataset import Dataset
from gograph.evaluation.predictors import path_of
from gograph.formats.text import Paths, expand

RESAMPLES = 1000
MOST_RESAMPLES = 10_000


@dataclass(frozen=True)
class Request:
    """Each is as `gograph.evaluate` describes it, and None unless it was given."""

    truth: Paths = None
    ontology: PathLike | Ontology | None = None
    known: Paths = None
    terms: PathLike | None = None
    ia: PathLike | None = None
    evidence: str | Iterable[str] | None = None
    aspect: str | Iterable[str] | None = None
    subset: str | int | None = None
    data: PathLike | Dataset | None = None
    split: str | None = None
    hits: PathLike | None = None
    min_proteins: int | None = None
    breakdown: bool | None = None

    @property
    def inputs(self) -> list[PathLike | None]:
        """The files and folders that it names."""
        single = map(path_of, (self.ontology, self.terms, self.ia, self.data))
        return [*single, *expand(self.truth), *expand(self.known), *expand(self.hits)]


def checked_resamples(count: int) -> int:
    if count and not 100 <= count <= MOST_RESAMPLES:
        raise GographError(f"--bootstrap must be 0, or from 100 to {MOST_RESAMPLES}, not {count}")
    return count
