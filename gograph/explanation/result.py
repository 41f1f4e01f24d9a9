"""Why a protein was given a term: its evidence, ranked by what the score owes to each piece."""

from dataclasses import dataclass

from gograph.core.arrays import Floats
from gograph.core.ontology import Ontology

KIND_NAMES = {
    "signatures": "signature",
    "network": "neighbour",
    "hits": "hit",
    "sequences": "residues",
    "embeddings": "embedding",
}


@dataclass(frozen=True)
class Clue:
    """A stretch of one protein's evidence: one signature, edge or hit, or a window of residues."""

    kind: str  # one of core.proteins.EVIDENCE
    start: int  # within the protein's own list of that kind
    stop: int
    name: str
    detail: str = ""
    row: int = -1  # the other protein, for a neighbour or a hit


@dataclass(frozen=True)
class Reason:
    clue: Clue
    effect: float  # how far the score falls without it; negative if it speaks against the term
    has_term: bool | None = None  # in the training labels, if the clue is a training protein

    @property
    def kind(self) -> str:
        return KIND_NAMES[self.clue.kind]

    @property
    def detail(self) -> str:
        label = {True: "has this term", False: "not known to have it", None: ""}[self.has_term]
        return "; ".join(filter(None, (self.clue.detail, label)))


@dataclass(frozen=True, eq=False)
class Explanation:
    protein: str
    ontology: Ontology
    term: int
    scores: Floats  # [ontology terms] the protein's propagated scores in the term's aspect
    threshold: float
    probability: float  # that the term is right; NaN if the model gives none
    route: str
    via: str  # the protein that the route went through, or ""
    has_term: bool | None  # in the training labels, if the protein is a training protein
    reasons: list[Reason]  # by falling effect
    totals: list[Reason]  # for all signatures, all neighbours and all hits at once
    notices: tuple[str, ...] = ()  # what its reader should know first, such as a missing clade

    @property
    def score(self) -> float:
        return float(self.scores[self.term])

    def strongest(self, supporting: int, opposing: int) -> list[Reason]:
        """The first few reasons, and the last few if they speak against the term."""
        rest = self.reasons[supporting:]
        return self.reasons[:supporting] + [r for r in rest[-opposing:] if r.effect <= -0.0005]
