"""Annotate proteins with a trained model, and write the results a block at a time."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from gograph.annotation.hosts import annotate
from gograph.annotation.model import LoadedModel, ModelSource, load
from gograph.annotation.outputs import FORMATS, Destination
from gograph.annotation.pipeline import AnnotatedBlock, Annotation
from gograph.annotation.selection import Selection, check_selection
from gograph.annotation.targets import EvidenceFiles, Query
from gograph.annotation.terms import slim_for, vague_terms
from gograph.core.errors import GographError, unknown
from gograph.core.files import PathLike, check_outputs, replacing
from gograph.core.ontology import Ontology
from gograph.core.predictions import UNSCORED, Predictions
from gograph.core.progress import say
from gograph.formats import submission
from gograph.formats.gaf_output import UNIDENTIFIED
from gograph.formats.ids import read_ids
from gograph.formats.prediction_table import routes_writer
from gograph.formats.text import Paths, expand
from gograph.methods.registry import Plugins
from gograph.report.proteome import ProteomeReport, Provenance
from gograph.taxonomy import lineage, taxon_name
from gograph.training import distributed


@dataclass
class Annotated:
    """What `predict` wrote."""

    out: Path
    routes_file: Path
    cuts: dict[str, float]  # by aspect, the least score written
    format: str = "table"
    proteins: int = 0
    genes: int = 0  # if results are by gene
    pairs: int = 0
    unscored: list[str] = field(default_factory=list)  # in every aspect
    noted: int = 0  # scored proteins with a note, such as a truncation
    without_taxon: int = 0  # scored proteins that were given none
    routes: Counter[tuple[str, str]] = field(default_factory=Counter)  # by aspect and route
    report: Path | None = None
    warnings: list[str] = field(default_factory=list)  # clades that are missing from training
    notices: list[str] = field(default_factory=list)  # also said on stderr

    def add(self, written: Predictions, block: AnnotatedBlock, subject: str) -> None:
        routes = block.routes
        self.proteins += len(routes.ids)
        self.genes += len(written.ids) if subject == "gene" else 0
        self.pairs += len(written)
        self.without_taxon += int((routes.scored & (block.proteins.taxa == 0)).sum())
        self.unscored += routes.ids[~routes.scored].tolist()
        self.noted += int((routes.scored & (routes.notes != "")).sum())
        for aspect, names in routes.routes.items():
            self.routes.update((aspect, name) for name in names)

    def __str__(self) -> str:
        scored = self.proteins - len(self.unscored)
        genes = f", of {self.genes:,} genes" if self.genes else ""
        lines = [
            *self.warnings,
            f"Scored {scored:,} of {self.proteins:,} proteins{genes}; {self.pairs:,} "
            f"{'rows' if self.format in ('table', 'gaf', 'cafa') else 'terms'} in {self.out}",
        ]
        for aspect, cut in self.cuts.items():
            taken = (f"{n:,} {name}" for (a, name), n in self.routes.most_common() if a == aspect)
            lines.append(f"  {aspect.upper()}, scores from {cut:g}: {', '.join(taken)}")
        if self.unscored:
            more = ", …" if len(self.unscored) > 3 else ""
            lines.append(f"{len(self.unscored):,} {UNSCORED}: {', '.join(self.unscored[:3])}{more}")
        if self.noted:
            lines.append(f"{self.noted:,} truncated or otherwise noted")
        lines.append(f"Each protein's route and notes are in {self.routes_file}")
        if self.report:
            lines.append(f"The report is {self.report}")
        return "\n".join(lines)


def predict(
    run: ModelSource = None,
    out: PathLike | None = None,
    proteins: PathLike | Iterable[str] | None = None,
    fasta: Paths | Mapping[str, str] = None,
    features: Paths = None,
    network: Paths = None,
    aliases: Paths = None,
    hits: PathLike | None = None,
    embeddings: PathLike | None = None,
    taxon: int | str = 0,
    aspect: str | Iterable[str] | None = None,
    format: str = "table",
    min_score: float | None = None,
    specific: bool = False,
    max_terms: int | None = None,
    report: PathLike | None = None,
    author: str | None = None,
    model_number: int = 1,
    keywords: str = "machine learning",
    taxa: Paths = None,
    gff: PathLike | None = None,
    genes: PathLike | None = None,
    ontology: PathLike | Ontology | None = None,
    min_ic: float = 0.0,
    translate: bool = False,
    plugin: Plugins = (),
    cluster: str | None = None,
    coordinator: str | None = None,
    processes: int | None = None,
    process_id: int | None = None,
) -> Annotated | None:
    """Write proteins' terms to a file. For results in memory, see `load`. See docs/annotate.md.

    Args:
        run: A run's or model's folder, a `Run`, or what `load` returns. None is the built-in model.
        out: The file to write. Each protein's route goes beside it, in `OUT.routes.tsv`.
        proteins: Ids of the model's own proteins, in a file or a list.
        fasta: Or FASTA files, or sequences by id.
        features: New proteins' signatures.
        network: New proteins' edges.
        aliases: Tables that join the ids in those files.
        hits: Hits against the model's proteins, in place of a search.
        embeddings: New proteins' vectors, in place of computing them.
        taxon: The organism, by name or NCBI id, of proteins that have none.
        aspect: Some of "mf,bp,cc"; by default all that the model has.
        format: "table", "summary", "gff3", "gaf", "gmt", "gene2go" or "cafa".
        min_score: The least score; by default each aspect's validation threshold, or 0.01 for cafa.
        specific: Whether to give only the most specific terms, and no vague ones.
        max_terms: The most terms for one protein or gene; for cafa, 1,500 by default.
        report: An HTML page to write as well.
        author: For cafa, the team's name. It adds the lines that frame a submission.
        model_number: With `author`, the MODEL line.
        keywords: With `author`, the KEYWORDS line.
        taxa: Tables of protein and taxon id.
        gff: A GFF3 or GTF file. Results are then by gene, with the best score of its isoforms.
        genes: Or a table of protein and gene.
        ontology: An OBO file or an `Ontology`: the release of GO to give results in.
        min_ic: The least information content of a term, in bits.
        translate: Whether `fasta` holds coding sequences.
        plugin: Python files that define methods; see docs/extending.md.
        cluster: "slurm" or "tpu", to share the work with the job's other hosts.
        coordinator: HOST:PORT of process 0, to name the other hosts by hand.
        processes: How many processes share the work.
        process_id: Which of them this is, from 0.

    Returns:
        What was written. Printing it gives the command's summary. Of several processes, the first
        writes the files, and the others get None.

    Example:
        >>> gograph.predict(out="terms.tsv", fasta="maize.faa", taxon="Zea mays", gff="genes.gff3")
    """
    if out is None:
        raise GographError("predict needs --out; for results in memory, use gograph.load")
    if (proteins is None) == (fasta is None):
        raise GographError("predict needs either --proteins (a list of ids) or --fasta")
    format = format.lower()
    check_selection(min_score, max_terms, min_ic)
    _check_format(format, specific, min_ic, author, gff)
    entrant = submission.Entrant.of(author, model_number, keywords) if author else None
    if format == "cafa":
        min_score = submission.LEAST_SCORE if min_score is None else min_score
        max_terms = max_terms or submission.MOST_TERMS
    hosts = distributed.sharing_if_asked(coordinator, processes, process_id, cluster)
    with hosts, ExitStack() as inputs, ExitStack() as drafts, ExitStack() as writers:
        routes_file, first = Path(f"{out}.routes.tsv"), distributed.is_first()
        with distributed.together():
            evidence = EvidenceFiles.of(features, network, aliases, hits, embeddings, taxon, taxa)
            sources = _files(proteins) + ([] if isinstance(fasta, Mapping) else expand(fasta))
            model = load(run, plugin)
            others = [*evidence.paths, gff, genes, *_files(ontology), *expand(plugin), model.folder]
            if first:
                check_outputs([out, routes_file, report], [*sources, *others])
            # A challenge's targets are all real, and an unscored one costs recall.
            bundle = replace(model.bundle, decoy_filter=None) if format == "cafa" else model.bundle
            annotation = Annotation(bundle, evidence, aspect, min_score, ontology, gff, genes)
            inputs.enter_context(annotation.reading(_query(proteins, fasta, sources), translate))
            select = _selection(annotation, format, specific, max_terms, min_ic)
            page = _page(annotation, min_ic) if report else None
            result = Annotated(Path(out), routes_file, annotation.cuts, format)
            if first:  # no output replaces its file until all are complete
                files = filter(None, (out, routes_file, report))
                paths = [drafts.enter_context(replacing(file)) for file in files]
                to = Destination(paths[0], annotation, model.method, entrant)
                write = writers.enter_context(FORMATS[format].open(to))
                write_routes = writers.enter_context(routes_writer(paths[1]))

        def take(block: AnnotatedBlock) -> None:
            write(chosen := select(block.subjects))
            own = chosen if block.subjects is block.proteins else select(block.proteins)
            write_routes(block.routes, own.counts)
            if page:
                page.add(block.subjects, block.subject_routes)
            result.add(chosen, block, annotation.subject)

        annotate(annotation, take)
        with distributed.together():
            writers.close()
            if first and page and report:
                _write_page(page, paths[2], model, annotation, sources)
                result.report = Path(report)
            drafts.close()
    result.warnings = annotation.organisms.warnings
    result.notices = annotation.notices(probabilities=format == "table")
    if format == "gaf" and result.without_taxon:
        result.notices.append(
            f"{result.without_taxon:,} proteins have taxon {UNIDENTIFIED} (unidentified); set it "
            "with --taxon"
        )
    for notice in result.notices:
        say(notice)
    return result if first else None


def _check_format(
    format: str, specific: bool, min_ic: float, author: str | None, gff: PathLike | None
) -> None:
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    if author and format != "cafa":
        raise GographError("--author belongs to CAFA submissions; add --format cafa")
    if format == "cafa" and min_ic:
        raise GographError("--format cafa keeps every score; leave out --min_ic")
    if format == "gmt" and specific:
        raise GographError("a GMT lists a gene under every term above it; leave out --specific")
    if format == "gff3" and not gff:
        raise GographError("--format gff3 adds terms to a GFF3 file; give it as --gff")


def _files(given: object) -> list[Path]:
    return [Path(given)] if isinstance(given, str | os.PathLike) else []


def _query(
    proteins: PathLike | Iterable[str] | None, fasta: Paths | Mapping[str, str], files: list[Path]
) -> Query:
    if proteins is None:
        return fasta if isinstance(fasta, Mapping) else files
    return read_ids(proteins) if isinstance(proteins, str | os.PathLike) else proteins


def _selection(
    annotation: Annotation, format: str, specific: bool, max_terms: int | None, min_ic: float
) -> Selection:
    ontology, rules = annotation.ontology, FORMATS[format]
    if format == "cafa":  # it is scored on every term, vague or not
        return Selection(np.zeros(len(ontology), bool), specific, max_terms)
    usual = Selection.of(annotation.bundle, ontology, specific or rules.specific, max_terms, min_ic)
    if rules.never is None:
        return usual
    return replace(usual, left_out=usual.left_out | vague_terms(ontology, rules.never))


def _page(annotation: Annotation, min_ic: float) -> ProteomeReport:
    """The report never goes below the validation thresholds, whatever the file's cut is."""
    cuts = {key: max(cut, annotation.thresholds[key]) for key, cut in annotation.cuts.items()}
    select = Selection.of(annotation.bundle, annotation.ontology, specific=True, min_ic=min_ic)
    return ProteomeReport(annotation.ontology, cuts, select, annotation.subject)


def _write_page(
    page: ProteomeReport, path: Path, model: LoadedModel, annotation: Annotation, files: list[Path]
) -> None:
    organisms = annotation.organisms
    about = Provenance(
        source=", ".join(file.name for file in files) or "proteins",
        organism=taxon_name(organisms.taxon) if len(lineage(organisms.taxon)) > 2 else "",
        method=model.method,
        species=organisms.training_species,
        release=model.bundle.ontology.release,
        labels=str(model.bundle.description.get("labels", "")),
        warnings=organisms.warnings,
        notices=annotation.notices(),
    )
    name, slim = slim_for(annotation.ontology, organisms.taxon)
    page.write(path, about, name, slim & ~vague_terms(annotation.ontology))
