"""The files that say what is true, what was known, which terms count and what they weigh."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse

from gograph.core.arrays import Bools, Floats, Ints, Strings, strings
from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.core.ontology import Ontology
from gograph.core.progress import say
from gograph.data.annotations import AnnotationReader, Annotations, parse_evidence
from gograph.data.coverage import CoverageReport, examples
from gograph.data.gather import Finder
from gograph.data.names import Names
from gograph.evaluation.request import Request
from gograph.evaluation.targets import Rules
from gograph.formats.accretion import read_accretion
from gograph.formats.labels import is_curated, label_table
from gograph.formats.terms import read_terms
from gograph.formats.text import Paths, expand
from gograph.metrics.protocols import Protocol


@dataclass(frozen=True, eq=False)
class LabelFiles:
    """Direct annotations, as files give them: roots and protein binding stay, as in cafaeval."""

    name: str
    ids: Strings  # [proteins] ascending
    direct: sparse.csr_array  # [proteins, ontology terms] bool
    curated: bool  # whether they are a database's own files, such as GAFs
    has_evidence: bool  # whether any of the files has evidence codes

    @classmethod
    def read(
        cls, patterns: Paths, ontology: Ontology, evidence: str | Iterable[str] | None
    ) -> "LabelFiles":
        paths, names, report = expand(patterns), Names(), CoverageReport("true")
        name, codes = ", ".join(map(str, paths)), parse_evidence(evidence) if evidence else None
        reader = AnnotationReader(ontology, names, report, codes, as_given=True)
        labels = Annotations.joined(map(reader.read, paths))
        # The tables report the rows that they drop; only the ontology can tell about terms.
        lost = [
            entry for what, entry in report.dropped.items() if what.startswith("annotations to")
        ]
        if not len(labels.terms):
            raise GographError(
                f"no term of {name} is in the ontology; give the files of one release"
                if lost
                else f"no row of {name} is a label; admit more with --evidence"
            )
        if lost:
            _say_lost(name, sum(entry["count"] for entry in lost), lost[0]["example"])
        ids, rows = np.unique(strings(names.codes), return_inverse=True)
        entries = np.ones(len(labels.terms), bool), (rows[labels.proteins], labels.terms)
        direct = sparse.csr_array(entries, (len(ids), len(ontology)))
        curated = all(is_curated(label_table(path)) for path in paths)
        return cls(name, ids, direct, curated, any(reader.has_codes.values()))

    def of(self, ids: Strings, find: Finder) -> sparse.csr_array:
        """[ids, ontology terms] the annotations of other proteins, whose rows `find` gives."""
        rows = np.fromiter(map(find, self.ids), np.int32)
        if not len(shared := np.flatnonzero(rows >= 0)):
            say(
                f"{self.name} shares no protein with the truth, so nothing counts as known: it "
                f"has {examples(self.ids)}, and the truth has {examples(ids)}"
            )
        entries = np.ones(len(shared), bool), (rows[shared], shared)
        return sparse.csr_array(entries, (len(ids), len(self.ids))) @ self.direct


def require_evidence_applies(request: Request, *files: LabelFiles | None) -> None:
    if request.evidence is not None and not any(each and each.has_evidence for each in files):
        raise GographError("--evidence is for a GAF given as --truth or --known; leave it out")


def read_rules(request: Request, protocol: Protocol, ontology: Ontology) -> Rules:
    interest = _interest(request.terms, ontology) if request.terms else np.ones(len(ontology), bool)
    accretion = _accretion(request.ia, ontology) if request.ia else None
    return Rules(ontology, protocol, interest, accretion)


def find_terms(source: object, ids: list[str], codes: Ints, ontology: Ontology) -> Ints:
    """The term of each row, or -1. As in cafaeval, an obsolete term is not replaced."""
    terms = np.where([name in ontology.obsolete for name in ids], -1, ontology.find(ids))
    if not (terms >= 0).any():
        raise GographError(f"no term of {source} is in the ontology; give the files of one release")
    found = terms[codes]
    if lost := int(np.count_nonzero(found < 0)):
        _say_lost(source, lost, ids[np.argmin(terms)])
    return found


def _say_lost(source: object, count: int, example: str) -> None:
    say(f"{source}: left out {count:,} rows with unknown or obsolete terms, such as {example}")


def _interest(path: PathLike, ontology: Ontology) -> Bools:
    ids = read_terms(Path(path))
    return np.isin(np.arange(len(ontology)), find_terms(path, ids, np.arange(len(ids)), ontology))


def _accretion(path: PathLike, ontology: Ontology) -> Floats:
    weights = read_accretion(path, ontology)
    if lacking := np.isnan(weights).sum():
        say(
            f"{path}: {lacking:,} of the ontology's {len(ontology):,} terms are absent, and weigh 0"
        )
    return np.nan_to_num(weights)
