"""`gograph.load`: a model whose results stay in memory."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from gograph.annotation.organisms import Organisms
from gograph.annotation.pipeline import Annotation
from gograph.annotation.scoring import aspects_of, score_batch
from gograph.annotation.selection import Selection, check_selection
from gograph.annotation.targets import EvidenceFiles, Query, Targets, targets_of
from gograph.core.arrays import Floats, Strings
from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.core.ontology import Ontology
from gograph.core.predictions import Routes
from gograph.core.progress import say
from gograph.data.coverage import examples
from gograph.formats.prediction_table import arrow_table
from gograph.formats.text import Paths
from gograph.methods.config import method_to_dict
from gograph.methods.registry import Plugins, load_plugins
from gograph.ops import runtime
from gograph.runs.builtin import builtin_folder
from gograph.runs.bundle import Bundle, load_bundle
from gograph.runs.run import Run


@dataclass(frozen=True, eq=False)
class ScoreArray:
    """Scores with the names of their rows and columns. `np.asarray` gives the values."""

    values: Floats  # [proteins, terms] float32
    proteins: list[str]
    terms: list[str]  # GO ids
    routes: Strings  # [proteins] how each was scored; a row that is "unscored" is all zeros
    notes: Strings  # [proteins] why it was not, or what else its owner should know

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Any) -> Any:
        return self.values[index]


@dataclass(frozen=True, eq=False)
class LoadedModel:
    """A trained model. Make one with `gograph.load`."""

    bundle: Bundle = field(repr=False)
    folder: Path | None = None

    @property
    def method(self) -> str:
        return str(method_to_dict(self.bundle.method)["method"])

    @property
    def aspects(self) -> list[str]:
        return list(self.bundle.models)

    def predict(
        self,
        proteins: Query,
        taxon: int | str = 0,
        *,
        aspect: str | Iterable[str] | None = None,
        min_score: float | None = None,
        specific: bool = False,
        max_terms: int | None = None,
        min_ic: float = 0.0,
        ontology: PathLike | Ontology | None = None,
        gff: PathLike | None = None,
        genes: PathLike | None = None,
        translate: bool = False,
        taxa: Paths = None,
        features: Paths = None,
        network: Paths = None,
        aliases: Paths = None,
        hits: PathLike | None = None,
        embeddings: PathLike | None = None,
    ) -> pa.Table:
        """The table that `gograph.predict` writes. Its docs have the other arguments.

        Args:
            proteins: Sequences by id, a FASTA file, or a list of ids of the model's own proteins.
            taxon: The organism, by name or NCBI id, of proteins that have none.

        Returns:
            The columns protein (or gene), term, score, probability, aspect and name. The schema's
            metadata has, as JSON, `unscored` (each such protein, with the reason) and `notices`.

        Example:
            >>> model.predict({"g1": "MKVLAAGIVGLLLAQPSFA"}, taxon=3702).to_pandas()
        """
        check_selection(min_score, max_terms, min_ic)
        evidence = EvidenceFiles.of(features, network, aliases, hits, embeddings, taxon, taxa)
        annotation = Annotation(self.bundle, evidence, aspect, min_score, ontology, gff, genes)
        select = Selection.of(self.bundle, annotation.ontology, specific, max_terms, min_ic)
        tables = []
        unscored: dict[str, str] = {}
        with annotation.reading(proteins, translate):
            for block in annotation.blocks():
                tables.append(arrow_table(select(block.subjects), annotation.subject))
                unscored |= _unscored(block.routes)
        _tell(notices := annotation.notices(), unscored)
        about = {"unscored": unscored, "notices": [*annotation.organisms.warnings, *notices]}
        metadata = {key: json.dumps(value) for key, value in about.items()}
        return pa.concat_tables(tables).replace_schema_metadata(metadata)

    def scores(
        self,
        proteins: Query,
        aspect: str | None = None,
        taxon: int | str = 0,
        *,
        translate: bool = False,
        taxa: Paths = None,
        features: Paths = None,
        network: Paths = None,
        aliases: Paths = None,
        hits: PathLike | None = None,
        embeddings: PathLike | None = None,
    ) -> ScoreArray:
        """All of one aspect's scores, unrounded, under the true path rule and taxon constraints.

        Args:
            proteins: As for `predict`, as are the keyword arguments.
            aspect: "mf", "bp" or "cc". A model of one aspect needs none.
            taxon: The organism, by name or NCBI id, of proteins that have none.

        Returns:
            A row for each protein, and a column for each term that the model was trained on.

        Example:
            >>> scores = model.scores(["P06213"], aspect="mf")
            >>> scores.terms[scores.values[0].argmax()]
        """
        key, *more = aspects_of(self.bundle, aspect)
        if more:
            raise GographError(f"scores are for one aspect; give one of {', '.join(self.aspects)}")
        evidence = EvidenceFiles.of(features, network, aliases, hits, embeddings, taxon, taxa)
        with targets_of(self.bundle, proteins, evidence, translate) as targets:
            return self._scores(targets, key)

    def _scores(self, targets: Targets, key: str) -> ScoreArray:
        organisms = Organisms(self.bundle, targets.sample)
        terms = self.bundle.models[key].task.terms
        values = np.zeros((targets.count, len(terms)), np.float32)
        start, routes = 0, []
        unscored: dict[str, str] = {}
        for batch in targets.batches:
            scored = score_batch(self.bundle, batch, [key], organisms)
            for each in scored.scores.values():
                columns = np.searchsorted(terms, each.terms)
                for positions, block in each.chunks():
                    rows = start + scored.positions[positions]
                    values[rows[:, None], columns] = np.asarray(block)[: len(rows)]
            organisms.record(batch.taxa, scored.taxa, scored.routes.scored)
            start += len(batch.names)
            routes.append(scored.routes)
            unscored |= _unscored(scored.routes)
        _tell(organisms.notices, unscored)
        return ScoreArray(
            values,
            list(targets.names()),
            self.bundle.ontology.ids[terms].tolist(),
            np.concatenate([part.routes[key] for part in routes]),
            np.concatenate([part.notes for part in routes]),
        )


ModelSource: TypeAlias = PathLike | Run | Bundle | LoadedModel | None


def load(run: ModelSource = None, plugin: Plugins = ()) -> LoadedModel:
    """Open a model, for predictions and scores in memory. `predict` and `explain` open theirs here.

    Args:
        run: A run's folder, a model folder copied out of one, or what `train` returns. None is
            the built-in model.
        plugin: Python files that define methods; see docs/extending.md.

    Example:
        >>> model = gograph.load("runs/best")
        >>> table = model.predict("proteins.faa", taxon="Zea mays")
    """
    load_plugins(plugin)
    runtime.start()
    run = builtin_folder() if run is None else run
    if isinstance(run, str | os.PathLike):
        return LoadedModel(load_bundle(run), Path(run))
    return LoadedModel(run) if isinstance(run, Bundle) else LoadedModel(run.bundle, run.folder)


def _unscored(routes: Routes) -> dict[str, str]:
    pairs = zip(routes.ids[~routes.scored], routes.notes[~routes.scored], strict=True)
    return {name: note or "no evidence that this model can score it by" for name, note in pairs}


def _tell(notices: list[str], unscored: dict[str, str]) -> None:
    for notice in notices:
        say(notice)
    if unscored:
        say(f"{len(unscored):,} unscored: {examples(unscored)}")
