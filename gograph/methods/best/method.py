"""Networks and label transfer, combined by a model that has seen how far each can be trusted."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from gograph import metrics
from gograph.calibration.novelty import new_protein_weights, well_sampled_clades
from gograph.calibration.probability import Calibration, held_out_calls, protein_features
from gograph.core.arrays import Floats, Ints
from gograph.core.errors import GographError
from gograph.core.evidence import DEFAULT_EMBEDDING_MODEL
from gograph.core.proteins import Proteins
from gograph.core.ranges import SEED, check_ranges
from gograph.core.scores import Scores
from gograph.core.task import Task
from gograph.methods.base import Method, State
from gograph.methods.best.candidates import CandidateGenerator, term_priors
from gograph.methods.best.clades import training_clades
from gograph.methods.best.held_out import hold_out, with_sequence_only_copies
from gograph.methods.best.label_transfer import impute_from_best_hit
from gograph.methods.best.profile import Profile
from gograph.methods.best.routes import CONTEXT, KINDS, check_kinds, routes_by_evidence
from gograph.methods.best.stacking import Candidates, fit_fusion
from gograph.methods.ensemble import Ensemble
from gograph.methods.trained import Trained
from gograph.training.context import FitContext
from gograph.training.stages import resumable

MOST_EXAMPLES = 10_000  # held-out proteins that the fusion learns from, and as many copies


@dataclass(frozen=True)
class Best(Ensemble):
    """Stacking (Wolpert 1992), on proteins as they are and as a FASTA file would give them.

    The components are fitted without a fifth of the training proteins. Their scores for that
    fifth, beside the votes of the other four, train the fusion and then its calibration. The
    components are then fitted again on all.
    """

    evidence: tuple[str, ...] = ()  # some of KINDS; by default, all that the dataset has
    strangers: bool = True  # also train the fusion on copies that have only their sequence
    embedding_model: str = DEFAULT_EMBEDDING_MODEL  # for a dataset with sequences but no vectors
    seed: int = 0
    lineage: bool = False  # describe a species by its clades, and not by a flag of its own
    hierarchy: bool = False  # show the fusion how a term's parents and children score
    fallback: bool = False  # predict without hits, or without vectors, if those cannot be had

    def __post_init__(self) -> None:
        check_kinds(self.evidence or KINDS)
        check_ranges(self, seed=SEED)

    @property
    def needs(self) -> frozenset[str]:
        if not self.evidence:
            return frozenset()  # until `resolve` has seen a dataset
        return (frozenset(self.evidence) - CONTEXT) | super().needs

    @property
    def alternatives(self) -> frozenset[str]:
        both = frozenset({"hits", "embeddings"})
        return both if self.fallback and self.strangers and both <= self.needs else frozenset()

    @property
    def language_model(self) -> str:
        return self.embedding_model

    def training_hit_rows(self, task: Task, proteins: Proteins) -> Ints:
        return self.hit_rows(proteins, task.train.rows)

    def resolve(self, proteins: Proteins) -> "Best":
        computable = {"hits", "embeddings"} if proteins.sequences else set()
        found = {*proteins.evidence, *computable} & set(KINDS)
        if not found:
            raise GographError(
                "best needs some evidence about the proteins, and this dataset has only labels; "
                "prepare it with --sequences, --features or --network"
            )
        evidence = self.evidence or tuple(kind for kind in KINDS if kind in found | CONTEXT)
        components: dict[str, Method] = {}
        for name, method in self.components.items():
            if name in self.runs:
                components[name] = method
            elif not isinstance(method, Profile):
                components[name] = method.resolve(proteins)
            elif set(kinds := tuple(k for k in method.evidence if k in evidence)) - CONTEXT:
                components[name] = replace(method, evidence=kinds, lineage=self.lineage)
        return replace(self, evidence=evidence, components=components)

    def validation_rows(self, task: Task, proteins: Proteins) -> Ints:
        return task.valid.rows

    def fit(self, task: Task, proteins: Proteins, context: FitContext) -> State:
        best = self.resolve(proteins)
        taxa = proteins.taxa[task.train.rows] if "taxon" in best.evidence else np.zeros(0, int)
        layout = {
            "species": np.append(
                np.int64(0), training_clades(taxa) if self.lineage else np.setdiff1d(taxa, 0)
            ),
            "candidates": np.array([CandidateGenerator.count_for(task)]),
        }

        def both_stages(context: FitContext) -> State:
            held_out = context.part(stage="held-out")
            fusion = resumable(
                held_out, lambda part: best._fit_fusion(layout, task, proteins, part)
            )
            return best._fit_with_priors(layout, task, proteins, context) | fusion

        state = resumable(context, both_stages)
        if "calibration" in state:  # distances are now to the species of all training proteins
            state["calibration"]["clades"] = state["well_sampled"]
        return state

    def predict(self, state: State, task: Task, proteins: Proteins, rows: Ints) -> Scores:
        best = self if self.evidence else self.resolve(proteins)
        routes = routes_by_evidence(proteins, rows, best.evidence)
        generate = best._candidate_generator(state, task, proteins, rows)

        def compute(positions: Ints) -> Floats:
            block = generate(positions).scores(state["fusion"], len(task.terms))
            block[routes[positions] == ""] = 0
            return block

        return Scores(task.terms, routes, compute, generate.donors)

    def _fit_with_priors(
        self, layout: State, task: Task, proteins: Proteins, context: FitContext
    ) -> State:
        state = self.fit_components(task, proteins, context) if self.components else {}
        taxa = proteins.taxa[task.train.rows]
        state |= layout | term_priors(task, taxa, layout["species"], self.lineage)
        return state | {"well_sampled": well_sampled_clades(taxa)}

    def _fit_fusion(
        self, layout: State, task: Task, proteins: Proteins, context: FitContext
    ) -> State:
        rest, held_out = hold_out(task, proteins, "hits" in self.evidence, self.seed)
        if not len(held_out) or not len(rest.train):
            raise GographError(
                f"{task.aspect} has {len(task.train)} training proteins, too few to hold some out; "
                "leave it out of --aspect, or use --config blast-knn"
            )
        single = {
            name: replace(method, ensemble=1) if isinstance(method, Trained) else method
            for name, method in self.components.items()
        }
        trial = replace(self, components=single).without_runs()
        state = trial._fit_with_priors(layout, rest, proteins, context)

        # Proteins are drawn so that they have as few labels as newly annotated ones have.
        weights = new_protein_weights(held_out.matrix, task.ontology, task.aspect)
        drawn = _systematic_sample(weights, min(len(weights), MOST_EXAMPLES))
        rows = held_out.rows[drawn]
        if self.strangers and {"hits", "embeddings"} & set(self.evidence):
            proteins, copies = with_sequence_only_copies(proteins, rows, self.evidence, self.seed)
            rows, drawn = np.append(rows, copies), np.tile(drawn, 2)
        scored = routes_by_evidence(proteins, rows, self.evidence) != ""
        rows, truth = rows[scored], held_out.matrix[drawn[scored]]
        if not len(rows):
            raise GographError(
                f"no held-out {task.aspect} protein has {' or '.join(sorted(self.needs))}; check "
                "the coverage that `gograph prepare` printed"
            )

        valid, examples = (
            trial._candidate_generator(state, rest, proteins, each).everyone()
            for each in (task.valid.rows, rows)
        )
        fusion = fit_fusion(rest, examples, truth, valid, self.seed, context.part(stage="fusion"))
        clades, hit_rows = state["well_sampled"], self.hit_rows(proteins, rows)
        features = protein_features(proteins, rows, self.needs, hit_rows, rest, clades)
        return {"fusion": fusion} | _calibration(rest, examples, fusion, truth, features, clades)

    def _candidate_generator(
        self, state: State, task: Task, proteins: Proteins, rows: Ints
    ) -> CandidateGenerator:
        imputed = impute_from_best_hit(proteins, rows) if "hits" in self.evidence else proteins
        components = self.component_scores(state, task, imputed, rows)
        settings = self.evidence, self.lineage, self.hierarchy
        return CandidateGenerator(state, components, task, proteins, imputed, rows, *settings)


def _systematic_sample(weights: Floats, count: int) -> Ints:
    """`count` positions, drawn as nearly in proportion to the weights as whole numbers allow."""
    totals = np.cumsum(weights, dtype=np.float64)
    return np.searchsorted(totals, (np.arange(count) + 0.5) / count * totals[-1])


def _calibration(
    task: Task,
    examples: Candidates,
    fusion: State,
    truth: sparse.csr_array,
    features: Floats,
    clades: Ints,
) -> State:
    """Fitted on the fusion's own examples. It has too few weights to have memorised any."""

    def compute(positions: Ints) -> Floats:
        return examples.take(positions).scores(fusion, len(task.terms))

    scores = Scores(task.terms, np.full(len(features), "held out", object), compute)
    scores = metrics.propagate(scores, task.ontology)
    calls = held_out_calls(scores, truth, features, np.ones(len(features), np.float32), task)
    calibration = Calibration.fit(calls, clades)
    return (
        {"calibration": calibration.for_new_proteins(task.aspect)._asdict()} if calibration else {}
    )
