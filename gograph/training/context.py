"""Where a fit runs and what it reports to."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import jax

Line: TypeAlias = dict[str, Any]  # of a run's history


@dataclass(frozen=True)
class FitContext:
    """What `Method.fit` needs besides data. `FitContext()` fits in memory, on every device."""

    folder: Path | None = None  # this fit's own place for checkpoints
    history: Callable[[Line], None] = lambda line: None
    replay: Callable[[Line], None] = lambda line: None  # for lines that a checkpoint brings back
    devices: tuple[jax.Device, ...] = field(default_factory=lambda: tuple(jax.local_devices()))
    tags: dict[str, Any] = field(default_factory=dict)
    checkpoint_seconds: float | None = None  # between checkpoints; None: by the model's size
    profile: Path | None = None  # where to write a profiler trace
    # (run folder, aspect) -> the state of a finished run that an ensemble reuses
    finished: Mapping[tuple[str, str], Any] = field(default_factory=dict)
    # Another thread can set it to make training save a checkpoint and stop, as SIGTERM does.
    halt: threading.Event = field(default_factory=threading.Event)

    def part(self, **tags: Any) -> "FitContext":
        """The context of one aspect, component or model; its history lines carry the tags."""
        name = "-".join(f"{key}-{value}" for key, value in tags.items())
        return replace(self, folder=self.folder and self.folder / name, tags=self.tags | tags)

    @property
    def name(self) -> str:
        return ", ".join(f"{key} {value}" for key, value in self.tags.items())

    def record(self, **values: Any) -> None:
        """Add a line to the run's history."""
        self.history(self.tags | values)
