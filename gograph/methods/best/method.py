"""Networks and votes, fused by a model that has seen how far each can be trusted."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from gograph.core.arrays import Floats, Ints
from gograph.core.errors import GographError
from gograph.core.evidence import DEFAULT_EMBEDDING_MODEL
from gograph.core.proteins import Proteins
from gograph.core.scores import Scores
from gograph.core.task import Task
from gograph.methods.base import Method, State
from gograph.methods.best.candidates import CandidateGenerator, term_priors
from gograph.methods.best.profile import Profile
from gograph.methods.best.routes import check_kinds, routes_by_evidence
from gograph.methods.best.sequence_only import impute_from_best_hit, with_sequence_only_copies
from gograph.methods.best.stacking import Candidates, fit_fusion
from gograph.methods.ensemble import Ensemble
from gograph.methods.trained import Trained
from gograph.training.context import FitContext

KINDS = ("network", "signatures", "hits", "embeddings", "taxon")
HELD_OUT = 0.2  # of the training proteins


@dataclass(frozen=True)
class Best(Ensemble):
    """Stacking (Wolpert 1992), on proteins as they are and as a FASTA file would give them.

    The components are fitted without a fifth of the training proteins. Their scores for that
    fifth, beside the votes of the other four, teach the fusion. They are then fitted again on all.
    """

    evidence: tuple[str, ...] = ()  # some of KINDS; by default, all that the dataset has
    strangers: bool = True  # also teach the fusion on copies that have only their sequence
    embedding_model: str = DEFAULT_EMBEDDING_MODEL  # for a dataset with sequences but no vectors
    seed: int = 0

    def __post_init__(self) -> None:
        check_kinds(self.evidence or KINDS, KINDS)
        if self.seed < 0:
            raise GographError(f"seed must be 0 or more, not {self.seed}")

    @property
    def needs(self) -> frozenset[str]:
        if not self.evidence:
            return frozenset()  # until `resolve` has seen a dataset
        return (frozenset(self.evidence) - {"taxon"}) | super().needs

    @property
    def language_model(self) -> str:
        return self.embedding_model

    def training_hit_rows(self, task: Task, proteins: Proteins) -> Ints:
        return self.hit_rows(proteins, task.train.rows)

    def resolve(self, proteins: Proteins) -> "Best":
        sequenced = {"hits", "embeddings"} if proteins.sequences else set()
        found = [kind for kind in KINDS[:-1] if kind in sequenced or getattr(proteins, kind)]
        if not found:
            raise GographError(
                "best needs some evidence about the proteins, and this dataset has only labels; "
                "prepare it with --sequences, --features or --network"
            )
        evidence = self.evidence or (*found, "taxon")
        components: dict[str, Method] = {}
        for name, method in self.components.items():
            if narrowed := method if name in self.runs else _narrowed(method, evidence):
                components[name] = narrowed
        return replace(self, evidence=evidence, components=components)

    def validation_rows(self, task: Task, proteins: Proteins) -> Ints:
        return task.valid.rows

    def fit(self, task: Task, proteins: Proteins, context: FitContext) -> State:
        suited = self.resolve(proteins)
        fusion = suited._fit_fusion(task, proteins, context)
        return suited._fit_with_priors(task, task, proteins, context) | {"fusion": fusion}

    def predict(self, state: State, task: Task, proteins: Proteins, rows: Ints) -> Scores:
        suited = self.resolve(proteins)
        routes = routes_by_evidence(proteins, rows, suited.evidence)
        generate = suited._candidate_generator(state, task, proteins, rows)

        def compute(positions: Ints) -> Floats:
            block = generate(positions).scores(state["fusion"], len(task.terms))
            block[routes[positions] == ""] = 0
            return block

        return Scores(task.terms, routes, compute)

    def _fit_with_priors(
        self, task: Task, whole: Task, proteins: Proteins, context: FitContext
    ) -> State:
        state = self.fit_components(task, proteins, context) if self.components else {}
        taxa = proteins.taxa * ("taxon" in self.evidence)
        return state | term_priors(task, whole, taxa)

    def _fit_fusion(self, task: Task, proteins: Proteins, context: FitContext) -> State:
        # Drawn for every protein, so that the aspects share their homology searches.
        lots = np.random.default_rng(self.seed).random(proteins.reference)[task.train.rows]
        held = lots < HELD_OUT
        if held.all() or not held.any():
            raise GographError(
                f"{task.aspect} has {len(held)} training proteins, too few to hold some out; "
                "leave it out of --aspect, or use --config blast-knn"
            )
        held_out, rest = task.train.where(held), replace(task, train=task.train.where(~held))
        single = {
            name: replace(method, ensemble=1) if isinstance(method, Trained) else method
            for name, method in self.components.items()
        }
        trial = replace(self, components=single).without_runs()
        state = trial._fit_with_priors(rest, task, proteins, context.part(stage="held-out"))

        rows = np.concatenate([task.valid.rows, held_out.rows])
        known = trial._candidate_generator(state, rest, proteins, rows).everyone()
        valid = known.take(slice(len(task.valid)))
        examples, truth = [known.take(slice(len(task.valid), None))], [held_out.matrix]
        if self.strangers and {"hits", "embeddings"} & set(self.evidence):
            extended, copies = with_sequence_only_copies(
                proteins, held_out.rows, "hits" in self.evidence
            )
            seen = np.flatnonzero(routes_by_evidence(extended, copies, self.evidence) != "")
            if len(seen):
                examples.append(
                    trial._candidate_generator(state, rest, extended, copies[seen]).everyone()
                )
                truth.append(held_out.matrix[seen])
        labels, context = sparse.vstack(truth, format="csr"), context.part(stage="fusion")
        return fit_fusion(rest, Candidates.joined(examples), labels, valid, self.seed, context)

    def _candidate_generator(
        self, state: State, task: Task, proteins: Proteins, rows: Ints
    ) -> CandidateGenerator:
        filled = impute_from_best_hit(proteins, rows) if "hits" in self.evidence else proteins
        components = self.component_scores(state, task, filled, rows)
        return CandidateGenerator(state, components, task, proteins, filled, rows, self.evidence)


def _narrowed(method: Method, evidence: tuple[str, ...]) -> Method | None:
    """The method as far as the evidence allows, or None if that leaves nothing of it."""
    if not isinstance(method, Profile):
        return method
    kinds = tuple(kind for kind in method.evidence if kind in evidence)
    return replace(method, evidence=kinds) if set(kinds) - {"taxon"} else None
