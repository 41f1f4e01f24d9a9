"""Nested dicts of arrays as one safetensors file, with a checksum."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from gograph.core.files import damaged

Tensors = dict[str, np.ndarray]

_ZEROS = 16  # so many in a row do not occur in weights that began as random numbers


def save_tensors(tree: dict[str, Any], path: Path, notes: Any = None) -> None:
    """A tensor is named by its keys, joined with "/". `notes` is any JSON to keep with them."""
    tensors: Tensors = {}

    def outline(node: Any, name: str) -> Any:
        if isinstance(node, dict):
            return {key: outline(item, f"{name}/{key}".lstrip("/")) for key, item in node.items()}
        # safetensors writes a buffer as it lies in memory, whatever the array's strides.
        tensors[name] = np.asarray(node, order="C")
        return name

    metadata = {"tree": json.dumps(outline(tree, "")), "notes": json.dumps(notes)}
    # safetensors makes its file private, so the mode is taken from an ordinary new file.
    path.touch()
    mode = path.stat().st_mode
    try:
        save_file(tensors, path, metadata | {"checksum": _checksum(tensors, metadata)})
    except SafetensorError as error:
        raise OSError(f"cannot write {path}: {error}") from None
    path.chmod(mode)


def load_tensors(path: Path) -> tuple[dict[str, Any], Any]:
    """The tree and the notes. A damaged file is refused."""

    def filled(node: Any) -> Any:
        if isinstance(node, dict):
            return {key: filled(item) for key, item in node.items()}
        return tensors[node]

    try:
        path.open("rb").close()  # safetensors calls a file missing when it may not be read
        with safe_open(path, "numpy") as file:
            names, metadata = file.keys(), file.metadata()
            tensors = {name: file.get_tensor(name) for name in names}
        tree, notes = filled(json.loads(metadata["tree"])), json.loads(metadata["notes"])
    except FileNotFoundError:
        raise damaged(path, "it is missing") from None
    except (SafetensorError, ValueError, KeyError, TypeError) as error:
        raise damaged(path, str(error)) from None
    if "checksum" not in metadata:  # as format 1 wrote them
        if _has_zeroed_tail(path, tensors):
            raise damaged(path, "it ends in zeros")
    elif metadata["checksum"] != _checksum(tensors, metadata):
        raise damaged(path, "its contents have changed since it was written")
    return tree, notes


def _checksum(tensors: Tensors, metadata: dict[str, str]) -> str:
    digest = xxhash.xxh3_64((metadata["tree"] + metadata["notes"]).encode())
    for name in sorted(tensors):
        digest.update(tensors[name].reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def _has_zeroed_tail(path: Path, tensors: Tensors) -> bool:
    """Whether the file ends in zeros, and a layer's weights do too, as after a broken copy."""
    with path.open("rb") as file:
        file.seek(-_ZEROS, 2)
        if any(file.read()):
            return False
    return any(
        tensor.size >= _ZEROS and not tensor.reshape(-1)[-_ZEROS:].any()
        for name, tensor in tensors.items()
        if name.endswith("kernel") and not name.startswith("fusion/")  # the fusion starts from 0
    )
