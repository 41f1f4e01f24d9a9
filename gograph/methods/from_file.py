"""Another tool's predictions as a method, so that an ensemble can have them as a component."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gograph.core.arrays import Floats, Ints, strings
from gograph.core.errors import GographError
from gograph.core.ontology import ASPECTS
from gograph.core.progress import say
from gograph.core.proteins import Proteins
from gograph.core.scores import Scores
from gograph.core.task import Task
from gograph.data.coverage import examples
from gograph.data.gather import finder
from gograph.data.store import checksum
from gograph.formats.scores import read_scores
from gograph.methods.base import Method, State
from gograph.metrics.hierarchy import propagate
from gograph.metrics.sparse_scores import SparseScores
from gograph.training.context import FitContext


@dataclass(frozen=True)
class FromFile(Method):
    """Looks a protein up by its id in a file of protein, term and score.

    The scores are propagated, and cut to the training terms. They are saved with the model, which
    then needs the file no more; a protein that was not in it is unscored. An ensemble learns how
    far to trust them from labelled proteins, so their scores must not come from their own labels.
    """

    file: str = ""
    sha256: str = ""  # filled in before training, so that a changed file makes a different run

    def resolve(self, proteins: Proteins) -> "FromFile":
        if not Path(self.file).is_file():
            raise GographError(
                f"there is no file of predictions {self.file!r}; name one in the setting `file`"
            )
        return replace(self, sha256=checksum(Path(self.file)))

    def fit(self, task: Task, proteins: Proteins, context: FitContext) -> State:
        listed, ontology = read_scores(self.file), task.ontology
        terms = ontology.find(listed.term_ids)[listed.term]
        if lost := np.count_nonzero(terms < 0):
            say(f"{self.file}: left out {lost:,} rows with terms that the ontology lacks")
        own = (terms >= 0) & (ontology.aspects[terms] == ASPECTS.index(task.aspect))
        own &= ~ontology.roots[terms] & (listed.score > 0)
        used, owners = np.unique(listed.protein[own], return_inverse=True)
        spelled = _dataset_names(proteins, [listed.protein_ids[code] for code in used])
        names, places = np.unique(strings(spelled), return_inverse=True)

        validation = proteins.ids[task.valid.rows]
        if not (covered := len(set(names).intersection(validation))):
            raise GographError(
                f"{self.file} has no {task.aspect} score for any validation protein, such as "
                f"{examples(validation)}; run the tool on those too, or leave {task.aspect} out of "
                "--aspect"
            )
        share = f"{covered:,} of {len(validation):,}"
        say(f"{self.file} scores {share} {task.aspect} validation proteins")
        vocabulary, columns = np.unique(terms[own], return_inverse=True)
        pairs = places[owners], columns.astype(np.int32), listed.score[own].astype(np.float32)
        scores = SparseScores.of(len(names), vocabulary, *pairs)
        return {"names": np.frombuffer("\n".join(names).encode(), np.uint8)} | vars(scores)

    def predict(self, state: State, task: Task, proteins: Proteins, rows: Ints) -> Scores:
        parts = {name: np.asarray(array) for name, array in state.items()}
        index = {n: i for i, n in enumerate(parts.pop("names").tobytes().decode().split("\n"))}
        # A protein that is not listed takes one more row, which has no pairs.
        parts["offsets"] = np.append(parts["offsets"], parts["offsets"][-1])
        listed = SparseScores(**parts)
        ids = proteins.ids[np.where(proteins.origin[rows] < 0, rows, proteins.origin[rows])]
        places = np.array([index.get(n, len(index)) for n in _dataset_names(proteins, ids)], int)

        def compute(positions: Ints) -> Floats:
            return listed.take(places[positions]).dense()

        routes = strings("listed" if place < len(index) else "" for place in places)
        raised = propagate(Scores(listed.terms, routes, compute), task.ontology)
        kept = np.flatnonzero(np.isin(raised.terms, task.terms))
        if not len(kept):
            raise GographError(f"{self.file} scores no {task.aspect} term of a training protein")
        raised = raised.map(lambda block: np.asarray(block)[:, kept])
        return replace(raised, terms=raised.terms[kept])


def _dataset_names(proteins: Proteins, names: Iterable[str]) -> list[str]:
    """Each name as the dataset spells it, if it is an id or alias there."""
    reference = {name: row for row, name in enumerate(proteins.ids[: proteins.reference])}
    find = finder(proteins.aliases | reference)
    return [name if (row := find(name)) < 0 else proteins.ids[row] for name in names]
