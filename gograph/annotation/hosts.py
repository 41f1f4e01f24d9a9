"""One annotation on several hosts. Each scores whole batches, and the first gets the results."""

import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields

import jax
import numpy as np
import xxhash

from gograph.annotation.pipeline import AnnotatedBlock, Annotation
from gograph.core.ontology import Ontology
from gograph.core.predictions import Predictions, Routes
from gograph.data.store import checksum
from gograph.methods.config import method_to_dict
from gograph.runs.bundle import Model
from gograph.runs.evidence import tool_versions
from gograph.training import distributed

_NUMBERS = [field.name for field in fields(Predictions) if field.name not in ("ontology", "ids")]


def annotate(annotation: Annotation, take: Callable[[AnnotatedBlock], None]) -> None:
    """Gives `take` every block, on the first process. The number of processes changes none."""
    if distributed.process_count() == 1:
        for block in annotation.blocks():
            take(block)
        return
    _require_one_job(annotation)
    targets, ontology = annotation.targets, annotation.bundle.ontology

    def score(parts: list[range]) -> bytes:
        [positions] = parts
        return _packed(annotation.score(targets.batch(np.array(positions))))

    def collect(data: bytes) -> None:
        for pairs, routes in _unpacked(data, ontology, list(annotation.cuts)):
            take(annotation.finish(pairs, routes))
            advance(len(routes.ids))

    with annotation.progress() as advance:
        parts = targets.parts(distributed.process_count())
        distributed.share_work(parts, score, collect, at_once=1)


def _require_one_job(annotation: Annotation) -> None:
    """A host with another model, or with no DIAMOND, would quietly score its share differently."""
    bundle, evidence = annotation.bundle, annotation.evidence
    with distributed.together():
        job = {
            "models": [method_to_dict(bundle.method), *map(_digests, bundle.models.values())],
            "proteins": annotation.targets.digest,
            "evidence": [evidence.taxon, *map(checksum, evidence.paths)],
            "settings": [annotation.cuts, bundle.decoy_filter is None],
            **tool_versions(bundle.proteins),
        }
    distributed.require_same(**job)


def _digests(model: Model) -> list[str]:
    arrays = jax.tree.leaves([model.state, model.task.train.rows, model.task.train.matrix.indices])
    return [xxhash.xxh3_64_hexdigest(np.asarray(array).tobytes()) for array in arrays]


def _packed(blocks: Iterable[tuple[Predictions, Routes]]) -> bytes:
    """As plain arrays and not a pickle, so that nothing that arrives from the network is run."""
    stream = io.BytesIO()
    for pairs, routes in blocks:
        texts = np.array([routes.ids, routes.notes, *routes.routes.values(), *routes.via.values()])
        for array in texts.astype(str), *(getattr(pairs, name) for name in _NUMBERS):
            np.save(stream, array, allow_pickle=False)
    return stream.getvalue()


def _unpacked(
    data: bytes, ontology: Ontology, aspects: list[str]
) -> Iterator[tuple[Predictions, Routes]]:
    stream = io.BytesIO(data)
    while stream.tell() < len(data):
        ids, notes, *names = np.load(stream).astype(object)
        routes = dict(zip(aspects, names[: len(aspects)], strict=True))
        via = dict(zip(aspects, names[len(aspects) :], strict=True))
        numbers = {name: np.load(stream) for name in _NUMBERS}
        yield Predictions(ontology, ids, **numbers), Routes(ids, routes, via, notes)
