"""What training reports as it goes: `history.jsonl`, and TensorBoard's event files."""

import json
import threading
from collections import defaultdict
from pathlib import Path

from gograph.runs.run import HISTORY
from gograph.training.context import Line

TENSORBOARD = "tensorboard"  # its folder inside a run
_SUFFIX = ".gograph"  # ends the name of an event file, so that no one else's is ever deleted
_NAMING = ("aspect", "stage", "component", "model")  # the keys that say whose line it is


def event_files(folder: Path) -> list[Path]:
    return sorted((folder / TENSORBOARD).glob(f"events.out.tfevents.*{_SUFFIX}"))


class EventLog:
    """A history's figures as TensorBoard scalars, by epoch, named as in "loss/mf/model-0"."""

    def __init__(self, folder: Path) -> None:
        from tensorboardX import SummaryWriter  # slow to import, and seldom needed

        self._writer = SummaryWriter(str(folder.resolve() / TENSORBOARD), filename_suffix=_SUFFIX)

    def add(self, line: Line) -> None:
        parts = (f"{key}-{line[key]}" for key in _NAMING[1:] if key in line)
        whose = "/".join([line["aspect"], *parts])
        for key, value in line.items():
            if isinstance(value, float):
                self._writer.add_scalar(f"{key}/{whose}", value, line.get("epoch", 0))
        self._writer.flush()

    def close(self) -> None:
        self._writer.close()


class History:
    """Writes a run's lines into a folder, if it is given one, and adds up their seconds.

    Checkpoints hold their own epochs' lines. A resumed run starts the files afresh and replays
    those lines, so every epoch stands once however the run was stopped.
    """

    def __init__(self, folder: Path | None, tensorboard: bool = False) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self.seconds: dict[str, float] = defaultdict(float)  # by aspect
        self.earlier_seconds: dict[str, float] = defaultdict(float)
        if folder:
            for path in [folder / HISTORY, *event_files(folder)]:
                path.unlink(missing_ok=True)
            (folder / HISTORY).touch()
        self._events = EventLog(folder) if folder and tensorboard else None

    def record(self, line: Line) -> None:
        self._add(line, self.seconds)

    def replay(self, line: Line) -> None:
        self._add(line, self.earlier_seconds)

    def close(self) -> None:
        if self._events:
            self._events.close()

    def _add(self, line: Line, seconds: dict[str, float]) -> None:
        with self._lock:
            seconds[line["aspect"]] += sum(line[key] for key in line if key.endswith("_seconds"))
            if self._folder:
                with (self._folder / HISTORY).open("a") as file:
                    file.write(json.dumps(line) + "\n")
            if self._events:
                self._events.add(line)
