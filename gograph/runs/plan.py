"""What a run is to learn from, after every check that takes no compute."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from gograph.core.arrays import Ints
from gograph.core.errors import GographError
from gograph.core.ontology import parse_aspects
from gograph.core.task import Task
from gograph.data.dataset import Dataset
from gograph.methods.base import Method, State
from gograph.methods.config import method_to_dict, result_settings
from gograph.runs.evidence import check_needs
from gograph.runs.reuse import reuse_runs
from gograph.runs.run import IDENTITY
from gograph.taxonomy import find_taxon, lineage, taxon_rank

Species: TypeAlias = str | int | Iterable[str | int]


@dataclass(frozen=True, eq=False)
class Plan:
    method: Method
    dataset: Dataset
    tasks: dict[str, Task]
    reused: Mapping[tuple[str, str], State]  # the states of finished runs, by folder and aspect
    record: dict[str, Any]  # for `run.json`

    @property
    def digest(self) -> str:
        """Of all that decides the result."""
        decisive = [result_settings(self.method), *map(self.record.get, IDENTITY)]
        return hashlib.sha256(json.dumps(decisive, sort_keys=True).encode()).hexdigest()[:12]


def make_plan(
    method: Method,
    dataset: Dataset,
    aspect: str | Iterable[str] | None,
    species: Species,
    exclude_species: Species,
) -> Plan:
    """`dataset` is as `load_dataset` returned it."""
    data, taxa = dataset.manifest["folder"], dataset.proteins.taxa
    only, without = _taxa(species, taxa), _taxa(exclude_species, taxa)
    keep = (np.isin(taxa, only) | (not only)) & ~np.isin(taxa, without)
    aspects = list(dataset.tasks) if aspect is None else parse_aspects(aspect)
    if missing := [name for name in aspects if name not in dataset.tasks]:
        raise GographError(
            f"{data} has no {missing[0]} labels; choose --aspect from {', '.join(dataset.tasks)}"
        )
    tasks = {name: dataset.tasks[name].among(keep) for name in aspects}
    method, reused = reuse_runs(method, dataset, tasks)
    method = method.resolve(dataset.proteins)
    check_needs(method, dataset.proteins)
    for name, task in tasks.items():
        if not (len(task.train) and len(task.valid)):
            raise GographError(
                f"the chosen species have {len(task.train)} training and {len(task.valid)} "
                f"validation proteins in {name}; add species, or leave {name} out of --aspect"
            )
    record = {
        "config": method_to_dict(method),
        "data": data,
        "fingerprint": dataset.manifest["fingerprint"],
        "aspects": aspects,
        "species": only,
        "exclude_species": without,
    }
    return Plan(method, dataset, tasks, reused, record)


def _taxa(species: Species, taxa: Ints) -> list[int]:
    """The dataset's taxa that some names or ids stand for."""
    given = str(species).split(",") if isinstance(species, str | int | np.integer) else species
    names = [name for each in given or () if (name := str(each).strip())]
    present = np.unique(taxa[taxa > 0]).tolist() if names else []
    chosen: set[int] = set()
    for name in names:
        wanted = int(name) if name in map(str, present) else find_taxon(name)
        if not (found := [taxon for taxon in present if _stands_for(wanted, taxon)]):
            raise GographError(
                f"the dataset has no protein of species {name}; its taxa are: "
                + (", ".join(map(str, present[:30])) or "unknown, so prepare it with --taxa")
                + (", …" if len(present) > 30 else "")
            )
        chosen.update(found)
    return sorted(chosen)


def _stands_for(wanted: int, taxon: int) -> bool:
    """A taxon stands for everything in it. A strain also stands for its species, since one
    database files proteins under the strain and another under the species."""
    if wanted == taxon or wanted in lineage(taxon):
        return True
    return taxon in lineage(wanted) and "species" in map(taxon_rank, lineage(taxon))
