"""Annotate proteins with a trained model, a block at a time."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from gograph.annotation.scoring import aspects_of, scored_blocks
from gograph.annotation.targets import EvidenceFiles, fasta_targets, listed_targets
from gograph.core.errors import GographError, unknown
from gograph.core.files import PathLike, check_outputs
from gograph.core.predictions import UNSCORED, Predictions, Routes
from gograph.core.progress import progress, say
from gograph.formats import submission
from gograph.formats.gaf_output import UNIDENTIFIED, gaf_writer
from gograph.formats.prediction_table import routes_writer, table_writer
from gograph.formats.text import Paths, expand
from gograph.methods.config import method_to_dict
from gograph.ops import runtime
from gograph.report.proteome import ProteomeReport
from gograph.runs.bundle import load_bundle

FORMATS = ("table", "cafa", "gaf")


@dataclass
class Annotated:
    """What `predict` wrote."""

    out: Path
    routes_file: Path
    cuts: dict[str, float]  # by aspect, the least score written
    proteins: int = 0
    pairs: int = 0
    unscored: list[str] = field(default_factory=list)  # in every aspect
    noted: int = 0  # scored proteins with a note, such as a truncation
    routes: Counter[tuple[str, str]] = field(default_factory=Counter)  # by aspect and route

    def add(self, block: Predictions, routes: Routes) -> None:
        self.proteins += len(routes.ids)
        self.pairs += len(block)
        self.unscored += routes.ids[~routes.scored].tolist()
        self.noted += int((routes.scored & (routes.notes != "")).sum())
        for aspect, names in routes.routes.items():
            self.routes.update((aspect, name) for name in names)

    def __str__(self) -> str:
        scored = self.proteins - len(self.unscored)
        lines = [
            f"Scored {scored:,} of {self.proteins:,} proteins; {self.pairs:,} rows in {self.out}"
        ]
        for aspect, cut in self.cuts.items():
            taken = (f"{n:,} {name}" for (a, name), n in self.routes.most_common() if a == aspect)
            lines.append(f"  {aspect.upper()}, scores from {cut:g}: {', '.join(taken)}")
        if self.unscored:
            more = ", …" * (len(self.unscored) > 3)
            lines.append(f"{len(self.unscored):,} {UNSCORED}: {', '.join(self.unscored[:3])}{more}")
        if self.noted:
            lines.append(f"{self.noted:,} truncated or otherwise noted")
        return "\n".join([*lines, f"Each protein's route and notes are in {self.routes_file}"])


def predict(
    run: PathLike,
    out: PathLike,
    proteins: PathLike | None = None,
    fasta: Paths = None,
    features: Paths = None,
    network: Paths = None,
    aliases: Paths = None,
    hits: PathLike | None = None,
    embeddings: PathLike | None = None,
    taxon: int = 0,
    aspect: str | Iterable[str] | None = None,
    format: str = "table",
    min_score: float | None = None,
    specific: bool = False,
    max_terms: int | None = None,
    report: PathLike | None = None,
    author: str | None = None,
    model_number: int = 1,
    keywords: str = "machine learning",
) -> Annotated:
    """Write the terms of the listed `proteins`, or of those in `fasta`. See docs/annotate.md."""
    if (proteins is None) == (fasta is None):
        raise GographError("predict needs either --proteins (a list of ids) or --fasta")
    format = format.lower()
    _check_settings(format, min_score, max_terms, author)
    evidence = EvidenceFiles(
        expand(features), expand(network), expand(aliases), hits, embeddings, taxon
    )
    sources = [Path(proteins)] if proteins else expand(fasta)
    routes_file = Path(f"{out}.routes.tsv")
    check_outputs([out, routes_file, report], [*sources, *evidence.paths])

    runtime.start()
    bundle = load_bundle(run)
    method = method_to_dict(bundle.method)["method"]
    thresholds = {key: bundle.models[key].threshold for key in aspects_of(bundle, aspect)}
    if format == "cafa":
        min_score = submission.LEAST_SCORE if min_score is None else min_score
        max_terms = max_terms or submission.MOST_TERMS
    cuts = thresholds if min_score is None else dict.fromkeys(thresholds, min_score)
    targets = (listed_targets if proteins else fasta_targets)(bundle, sources, evidence)

    precision = {key: bundle.models[key].precision for key in cuts}
    page = ProteomeReport(
        bundle.ontology, {k: max(cuts[k], thresholds[k]) for k in cuts}, precision
    )
    writer = {
        "table": table_writer(out, bundle.ontology, precision),
        "cafa": submission.submission_writer(out, bundle.ontology, author, model_number, keywords),
        "gaf": gaf_writer(out, bundle.ontology, method),
    }[format]
    result, nameless = Annotated(Path(out), routes_file, cuts), 0
    with (
        routes_writer(routes_file) as write_routes,
        writer as write,
        progress("Annotating proteins", targets.count) as advance,
    ):
        for batch in targets.batches:
            for block, routes in scored_blocks(bundle, batch, cuts):
                if report:
                    page.add(block, routes)
                block = block.specific() if specific else block
                block = block.capped(max_terms) if max_terms else block
                write(block)
                write_routes(routes, block.counts)
                result.add(block, routes)
                nameless += int((routes.scored & (block.taxa == 0)).sum())
                advance(len(routes.ids))
    if report:
        page.write(report, ", ".join(path.name for path in sources), method)
    print(result, *[f"The report is {report}"] * bool(report), sep="\n")
    if format == "gaf" and nameless:
        say(f"{nameless:,} proteins have taxon {UNIDENTIFIED} (unidentified); set it with --taxon")
    return result


def _check_settings(
    format: str, min_score: float | None, max_terms: int | None, author: str | None
) -> None:
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    if min_score is not None and not 0 <= min_score <= 1:
        raise GographError(f"--min_score is {min_score:g}; give a score between 0 and 1")
    if max_terms is not None and max_terms < 1:
        raise GographError(f"--max_terms is {max_terms}; give 1 or more")
    if author and format != "cafa":
        raise GographError("--author belongs to CAFA submissions; add --format cafa")
