"""From each part's annotations to a dataset's tasks and held-out labels."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from gograph.core.errors import GographError
from gograph.core.ontology import ASPECTS, Ontology
from gograph.core.task import Labels, Task, aspect_task
from gograph.data.annotations import Annotations
from gograph.data.splits import Division, Split


class DatasetLabels(NamedTuple):
    """The fields of a `Dataset` that hold labels, each by aspect."""

    tasks: dict[str, Task]
    test: dict[str, Labels]
    gained: dict[str, Labels]
    earlier: dict[str, Labels]

    def knowledge_counts(self) -> dict[str, dict[str, int]]:
        """Each aspect's limited- and partial-knowledge proteins, if there are any."""
        partial = {aspect: len(self.earlier.get(aspect, ())) for aspect in self.gained}
        limited = {aspect: len(each) - partial[aspect] for aspect, each in self.gained.items()}
        return {"limited": limited, "partial": partial} if self.gained else {}


def dataset_labels(
    division: Division, ontology: Ontology, wanted: list[str] | None, split: Split | None
) -> DatasetLabels:
    """The labels of the `wanted` aspects, or else of all that have annotations.

    Raises if one of them lacks a part that it needs. `split` is None for parts that came divided.
    """
    everything = Annotations.joined(division)
    present = [name for name in ASPECTS if len(_of_aspect(everything, ontology, name).terms)]
    if absent := [name for name in wanted or () if name not in present]:
        raise GographError(
            f"no annotation is in {' or '.join(absent)}; choose --aspect from {','.join(present)}"
        )
    training = {name: _labels(division.train, ontology, name) for name in present}
    training = {name: labels for name, labels in training.items() if labels}

    result = DatasetLabels({}, {}, {}, {})
    for aspect in wanted or present:
        valid = _labels(division.valid, ontology, aspect)
        held_out = _held_out(division, ontology, aspect)
        parts = {"training": training.get(aspect), "validation": valid}
        if split and split.needs_test:
            parts["test"] = held_out[0]
        if empty := [name for name, labels in parts.items() if not labels]:
            remedy = split.remedy(_of_aspect(everything, ontology, aspect)) if split else "add them"
            raise GographError(
                f"the split leaves {aspect} with no {empty[0]} proteins: {remedy}, or leave "
                f"{aspect} out of --aspect"
            )
        result.tasks[aspect] = aspect_task(aspect, ontology, training, valid)
        for by_aspect, labels in zip(result[1:], held_out, strict=True):
            if labels:
                by_aspect[aspect] = labels
    return result


def _held_out(division: Division, ontology: Ontology, aspect: str) -> tuple[Labels, Labels, Labels]:
    """The labels of proteins that had none; the others' new terms; and what those had before."""
    later = _labels(division.test, ontology, aspect)
    before = _labels(division.earlier, ontology, aspect)
    annotated = np.isin(later.rows, division.earlier.proteins)
    new = Labels(later.rows, (later.matrix > before.at(later.rows)).sorted_indices())
    gained = new.where(annotated & (np.diff(new.matrix.indptr) > 0))
    return later.where(~annotated), gained, before.where(np.isin(before.rows, gained.rows))


def _of_aspect(annotations: Annotations, ontology: Ontology, aspect: str) -> Annotations:
    return annotations.where(ontology.aspects[annotations.terms] == ASPECTS.index(aspect))


def _labels(annotations: Annotations, ontology: Ontology, aspect: str) -> Labels:
    own = _of_aspect(annotations, ontology, aspect)
    rows, positions = np.unique(own.proteins, return_inverse=True)
    entries = np.ones(len(positions), bool), (positions.astype(np.int32), own.terms)
    return Labels(rows, ontology.propagate(sparse.csr_array(entries, (len(rows), len(ontology)))))
