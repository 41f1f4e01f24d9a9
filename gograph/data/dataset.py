"""What `prepare` makes and `train` reads."""

from dataclasses import dataclass
from typing import Any

from gograph.core.ontology import Ontology
from gograph.core.proteins import Proteins
from gograph.core.task import Labels, Task


@dataclass(frozen=True, eq=False)
class Dataset:
    ontology: Ontology
    proteins: Proteins
    tasks: dict[str, Task]  # by aspect; only those with training labels
    test: dict[str, Labels]  # by aspect; kept apart from the tasks, which methods see
    manifest: dict[str, Any]
