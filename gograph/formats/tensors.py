"""Nested dicts of arrays as one safetensors file."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from gograph.core.errors import GographError


def save_tensors(tree: dict[str, Any], path: Path, notes: Any = None) -> None:
    """A tensor is named by its keys, joined with "/". `notes` is any JSON to keep with them."""
    tensors: dict[str, np.ndarray] = {}

    def outline(node: Any, name: str) -> Any:
        if isinstance(node, dict):
            return {key: outline(item, f"{name}/{key}".lstrip("/")) for key, item in node.items()}
        # safetensors writes a buffer as it lies in memory, whatever the array's strides.
        tensors[name] = np.asarray(node, order="C")
        return name

    metadata = {"tree": json.dumps(outline(tree, "")), "notes": json.dumps(notes)}
    try:
        save_file(tensors, path, metadata)
    except SafetensorError as error:
        raise OSError(f"cannot write {path}: {error}") from None


def load_tensors(path: Path) -> tuple[dict[str, Any], Any]:
    """The tree and the notes."""
    try:
        with safe_open(path, "numpy") as file:

            def filled(node: Any) -> Any:
                if isinstance(node, dict):
                    return {key: filled(item) for key, item in node.items()}
                return file.get_tensor(node)

            metadata = file.metadata()
            return filled(json.loads(metadata["tree"])), json.loads(metadata["notes"])
    except SafetensorError as error:
        raise GographError(f"{path} is damaged ({error}); copy it again, or retrain") from None
