"""The evidence behind a prediction, found by taking each piece away and scoring again."""

from collections.abc import Iterable, Iterator

import numpy as np

from gograph.annotation.scoring import aspects_of, propagated, route_names
from gograph.annotation.targets import EvidenceFiles, TargetBatch, named_batch, sequence_batch
from gograph.core.arrays import Floats, Ints
from gograph.core.errors import GographError
from gograph.core.files import PathLike, check_outputs
from gograph.core.ontology import ASPECTS
from gograph.core.predictions import Predictions, precision_at
from gograph.core.proteins import Proteins
from gograph.core.task import Labels
from gograph.explanation import occlusion
from gograph.explanation.result import Clue, Explanation, Reason
from gograph.formats.fasta import read_fasta
from gograph.formats.ids import protein_id
from gograph.formats.text import Paths, expand
from gograph.methods.config import method_to_dict
from gograph.ops import runtime
from gograph.report.explanation import print_explanations, write_explanations
from gograph.runs.bundle import Bundle, load_bundle
from gograph.runs.evidence import complete_evidence

NOISE = 1e-5  # smaller effects are rounding


def explain(
    run: PathLike,
    protein: str,
    term: str | Iterable[str] = (),
    out: PathLike | None = None,
    fasta: Paths = None,
    features: Paths = None,
    network: Paths = None,
    aliases: Paths = None,
    hits: PathLike | None = None,
    embeddings: PathLike | None = None,
    taxon: int = 0,
) -> list[Explanation]:
    """Print why `protein` has its score for each term, and return it. See docs/annotate.md."""
    evidence = EvidenceFiles(
        expand(features), expand(network), expand(aliases), hits, embeddings, taxon
    )
    check_outputs([out], [*expand(fasta), *evidence.paths])
    runtime.start()
    bundle, name = load_bundle(run), protein_id(protein.strip())
    terms = _terms(bundle, [term] if isinstance(term, str) else term)
    batch = _find(bundle, name, fasta, evidence)
    explanations = explain_row(bundle, batch.proteins, batch.rows[0], terms)
    if not explanations:
        raise GographError(
            f"{name} has no evidence that this model can score it by; give its sequence with "
            "--fasta, or its --features, --network or --hits"
        )
    if out:
        method = method_to_dict(bundle.method)["method"]
        write_explanations(out, name, explanations, bundle.ontology, method)
    if note := batch.notes(bundle)[0]:
        print(f"{name}: {note}\n")
    print_explanations(name, explanations, bundle.ontology)
    if out:
        print(f"The page is {out}")
    return explanations


def explain_row(
    bundle: Bundle, proteins: Proteins, row: int, terms: Iterable[int] = ()
) -> list[Explanation]:
    """For the given terms, or else for the best specific term of each aspect that is scored."""
    ontology, kinds, rows = bundle.ontology, set(bundle.method.needs), np.array([row])
    asked: dict[str, list[int]] = {}
    for term in terms:
        asked.setdefault(ASPECTS[ontology.aspects[term]], []).append(term)
    aspects = aspects_of(bundle, asked or None)
    proteins = complete_evidence(bundle.method, proteins, rows, bundle.proteins)
    if len(bundle.method.hit_rows(proteins, rows)):
        kinds.add("hits")
    singles = list(occlusion.clues(proteins, row, kinds, bundle.method.residues_read))
    wholes = occlusion.wholes(singles)
    proteins, copies = occlusion.with_copies(proteins, row, [occlusion.INTACT, *singles, *wholes])

    explanations = []
    for aspect in aspects:
        model = bundle.models[aspect]
        scores = propagated(bundle, aspect, proteins, np.concatenate([rows, copies]))
        if not scores.scored[0]:
            continue
        values = np.zeros((len(scores), len(ontology)), np.float32)
        values[:, scores.terms] = scores.dense()
        # Effects are measured between copies, which are alike in all but the missing clue.
        own, effects = values[0].copy(), values[1] - values[2:]
        own[ontology.roots] = 1
        route, via = (names[0] for names in route_names(scores, proteins))
        for term in asked.get(aspect) or _best_term(bundle, aspect, own):
            labelled = _labelled(model.task.train, term)
            reasons = list(_reasons([*singles, *wholes], effects[:, term], labelled))
            explanations.append(
                Explanation(
                    term=term,
                    scores=own,
                    threshold=model.threshold,
                    precision=float(precision_at(model.precision, own[[term]])[0]),
                    route=route,
                    via=via,
                    has_term=labelled.get(row),
                    reasons=_ranked(reason for reason in reasons if reason.clue in singles),
                    totals=[reason for reason in reasons if reason.clue in wholes],
                )
            )
    return explanations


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


def _find(bundle: Bundle, name: str, fasta: Paths, evidence: EvidenceFiles) -> TargetBatch:
    if fasta is None:
        return named_batch(bundle, [name], evidence)
    records = list(read_fasta(fasta))
    if name not in (ids := [record.id for record in records]):
        raise GographError(f"{name} is not in --fasta, whose ids are like {ids[0]}; check the id")
    position = ids.index(name)
    return sequence_batch(bundle, records, evidence, slice(position, position + 1))


def _best_term(bundle: Bundle, aspect: str, scores: Floats) -> Ints:
    """The best of the most specific terms that pass the cut, or failing that the best of all."""
    ontology = bundle.ontology
    terms = np.flatnonzero(bundle.models[aspect].task.train.counts)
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
    """Those of the kinds of evidence that move the score, alone or together."""
    effects = np.where(abs(effects) < NOISE, 0, effects)
    moving = {clue.kind for clue, effect in zip(clues, effects, strict=True) if effect}
    for clue, effect in zip(clues, effects, strict=True):
        if clue.kind in moving:
            yield Reason(clue, float(effect), labelled.get(clue.row))


def _ranked(reasons: Iterable[Reason]) -> list[Reason]:
    """Ties, as among hits that all agree, keep the strongest hit or edge with the term first."""
    return sorted(reasons, key=lambda reason: (-reason.effect, not reason.has_term))
