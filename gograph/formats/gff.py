"""Genome annotations: which gene each protein belongs to, and GFF3 with `Ontology_term` added."""

import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote

import pyarrow as pa

from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.core.predictions import Predictions
from gograph.formats.gene_sets import terms_by_protein
from gograph.formats.ids import protein_id
from gograph.formats.lines import output
from gograph.formats.text import blocks

# Parts of transcripts, which are most of a file and name no protein.
_SKIPPED = re.compile(r"exon|intron|.*utr|st(art|op)_codon|.*match(_part)?", re.IGNORECASE)
_USED = {
    "ID",
    "Parent",
    "Derives_from",
    "Name",
    "gene_id",
    "transcript_id",
    "protein_id",
    "locus_tag",
}
_GTF_ATTRIBUTE = re.compile(r'(\w+) +"?([^";]*)"?\s*(?:;|$)')
_PREFIX = re.compile(r"^(gene|transcript|rna|mrna|cds)[-:]", re.IGNORECASE)  # NCBI's and Ensembl's
_NCBI_CDS = re.compile(r"lcl\|.*?_(?:cds|prot)_(.+)_\d+")
_ONTOLOGY_TERM = re.compile(rb"(?<=[\t;])Ontology_term=([^;\r\n]*)")


class Feature(NamedTuple):
    line: int
    kind: str
    attributes: dict[str, str]


@dataclass
class GeneModels:
    """What a GFF3 or GTF file says about genes."""

    path: PathLike
    is_gtf: bool = False
    lines: dict[int, str] = field(default_factory=dict)  # the gene that a line of GFF3 defines
    # Each name's genes: by the ids of proteins and transcripts, and by names that may be shared.
    by_id: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    by_name: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def genes_of(self, protein: str) -> list[str]:
        """By its id, or by that without what FASTA files add: a version, `.p`, NCBI's wrapping."""
        wrapped = _NCBI_CDS.fullmatch(protein)
        bare = wrapped[1] if wrapped else protein.rpartition("|")[2]
        for name in (protein, bare, re.sub(r"\.(p|\d+)$", "", bare)):
            if genes := self.by_id.get(name) or self.by_name.get(name):
                return list(dict.fromkeys(genes))
        return []

    def add(self, attributes: dict[str, str], gene: str) -> None:
        own = attributes.get("ID", "")
        ids = {own, _PREFIX.sub("", own), attributes.get("transcript_id")}
        ids.add(protein_id(attributes.get("protein_id", "")).rpartition("|")[2])
        for name in filter(None, ids):
            self.by_id[name].append(gene)
        for name in filter(None, {attributes.get("Name"), attributes.get("locus_tag"), gene}):
            self.by_name[name].append(gene)


def read_gene_models(path: PathLike) -> GeneModels:
    """Reads the layouts of NCBI, Ensembl, Phytozome, BRAKER, Prokka and Bakta, and GTF."""
    models, features = GeneModels(path), []
    for number, kind, text in _feature_lines(path):
        if re.match(r"[^\s=;]+=|\.?$", text):
            pairs = (part.strip().partition("=") for part in text.split(";"))
            features.append(Feature(number, kind, {k: v for k, _, v in pairs if k in _USED}))
        elif "gene_id" in (attributes := dict(_GTF_ATTRIBUTE.findall(text))):
            models.is_gtf = True
            models.add(attributes, attributes["gene_id"])
    by_id = {each.attributes["ID"]: each for each in features if "ID" in each.attributes}
    for feature in features:
        attributes = {key: unquote(value) for key, value in feature.attributes.items()}
        for top in _genes_above(feature, by_id):
            if gene := _gene_name(top.attributes):
                models.add(attributes, gene)
                if top is feature:
                    models.lines[feature.line] = gene
    if not models.by_id:
        raise GographError(f"{path} has no genes, transcripts or CDS with ids; give a GFF3 or GTF")
    return models


def _feature_lines(path: PathLike) -> Iterator[tuple[int, str, str]]:
    """The number, type and attributes of each feature, up to any sequences."""
    lines = (line for block in blocks(path) for line in block[:-1].split("\n"))
    for number, line in enumerate(lines, 1):
        if line.startswith(("##FASTA", ">")):
            return
        if line.strip() and not line.startswith("#"):
            cells = line.rstrip().split("\t")
            if len(cells) < 8:
                raise GographError(
                    f"{path}, line {number}: expected the nine tab-separated columns of GFF3 or "
                    "GTF; for a protein, gene table, give --genes"
                )
            if len(cells) > 8 and not _SKIPPED.fullmatch(cells[2]):
                yield number, cells[2], cells[8].strip()


def _genes_above(feature: Feature, by_id: dict[str, Feature], depth: int = 0) -> list[Feature]:
    """A feature's genes. Without a gene above it, as in Prokka's files, it is its own."""
    parents = feature.attributes.get("Parent") or feature.attributes.get("Derives_from")
    if feature.kind.endswith("gene") or not parents or depth > 8:  # so deep is a loop of parents
        return [feature]
    above = [by_id.get(name, Feature(0, "gene", {"ID": name})) for name in parents.split(",")]
    above = [parent for parent in above if parent.kind != "operon"]
    return [top for up in above for top in _genes_above(up, by_id, depth + 1)] or [feature]


def _gene_name(attributes: dict[str, str]) -> str:
    """The id that expression tables use for it."""
    own, name = _PREFIX.sub("", attributes.get("ID", "")), attributes.get("Name", "")
    if name and "locus_tag" not in attributes and own.startswith(f"{name}."):
        own = name  # Phytozome adds the assembly's version to an ID
    found = attributes.get("gene_id") or attributes.get("locus_tag") or own
    return " ".join(unquote(found or attributes.get("protein_id", "")).split())


@contextmanager
def gff3_writer(path: PathLike, models: GeneModels) -> Iterator[Callable[[Predictions], None]]:
    """Copies the annotation byte for byte, but for `Ontology_term` on the line of each gene."""
    terms: dict[str, list[str]] = {}
    yield lambda block: terms.update(terms_by_protein(block))
    # Latin-1 maps each byte to one letter and back, and `newline` keeps the line ends as they are.
    source = io.TextIOWrapper(pa.input_stream(models.path), "latin-1", newline="")
    with source, output(path) as stream:
        lines = enumerate((line.encode("latin-1") for line in source), 1)
        while part := list(islice(lines, 1 << 14)):
            copied = (_with_terms(line, terms.get(models.lines.get(at, ""))) for at, line in part)
            stream.write(b"".join(copied))


def _with_terms(line: bytes, terms: list[str] | None) -> bytes:
    if not terms:
        return line
    added = [term.encode() for term in terms]
    if earlier := _ONTOLOGY_TERM.search(line):
        merged = dict.fromkeys(filter(None, [*earlier[1].split(b","), *added]))
        return line[: earlier.start(1)] + b",".join(merged) + line[earlier.end(1) :]
    end = len(line.rstrip(b"; \t\r\n"))
    return line[:end] + b";Ontology_term=" + b",".join(added) + line[end:]
