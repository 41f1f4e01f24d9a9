"""A model's saved progress: Orbax checkpoints while it trains, and one file once it is done."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gograph.core.errors import GographError
from gograph.core.files import replacing
from gograph.formats.tensors import load_tensors, save_tensors
from gograph.training.job import Fitted

if TYPE_CHECKING:
    from gograph.training.manager import Manager


class Checkpoints:
    """Used by one process, which holds whole copies, so any number of devices can resume them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._steps, self._fitted = self.folder / "steps", self.folder / "fitted.safetensors"
        self._manager: Manager | None = None

    def _open(self) -> "Manager":
        if self._manager is None:
            # Orbax is slow to import, and a short run never needs it.
            from gograph.training.manager import Manager

            self._manager = Manager(self._steps)
        return self._manager

    def latest(self) -> tuple[dict[str, Any], Any] | None:
        """The arrays and notes of the last complete checkpoint."""
        with _reading(self._steps):
            return self._open().latest() if self._steps.exists() else None

    def save(self, step: int, arrays: dict[str, Any], notes: Any) -> None:
        """Returns at once. The previous checkpoint stays until this one is complete."""
        try:
            self._open().save(step, arrays, notes)
        except OSError as error:
            raise self._unwritable(error) from None

    def wait(self) -> None:
        """Until the last save is complete."""
        manager, self._manager = self._manager, None
        try:
            if manager:
                manager.close()
        except OSError as error:
            raise self._unwritable(error) from None

    def fitted(self) -> Fitted | None:
        with _reading(self._fitted):
            return Fitted(*load_tensors(self._fitted)) if self._fitted.exists() else None

    def finish(self, fitted: Fitted) -> None:
        self.wait()
        try:
            with replacing(self._fitted) as draft:
                save_tensors(fitted.variables, draft, fitted.history)
        except OSError as error:
            raise self._unwritable(error) from None
        shutil.rmtree(self._steps, ignore_errors=True)

    @staticmethod
    def _unwritable(error: OSError) -> GographError:
        return GographError(
            f"saving a checkpoint failed ({error}); any earlier one is kept, so free some disk "
            "space and run the same command to resume"
        )


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except GographError as error:
        cause = str(error).rpartition("; ")[0]
    except (ValueError, KeyError, TypeError, FileNotFoundError) as error:  # from Orbax's own files
        cause = f"{path} is damaged ({error})"
    else:
        return
    raise GographError(f"{cause}; add --overwrite, which trains that model afresh")


def discard_damaged(folder: Path) -> None:
    """Delete each checkpoint under a folder that cannot be read. The others can still resume."""
    for steps in list(folder.rglob("steps")):
        checkpoints = Checkpoints(steps.parent)
        try:
            checkpoints.latest()
        except GographError:
            shutil.rmtree(steps)
        checkpoints.wait()
    for path in list(folder.rglob("*.safetensors")):
        if "steps" not in path.relative_to(folder).parts:
            try:
                load_tensors(path)
            except GographError:
                path.unlink()
