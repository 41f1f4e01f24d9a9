"""Scoring a file of predictions against a file of true terms."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from gograph.core.arrays import Bools, Floats, Ints
from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.core.ontology import ASPECTS, Ontology
from gograph.core.progress import say
from gograph.formats.accretion import read_accretion
from gograph.formats.ids import protein_id
from gograph.formats.labels import is_gaf, label_blocks, label_table
from gograph.formats.scores import ScoreRows
from gograph.metrics.assessment import Truth
from gograph.metrics.hierarchy import with_ancestors
from gograph.metrics.protocols import Protocol
from gograph.metrics.sparse_scores import SparseScores
from gograph.metrics.thresholds import narrowed


class Part(NamedTuple):
    members: Bools  # [proteins of the truth file]
    truth: Truth


@dataclass(frozen=True, eq=False)
class TruthFile:
    ontology: Ontology
    index: dict[str, int]  # each protein's row
    labels: sparse.csr_array  # [proteins, ontology terms] bool, propagated, with the roots

    @classmethod
    def read(cls, path: PathLike, ontology: Ontology) -> "TruthFile":
        table = label_table(path)
        if is_gaf(table):
            raise GographError(
                f"{path} is a GAF, which does not say which evidence and dates count as truth; "
                "give a protein, term table"
            )
        columns = list(zip(*label_blocks(table), strict=True))[:2]
        proteins, terms = (pa.concat_arrays(column).dictionary_encode() for column in columns)
        names = [protein_id(name) for name in proteins.dictionary.to_pylist()]
        index = {name: row for row, name in enumerate(sorted(set(names)))}
        rows = np.array([index[name] for name in names], np.int32)[proteins.indices]
        found = _find_terms(path, terms.dictionary.to_pylist(), terms.indices.to_numpy(), ontology)
        known = found >= 0
        direct = sparse.csr_array(
            (known[known], (rows[known], found[known])), (len(index), len(ontology))
        )
        return cls(ontology, index, ontology.propagate(direct, roots=True))

    def aspect(
        self, aspect: str, terms: Ints, protocol: Protocol, accretion: Floats | None
    ) -> Part:
        """The proteins that are measured in an aspect, of whose terms only `terms` count."""
        admitting = self.ontology.terms_of(aspect) if protocol.root_only else terms
        members = np.diff(self.labels[:, admitting].indptr) > 0
        labels = self.labels[np.flatnonzero(members)]
        return Part(members, Truth.on(self.ontology, labels, terms, accretion))


def listed_scores(
    path: PathLike, rows: ScoreRows, truth: TruthFile, parts: dict[str, Part], protocol: Protocol
) -> dict[str, SparseScores]:
    """Each aspect's predictions for its own proteins."""
    ontology = truth.ontology
    found = np.array([truth.index.get(name, -1) for name in rows.protein_ids], np.int32)
    if not (matched := len(np.unique(found[found >= 0]))):
        raise GographError(
            f"{path} shares no protein with the truth: it has {', '.join(rows.protein_ids[:3])}, "
            f"and the truth has {', '.join(list(truth.index)[:3])}; use one kind of id in both"
        )
    say(f"{path}: {len(rows.score):,} rows, for {matched:,} of {len(truth.index):,} true proteins")
    protein, term = found[rows.protein], _find_terms(path, rows.term_ids, rows.term, ontology)
    coded = pa.array(rows.score).dictionary_encode()
    score = narrowed(coded.dictionary.to_numpy(), protocol.thresholds)[coded.indices]
    aspect_of = np.append(ontology.aspects, -1).astype(np.int8)[term]

    listed = {}
    for aspect, part in parts.items():
        members = np.append(part.members, False)  # the last stands for unknown proteins
        chosen = np.flatnonzero((aspect_of == ASPECTS.index(aspect)) & members[protein])
        given = term[chosen]
        terms: Ints = np.flatnonzero(np.bincount(given))
        if protocol.propagation != "none":  # so that a block is made once, at its final height
            terms = with_ancestors(terms, ontology, roots=protocol.roots)
        column = np.zeros(len(ontology), np.int32)
        column[terms] = np.arange(len(terms))
        row = (np.cumsum(members, dtype=np.int32) - 1)[protein[chosen]]
        scores = SparseScores.of(members.sum(), terms, row, column[given], score[chosen])
        listed[aspect] = scores.capped(protocol.max_terms) if protocol.max_terms else scores
    return listed


def given_accretion(path: PathLike, ontology: Ontology) -> Floats:
    weights = read_accretion(path, ontology)
    if lacking := np.isnan(weights).sum():
        say(
            f"{path}: {lacking:,} of the ontology's {len(ontology):,} terms are absent, and weigh 0"
        )
    return np.nan_to_num(weights)


def _find_terms(path: PathLike, ids: list[str], codes: Ints, ontology: Ontology) -> Ints:
    """The term of each row, or -1. As in cafaeval, an obsolete term is not replaced."""
    terms = np.where([name in ontology.obsolete for name in ids], -1, ontology.find(ids))
    if not (terms >= 0).any():
        raise GographError(f"no term of {path} is in the ontology; give the files of one release")
    found = terms[codes]
    if lost := np.count_nonzero(found < 0):
        example = ids[np.argmin(terms)]
        say(f"{path}: left out {lost:,} rows with unknown or obsolete terms, such as {example}")
    return found
