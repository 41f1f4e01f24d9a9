"""Code from outside the package: a file that the user names, or an installed entry point."""

import hashlib
import sys
import traceback
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from gograph.core.errors import GographError

GROUP = "gograph.methods"


def installed() -> dict[str, EntryPoint]:
    """The entry points that installed packages offer, by name. Listing them imports nothing."""
    return {entry.name: entry for entry in entry_points(group=GROUP)}


def load_entry(entry: EntryPoint) -> Any:
    try:
        return entry.load()
    except Exception as error:
        raise GographError(
            f"the installed plugin {entry.name!r} ({entry.value}) cannot be imported: "
            f"{type(error).__name__}: {error}; repair or uninstall its package"
        ) from error


def run_file(path: Path) -> ModuleType:
    """The file as a module. It runs once, and again only after it has been edited."""
    if not path.is_file():
        raise GographError(f"there is no plugin file {path}; give the path of a Python file")
    source = path.read_bytes()
    name = f"gograph_plugin_{hashlib.sha256(source).hexdigest()[:12]}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)  # dataclasses look their module up there
        module.__file__ = str(path)
        try:
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        except Exception as error:
            del sys.modules[name]
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == str(path)]
            place = f"{path}, line {lines[-1]}" if lines else path
            raise GographError(f"plugin {place}: {type(error).__name__}: {error}") from error
    return sys.modules[name]
