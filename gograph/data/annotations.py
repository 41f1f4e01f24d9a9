"""Which annotation rows become labels."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from gograph.core.arrays import Bools, Ints
from gograph.core.errors import GographError, unknown
from gograph.core.files import PathLike
from gograph.core.ontology import Ontology
from gograph.core.progress import progress
from gograph.data.coverage import CoverageReport
from gograph.data.names import Names
from gograph.formats.gaf import MALFORMED
from gograph.formats.labels import LabelRows, is_curated, label_blocks, label_table
from gograph.formats.rows import flags

EXPERIMENTAL = ("EXP", "IDA", "IPI", "IMP", "IGI", "IEP", "TAS", "IC")
HIGH_THROUGHPUT = ("HTP", "HDA", "HMP", "HGI", "HEP")
EVIDENCE_CODES = (
    *EXPERIMENTAL,
    *HIGH_THROUGHPUT,
    *("IBA", "IBD", "IKR", "IRD", "ISS", "ISO", "ISA"),
    *("ISM", "IGC", "RCA", "NAS", "ND", "IEA"),
)
PROTEIN_BINDING = "GO:0005515"


class Annotations(NamedTuple):
    """The direct annotations that were kept, one entry a row."""

    proteins: Ints  # codes of `Names`, and once those are joined, rows of `Proteins`
    terms: Ints
    dates: Ints  # YYYYMMDD, 0 where there is none
    taxa: Ints  # 0 where there is none

    @classmethod
    def joined(cls, parts: Iterable["Annotations"]) -> "Annotations":
        nothing = cls(*np.zeros((4, 0), np.int32))
        return cls(*map(np.concatenate, zip(nothing, *parts, strict=True)))

    def where(self, keep: Bools) -> "Annotations":
        return Annotations(*(column[keep] for column in self))


def parse_evidence(evidence: str | Iterable[str]) -> list[str]:
    names = evidence.split(",") if isinstance(evidence, str) else evidence
    codes = {name.strip().upper() for name in names}
    if "ALL" in codes:
        return list(EVIDENCE_CODES)
    if unknown_names := sorted(codes.difference(EVIDENCE_CODES)):
        raise unknown("evidence code", unknown_names[0], (*EVIDENCE_CODES, "ALL"))
    return [code for code in EVIDENCE_CODES if code in codes]


class AnnotationReader:
    """Reads GAFs and label tables, and accounts in `report` for every label that is not kept.

    Args:
        evidence: The codes to admit, in every file that has codes. By default, the experimental
            ones from a database's own files (GAF, gene2go, QuickGO), and any other table whole.
        keep_protein_binding: Whether to keep GO:0005515 in a database's own files.
        as_given: Read as CAFA's evaluator does: keep roots and protein binding, and drop an
            obsolete term rather than replace it.
    """

    def __init__(
        self,
        ontology: Ontology,
        names: Names,
        report: CoverageReport,
        evidence: Iterable[str] | None = None,
        keep_protein_binding: bool = False,
        *,
        as_given: bool = False,
    ) -> None:
        self.ontology, self.names, self.report = ontology, names, report
        self.evidence = None if evidence is None else list(evidence)
        self.keep_protein_binding, self.as_given = keep_protein_binding, as_given
        self.databases: dict[int, str] = {}  # the database of each id that is a bare number
        self.has_codes: dict[Path, bool] = {}  # for each file read, whether it has evidence codes
        self._any_curated = False

    def read(self, path: PathLike) -> Annotations:
        table = label_table(path)
        curated = is_curated(table)
        self.has_codes[Path(path)] = table.has("evidence")
        self._any_curated |= curated
        evidence = list(EXPERIMENTAL) if curated and self.evidence is None else self.evidence
        drop_binding = curated and not (self.keep_protein_binding or self.as_given)
        parts = []
        with progress(f"Reading {Path(path).name}") as advance:
            for labels in label_blocks(table, evidence):
                parts.append(self._coded(labels, drop_binding))
                advance(len(labels.terms))
        for reason, count in table.counts.dropped.items():
            if reason == MALFORMED:
                first = f"the first on line {table.counts.first_lines[reason]}"
                self.report.drop(f"{reason} of {path}", count, first)
            else:
                self.report.drop(reason, count)
        return Annotations.joined(parts)

    def _coded(self, labels: LabelRows, drop_binding: bool) -> Annotations:
        """The labels whose terms are kept, with proteins and terms as numbers."""
        ontology = self.ontology
        coded = labels.terms.dictionary_encode()
        distinct, codes = coded.dictionary.to_pylist(), coded.indices.to_numpy()
        terms = np.fromiter((ontology.index.get(name, -1) for name in distinct), np.int32)[codes]
        obsolete = np.fromiter((name in ontology.obsolete for name in distinct), bool)[codes]
        unwanted = {
            "obsolete terms with no replacement": obsolete & (terms < 0),
            "terms that the ontology lacks": terms < 0,
        }
        if self.as_given:
            unwanted["obsolete terms"] = obsolete
        else:
            unwanted["a root"] = ontology.roots[terms]
        if drop_binding:
            unwanted["protein binding"] = terms == ontology.index.get(PROTEIN_BINDING, -1)
        keep: Bools = np.ones(len(terms), bool)
        for reason, marked in unwanted.items():
            if (dropped := keep & marked).any():
                example = labels.terms[int(np.argmax(dropped))].as_py()
                self.report.drop(f"annotations to {reason}", dropped.sum(), example)
                keep &= ~dropped
        ids = labels.proteins.filter(keep)
        proteins, numeric = self.names.add(ids), flags(pc.ascii_is_decimal(ids))
        databases = labels.databases.filter(keep).filter(numeric).to_pylist()
        pairs = zip(proteins[numeric].tolist(), databases, strict=True)
        self.databases.update((code, database) for code, database in pairs if database)
        return Annotations(proteins, terms[keep], labels.dates[keep], labels.taxa[keep])

    def require_some(self, annotations: Annotations) -> None:
        """Stops if nothing was kept, or if a filter was asked for that no file could heed."""
        self.require_filters_apply()
        if not len(annotations.terms):
            dropped = "; ".join(f"{e['count']:,} {what}" for what, e in self.report.dropped.items())
            raise GographError(
                f"no annotation is left to learn from (dropped: {dropped or 'none'}); check that "
                "the ontology fits the annotations, or admit more with --evidence"
            )

    def require_filters_apply(self) -> None:
        uncoded = [path for path, has_codes in self.has_codes.items() if not has_codes]
        if uncoded and self.evidence is not None and set(self.evidence) != set(EVIDENCE_CODES):
            if len(uncoded) == len(self.has_codes):
                raise GographError(
                    f"--evidence does not apply to {uncoded[0]}, which has no evidence codes; "
                    "leave the flag out, or give a GAF"
                )
            self.report.notes += [
                f"{path} has no evidence codes, and is taken whole." for path in uncoded
            ]
        if uncoded and self.keep_protein_binding and not self._any_curated:
            raise GographError(
                f"--keep_protein_binding does not apply to {uncoded[0]}, which is taken as given; "
                "leave the flag out"
            )
