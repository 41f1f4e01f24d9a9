"""Which annotation rows become labels."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gograph.core.arrays import Bools, Ints
from gograph.core.errors import GographError, unknown
from gograph.core.ontology import Ontology
from gograph.core.progress import progress
from gograph.data.coverage import CoverageReport
from gograph.data.names import Names, mapped
from gograph.formats.gaf import Gaf, GafRows, is_gaf
from gograph.formats.labels import label_blocks
from gograph.formats.text import Table, matches

EXPERIMENTAL = ("EXP", "IDA", "IPI", "IMP", "IGI", "IEP", "TAS", "IC")
EVIDENCE_CODES = (
    *EXPERIMENTAL,
    *("HTP", "HDA", "HMP", "HGI", "HEP", "IBA", "IBD", "IKR", "IRD", "ISS", "ISO", "ISA"),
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
    """Reads GAFs and label tables, and accounts for every row that is not kept."""

    def __init__(
        self,
        ontology: Ontology,
        names: Names,
        report: CoverageReport,
        evidence: Iterable[str] = EXPERIMENTAL,
        keep_protein_binding: bool = False,
    ) -> None:
        self.ontology, self.names, self.report = ontology, names, report
        self.evidence = list(evidence)
        self.ignored = ontology.find([] if keep_protein_binding else [PROTEIN_BINDING])
        self.databases: dict[int, str] = {}  # the database of each GAF id that is a bare number

    def read(self, path: Path) -> Annotations:
        table = Table(path)
        parts = []
        with progress(f"Reading {path.name}") as advance:
            for part in self._gaf(table) if is_gaf(table) else self._table(table):
                parts.append(part)
                advance(len(part.terms))
        return Annotations.joined(parts)

    def _gaf(self, table: Table) -> Iterator[Annotations]:
        gaf = Gaf(table)
        for rows in gaf:
            rows = self._kept(rows, rows.has_evidence(self.evidence), "with other evidence codes")
            rows = self._kept(rows, ~rows.negated(), "with a NOT qualifier")
            terms = self._terms(rows.terms())
            rows, terms = rows.where(terms >= 0), terms[terms >= 0]
            keep = ~np.isin(terms, self.ignored)
            rows, terms = self._kept(rows, keep, "to protein binding"), terms[keep]
            proteins = self.names.add(rows.proteins())
            numeric = matches(rows.proteins(), r"^\d+$")
            databases = rows.databases().filter(numeric).to_pylist()
            self.databases.update(zip(proteins[numeric].tolist(), databases, strict=True))
            yield Annotations(proteins, terms, rows.dates(), rows.taxa())
        where = f"the first on line {gaf.first_malformed}"
        self.report.drop(f"malformed rows of {table.path}", gaf.malformed, where)

    def _kept(self, rows: GafRows, keep: Bools, others: str) -> GafRows:
        self.report.drop(f"annotations {others}", (~keep).sum())
        return rows.where(keep)

    def _table(self, table: Table) -> Iterator[Annotations]:
        for proteins, cells, negated in label_blocks(table):
            self.report.drop("annotations with a NOT qualifier", negated)
            keep = (terms := self._terms(cells)) >= 0
            none = np.zeros(keep.sum(), np.int32)
            yield Annotations(self.names.add(proteins.filter(keep)), terms[keep], none, none)

    def _terms(self, cells: pa.Array) -> Ints:
        """Live terms other than the roots, and a negative number for anything else."""
        index, obsolete = self.ontology.index, self.ontology.obsolete
        terms = mapped(cells, lambda name: index.get(name, -1 if name in obsolete else -2))
        terms[(terms >= 0) & self.ontology.roots[terms.clip(min=0)]] = -3
        reasons = "obsolete terms with no replacement", "terms that the ontology lacks", "a root"
        for code, reason in enumerate(reasons, 1):
            if (dropped := terms == -code).any():
                example = cells[int(np.argmax(dropped))].as_py()
                self.report.drop(f"annotations to {reason}", dropped.sum(), example)
        return terms

    def require_some(self, annotations: Annotations) -> None:
        if not len(annotations.terms):
            dropped = "; ".join(f"{e['count']:,} {what}" for what, e in self.report.dropped.items())
            raise GographError(
                f"no annotation is left to learn from (dropped: {dropped or 'none'}); check that "
                "the ontology fits the annotations, or admit more with --evidence"
            )
