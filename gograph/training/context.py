"""Where a fit runs and what it reports to."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import jax


@dataclass(frozen=True)
class Context:
    """What `Method.fit` needs besides data. `Context()` fits in memory, on every device."""

    folder: Path | None = None  # this fit's own place for checkpoints
    history: Callable[[dict[str, Any]], None] = lambda line: None
    devices: tuple[jax.Device, ...] = field(default_factory=lambda: tuple(jax.devices()))
    tags: dict[str, Any] = field(default_factory=dict)

    def part(self, **tags: Any) -> "Context":
        """The context of one aspect, component or model; its history lines carry the tags."""
        name = "-".join(f"{key}-{value}" for key, value in tags.items())
        return replace(self, folder=self.folder and self.folder / name, tags=self.tags | tags)

    @property
    def name(self) -> str:
        return ", ".join(f"{key} {value}" for key, value in self.tags.items())

    def record(self, **values: Any) -> None:
        """Add a line to the run's history."""
        self.history(self.tags | values)
