"""A run's scores for its dataset's test fold, as a file for another tool to stack."""

import numpy as np

from gograph import metrics
from gograph.core.files import PathLike
from gograph.core.predictions import Predictions
from gograph.core.progress import progress
from gograph.data.dataset import Dataset
from gograph.formats.lines import output, significant, spelled, texts, write_rows
from gograph.runs.bundle import Bundle
from gograph.runs.evidence import complete_evidence

LEAST_SCORE = 0.001


def write_out_of_fold(bundle: Bundle, dataset: Dataset, path: PathLike) -> None:
    """Protein, term and propagated score. It has no header, so the folds' files concatenate."""
    rows = {aspect: dataset.test[aspect].rows for aspect in bundle.models if aspect in dataset.test}
    everyone, ontology = np.concatenate(list(rows.values())), bundle.ontology
    proteins = complete_evidence(bundle.method, bundle.proteins, np.unique(everyone))
    terms = texts(ontology.ids)
    with output(path) as stream, progress("scoring the test fold", len(everyone)) as advance:
        for aspect, held_out in rows.items():
            scores = metrics.propagate(bundle.scores(aspect, proteins, held_out), ontology)
            for positions, block in scores.chunks():
                ids, taxa = proteins.ids[held_out[positions]], proteins.taxa[held_out[positions]]
                kept = scores.terms, np.asarray(block)[: len(ids)], LEAST_SCORE
                pairs = Predictions.of(ontology, ids, taxa, [kept])
                names = texts(ids).take(pairs.protein)
                write_rows(stream, names, terms.take(pairs.term), spelled(pairs.score, significant))
                advance(len(ids))
