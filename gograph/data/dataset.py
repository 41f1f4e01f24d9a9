"""What `prepare` makes and `train` reads."""

from dataclasses import dataclass, field
from typing import Any

from gograph.core.ontology import Ontology
from gograph.core.proteins import Proteins
from gograph.core.task import Labels, Task


@dataclass(frozen=True, eq=False)
class Dataset:
    """Proteins, the tasks to learn, and the held-out labels, which no method sees.

    `test` is about proteins that had no label before. A split by time also has proteins that were
    annotated earlier and then gained terms: CAFA's limited- and partial-knowledge targets.
    """

    ontology: Ontology
    proteins: Proteins
    tasks: dict[str, Task]  # by aspect; only those with training labels
    test: dict[str, Labels]  # by aspect
    manifest: dict[str, Any]
    gained: dict[str, Labels] = field(default_factory=dict)  # by aspect: only the new terms
    earlier: dict[str, Labels] = field(default_factory=dict)  # what those proteins had in it
