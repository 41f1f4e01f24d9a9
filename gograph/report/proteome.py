"""The page that sums up a set of predictions: coverage, routes, GO slim and a searchable table."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gograph.core.arrays import Bools, Ints
from gograph.core.files import PathLike
from gograph.core.ontology import ASPECTS, Ontology
from gograph.core.predictions import UNSCORED, Predictions, Routes
from gograph.report.page import write_page

ASPECT_NAMES = {"mf": "Molecular function", "bp": "Biological process", "cc": "Cellular component"}
SLIM_TERMS = 12  # shown for each aspect


@dataclass(frozen=True)
class AspectSummary:
    key: str
    name: str
    cut: float
    probability: float | None  # the mean over the most specific pairs
    scored: int
    annotated: int  # proteins with a term
    specific: int  # pairs
    routes: Counter[str]
    slim: list[tuple[str, str, int]]  # id, name, proteins


@dataclass(frozen=True)
class Provenance:
    """What a reader needs in order to judge the predictions. Any text may be empty."""

    source: str  # the files that were annotated
    organism: str
    method: str
    species: str  # those that the model was trained on
    release: str  # the model's GO
    labels: str  # their origin and age
    warnings: list[str]
    notices: list[str]


class ProteomeReport:
    """Gathers blocks of predictions. It keeps only their most specific pairs, so it stays small.

    Args:
        ontology: The terms of the blocks.
        cuts: By aspect, the least score shown.
        most_specific: Chooses the pairs of the table.
        subject: "protein" or "gene".
    """

    def __init__(
        self,
        ontology: Ontology,
        cuts: Mapping[str, float],
        most_specific: Callable[[Predictions], Predictions],
        subject: str,
    ) -> None:
        self.ontology, self.cuts, self.subject = ontology, cuts, subject
        self.most_specific = most_specific
        self.proteins_with = np.zeros(len(ontology), np.int64)
        self.blocks: list[Predictions] = []
        self.routes: list[Routes] = []

    def add(self, block: Predictions, routes: Routes) -> None:
        least = np.array([self.cuts.get(aspect, 0) for aspect in ASPECTS], np.float32)
        block = block.take(block.score >= least[block.aspect])
        self.proteins_with += np.bincount(block.term, minlength=len(self.ontology))
        self.blocks.append(self.most_specific(block).by_aspect())
        self.routes.append(routes)

    def write(self, path: PathLike, about: Provenance, slim_name: str, slim: Bools) -> None:
        """`slim` marks the terms of the GO subset `slim_name`, if the ontology has it."""
        counts = np.concatenate([block.counts for block in self.blocks])
        pairs = Predictions.joined(self.blocks)
        broad = slim if slim.any() else self.ontology.depth == 1
        write_page(
            path,
            "proteome.html",
            about=about,
            subject=self.subject,
            calibrated=not np.isnan(pairs.probability).all(),
            release=self.ontology.release,
            proteins=len(counts),
            scored=sum(int(block.scored.sum()) for block in self.routes),
            annotated=int(counts.any(axis=1).sum()),
            noted=sum(int(((block.notes != "") & block.scored).sum()) for block in self.routes),
            slim=slim_name.removeprefix("goslim_") if slim.any() else "",
            aspects=[self._summary(key, counts, pairs, broad) for key in self.cuts],
            unscored=UNSCORED,
            data=self._table(counts, pairs),
        )

    def _summary(
        self, aspect: str, counts: Ints, pairs: Predictions, broad: Bools
    ) -> AspectSummary:
        counts = counts[:, ASPECTS.index(aspect)]
        stated = pairs.probability[pairs.aspect == ASPECTS.index(aspect)]
        stated = stated[~np.isnan(stated)]
        ontology, cut = self.ontology, self.cuts[aspect]
        routes = Counter(route for block in self.routes for route in block.routes[aspect])
        terms = ontology.terms_of(aspect)
        terms = terms[broad[terms] & (self.proteins_with[terms] > 0)]
        terms = terms[np.argsort(-self.proteins_with[terms], kind="stable")][:SLIM_TERMS]
        return AspectSummary(
            key=aspect,
            name=ASPECT_NAMES[aspect],
            cut=cut,
            probability=float(stated.mean()) if len(stated) else None,
            scored=len(counts) - routes[UNSCORED],
            annotated=int((counts > 0).sum()),
            specific=int(counts.sum()),
            routes=routes,
            slim=[(ontology.ids[t], ontology.names[t], int(self.proteins_with[t])) for t in terms],
        )

    def _table(self, counts: Ints, pairs: Predictions) -> dict[str, Any]:
        """Columns for the page's script, which draws only the rows in view.

        Terms come with their parents, ancestors first, so that a search for a broad term can
        find the proteins below it.
        """
        ontology = self.ontology
        terms = np.flatnonzero(self.proteins_with)
        terms = terms[np.argsort(ontology.depth[terms], kind="stable")]
        number = np.zeros(len(ontology), np.int32)
        number[terms] = np.arange(len(terms))
        routes = [np.concatenate([b.routes[key] for b in self.routes]) for key in self.cuts]
        names = sorted(set().union(*routes))
        codes = {name: code for code, name in enumerate(names)}
        stated = np.nan_to_num(pairs.probability.astype(float).round(3), nan=-1)
        return {
            "aspects": [key.upper() for key in self.cuts],
            "termIds": ontology.ids[terms].tolist(),
            "termNames": ontology.names[terms].tolist(),
            "termAspects": [list(self.cuts).index(ASPECTS[a]) for a in ontology.aspects[terms]],
            "termParents": ontology.parents[terms][:, terms].tolil().rows.tolist(),
            "routeNames": names,
            "routes": [[codes[name] for name in column] for column in routes],
            "proteins": [name for block in self.routes for name in block.ids],
            "notes": [note for block in self.routes for note in block.notes],
            "counts": counts.sum(axis=1).tolist(),
            "terms": number[pairs.term].tolist(),
            "scores": pairs.score.astype(float).round(4).tolist(),
            "probabilities": stated.tolist() if (stated >= 0).any() else [],
        }
