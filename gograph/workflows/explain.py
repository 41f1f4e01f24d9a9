"""The evidence behind a prediction, found by taking each piece away and scoring again."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from gograph.annotation.model import ModelSource, load
from gograph.annotation.organisms import Organisms
from gograph.annotation.probability import NO_PROBABILITY, Probabilities
from gograph.annotation.scoring import aspects_of, propagated, route_names
from gograph.annotation.screening import NOT_A_PROTEIN
from gograph.annotation.targets import (
    EvidenceFiles,
    TargetBatch,
    Targets,
    named_batch,
    records_of,
    sequence_batch,
)
from gograph.annotation.terms import vague_terms
from gograph.core.arrays import Floats, Ints
from gograph.core.errors import GographError
from gograph.core.files import PathLike, check_outputs
from gograph.core.ontology import ASPECTS
from gograph.core.predictions import Predictions
from gograph.core.proteins import Proteins
from gograph.core.task import Labels
from gograph.explanation import occlusion
from gograph.explanation.result import Clue, Explanation, Reason
from gograph.formats.fasta import read_fasta
from gograph.formats.ids import protein_id
from gograph.formats.text import Paths, expand
from gograph.methods.registry import Plugins
from gograph.report.explanation import write_explanations
from gograph.runs.bundle import Bundle
from gograph.runs.evidence import complete_evidence
from gograph.taxonomy import taxon_name
from gograph.taxonomy.constraints import TaxonConstraints

NOISE = 1e-5  # smaller effects are rounding


def explain(
    run: ModelSource = None,
    protein: str = "",
    term: str | Iterable[str] = (),
    out: PathLike | None = None,
    fasta: Paths | Mapping[str, str] = None,
    features: Paths = None,
    network: Paths = None,
    aliases: Paths = None,
    hits: PathLike | None = None,
    embeddings: PathLike | None = None,
    taxon: int | str = 0,
    taxa: Paths = None,
    translate: bool = False,
    plugin: Plugins = (),
) -> list[Explanation]:
    """Why a protein has its score for some terms. See docs/annotate.md.

    Args:
        run: A run's or model's folder, a `Run`, or what `load` returns. None is the built-in model.
        protein: The id of one of the model's proteins, or of one in `fasta`.
        term: GO ids. By default, the best of the most specific terms in each aspect.
        out: An HTML page to write.
        fasta: FASTA files, or sequences by id, if the protein is new to the model.
        features: New proteins' signatures.
        network: New proteins' edges.
        aliases: Tables that join the ids in those files.
        hits: Hits against the model's proteins, in place of a search.
        embeddings: New proteins' vectors, in place of computing them.
        taxon: The organism, by name or NCBI id, of proteins that have none.
        taxa: Tables of protein and taxon id.
        translate: Whether `fasta` holds coding sequences.
        plugin: Python files that define methods; see docs/extending.md.

    Returns:
        One explanation for each term.

    Example:
        >>> (why,) = gograph.explain("runs/best", "P06213", "GO:0004714")
        >>> why.score, why.reasons[0].clue.name
    """
    if not protein.strip():
        raise GographError("explain needs --protein")
    evidence = EvidenceFiles.of(features, network, aliases, hits, embeddings, taxon, taxa)
    files = [] if isinstance(fasta, Mapping) else expand(fasta)
    model, name = load(run, plugin), protein_id(protein.strip())
    check_outputs([out], [*files, *evidence.paths, *expand(plugin), model.folder])
    bundle = model.bundle
    terms = _terms(bundle, [term] if isinstance(term, str) else term)
    whole, position = _find(bundle, name, fasta, evidence, translate)
    batch = whole.take(slice(position, position + 1))
    organisms = Organisms(bundle, Targets.of(whole, evidence).sample)
    if batch.refusals[0]:
        raise GographError(f"{name} gets no terms from any method ({batch.refusals[0]})")
    proteins = complete_evidence(bundle.method, whole.proteins, batch.rows, bundle.proteins)
    clades = organisms.taxa_of(proteins, batch.rows)
    organisms.record(batch.taxa, clades, batch.usable)
    clade = int(clades[0])
    for each in terms:
        if organisms.constraints.impossible(clade)[each]:
            raise GographError(
                f"{bundle.ontology.ids[each]} ({bundle.ontology.names[each]}) is impossible in "
                f"{taxon_name(clade)}, so it is never predicted; check --taxon"
            )
    found = explain_row(bundle, proteins, batch.rows[0], terms, organisms.constraints, clade)
    if not found:
        raise GographError(
            f"{name} has no evidence that this model can score it by; give its sequence with "
            "--fasta, or its --features, --network or --hits"
        )
    notices = [*organisms.warnings, *organisms.notices]
    if note := batch.notes(bundle)[0]:
        notices.append(f"{name}: {note}")
    if any(np.isnan(why.probability) for why in found):
        notices.append(NO_PROBABILITY)
    explanations = [replace(why, protein=name, notices=tuple(notices)) for why in found]
    if out:
        write_explanations(out, explanations, model.method)
    return explanations


def explain_row(
    bundle: Bundle,
    proteins: Proteins,
    row: int,
    terms: Iterable[int] = (),
    constraints: TaxonConstraints | None = None,
    taxon: int = 0,
) -> list[Explanation]:
    """For the given terms, or else for the best specific term of each aspect that is scored."""
    ontology, kinds, rows = bundle.ontology, set(bundle.method.needs), np.array([row])
    asked: dict[str, list[int]] = {}
    for term in terms:
        asked.setdefault(ASPECTS[ontology.aspects[term]], []).append(term)
    aspects = aspects_of(bundle, asked or None)
    proteins = complete_evidence(bundle.method, proteins, rows, bundle.proteins)
    if bundle.decoy_filter and bundle.decoy_filter.rejects(proteins, rows)[0]:
        raise GographError(f"{proteins.ids[row]} is {NOT_A_PROTEIN}")
    if len(bundle.method.hit_rows(proteins, rows)):
        kinds.add("hits")
    singles = list(occlusion.clues(proteins, row, kinds, bundle.method.residues_read))
    wholes = occlusion.wholes(singles)
    proteins, copies = occlusion.with_copies(proteins, row, [occlusion.INTACT, *singles, *wholes])

    explanations = []
    for aspect in aspects:
        model = bundle.models[aspect]
        everyone = np.concatenate([rows, copies])
        taxa = np.full(len(everyone), taxon)
        scores = propagated(bundle, aspect, proteins, everyone, constraints, taxa)
        if not scores.scored[0]:
            continue
        values = np.zeros((len(scores), len(ontology)), np.float32)
        values[:, scores.terms] = scores.dense()
        # Effects are measured between copies, which are alike in all but the missing clue.
        own, effects = values[0].copy(), values[1] - values[2:]
        own[ontology.roots] = 1
        route, via = (names[0] for names in route_names(scores, proteins))
        chosen = np.array(asked.get(aspect) or _best_term(bundle, aspect, own), int)
        chances = _probabilities(bundle, aspect, proteins, rows, scores.terms, values[:1], chosen)
        for term, chance in zip(chosen.tolist(), chances.tolist(), strict=True):
            labelled = _labelled(model.task.train, term)
            reasons = list(_reasons([*singles, *wholes], effects[:, term], labelled))
            explanations.append(
                Explanation(
                    protein=proteins.ids[row],
                    ontology=ontology,
                    term=term,
                    scores=own,
                    threshold=model.threshold,
                    probability=chance,
                    route=route,
                    via=via,
                    has_term=labelled.get(row),
                    reasons=_ranked(reason for reason in reasons if reason.clue in singles),
                    totals=[reason for reason in reasons if reason.clue in wholes],
                )
            )
    return explanations


def _probabilities(
    bundle: Bundle,
    aspect: str,
    proteins: Proteins,
    rows: Ints,
    terms: Ints,
    values: Floats,
    chosen: Ints,
) -> Floats:
    """[chosen] from one protein's [1, ontology terms] scores; NaN outside the scored `terms`.

    Ancestors are asked about too, as in `predict`, since their probabilities bound a term's.
    """
    columns = np.flatnonzero(np.isin(terms, bundle.ontology.ancestors[chosen].indices))
    pairs, found = (np.zeros(len(columns), int), columns), np.full(values.shape[1], np.nan)
    block, chances = values[:, terms], Probabilities(bundle, aspect, proteins, rows, terms)
    found[terms[columns]] = chances(np.arange(1), block, pairs)
    return found[chosen]


def _terms(bundle: Bundle, given: Iterable[str]) -> list[int]:
    ontology = bundle.ontology
    names = [name.strip().upper() for each in given for name in each.split(",")]
    terms = ontology.find(names).tolist()
    for name, term in zip(names, terms, strict=True):
        if term < 0:
            problem = "obsolete in" if name in ontology.obsolete else "not in"
            raise GographError(
                f"{name} is {problem} the model's ontology; give a term as in GO:0003824, or "
                "leave out --term"
            )
        (aspect,) = aspects_of(bundle, ASPECTS[ontology.aspects[term]])
        if not bundle.models[aspect].task.train.counts[term]:
            reason = "is a root" if ontology.roots[term] else "has no training protein"
            raise GographError(
                f"{name} ({ontology.names[term]}) {reason}, so the model does not score it; "
                "choose another term"
            )
    return list(dict.fromkeys(terms))


def _find(
    bundle: Bundle,
    name: str,
    fasta: Paths | Mapping[str, str],
    evidence: EvidenceFiles,
    translate: bool,
) -> tuple[TargetBatch, int]:
    """All the proteins given, and the position of the named one."""
    if fasta is None:
        return named_batch(bundle, [name], evidence), 0
    read = (
        records_of(fasta, translate) if isinstance(fasta, Mapping) else read_fasta(fasta, translate)
    )
    records = list(read)
    if name not in (ids := [record.id for record in records]):
        raise GographError(f"{name} is not in --fasta, whose ids are like {ids[0]}; check the id")
    return sequence_batch(bundle, records, evidence), ids.index(name)


def _best_term(bundle: Bundle, aspect: str, scores: Floats) -> Ints:
    """The best of the most specific terms that pass the cut, or failing that the best of all."""
    ontology = bundle.ontology
    terms = np.flatnonzero(bundle.models[aspect].task.train.counts)
    if scores[informative := terms[~vague_terms(ontology)[terms]]].any():
        terms = informative
    cut = min(bundle.models[aspect].threshold, scores[terms].max())
    nobody = np.zeros(1, object), np.zeros(1, int)
    return (
        Predictions.of(ontology, *nobody, [(terms, scores[None, terms], cut)]).specific().term[:1]
    )


def _labelled(train: Labels, term: int) -> dict[int, bool]:
    """Whether each training protein has the term, by row."""
    flags = train.matrix[:, [term]].toarray()[:, 0]
    return dict(zip(train.rows.tolist(), flags.tolist(), strict=True))


def _reasons(clues: list[Clue], effects: Floats, labelled: dict[int, bool]) -> Iterator[Reason]:
    """Those of the kinds of evidence that move the score, alone or together.

    Without one hit, the others are weighted anew, and the score may rise although that hit has
    the term. That is no evidence against the term, so such an effect is given as zero.
    """
    hits = [labelled.get(clue.row) for clue in clues if clue.kind == "hits" and clue.row >= 0]
    unanimous = True in hits and False not in hits
    holds = [c.kind == "hits" and (labelled.get(c.row) if c.row >= 0 else unanimous) for c in clues]
    effects = np.where(abs(effects) < NOISE, 0, effects)
    moving = {clue.kind for clue, effect in zip(clues, effects, strict=True) if effect}
    effects = np.where(np.array(holds, bool), effects.clip(min=0), effects)
    for clue, effect in zip(clues, effects, strict=True):
        if clue.kind in moving:
            yield Reason(clue, float(effect), labelled.get(clue.row))


def _ranked(reasons: Iterable[Reason]) -> list[Reason]:
    """Ties, as among hits that all agree, keep the strongest hit or edge with the term first."""
    return sorted(reasons, key=lambda reason: (-reason.effect, not reason.has_term))
