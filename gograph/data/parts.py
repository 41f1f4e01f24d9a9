"""An ontology, proteins or labels on disk: JSON for names, and `.npy` arrays to memory-map.

Each part's files start with the part's name, so several parts can share a folder. Nothing here is
atomic: parts are written into a folder that the caller is drafting.
"""

import dataclasses
import json
from collections.abc import Iterator
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from scipy import sparse

from gograph.core.arrays import strings
from gograph.core.evidence import Embeddings, Evidence, Hits, Network, Sequences, Signatures
from gograph.core.files import damaged, read_versioned
from gograph.core.ontology import Ontology
from gograph.core.proteins import Proteins
from gograph.core.task import Labels
from gograph.data.consistency import Rules, pattern_rules

FORMAT_VERSION = 2

# The types that can be stored, with the fields that each had in format 1. A part that uses no
# other field is still written as format 1.
_FORMAT_1_FIELDS: dict[type, str] = {
    Ontology: "ids names aspects parents alt_ids obsolete slim release",
    Proteins: "ids taxa reference aliases sequences signatures embeddings network hits",
    Labels: "rows matrix",
    Sequences: "offsets letters",
    Signatures: "names matrix",
    Embeddings: "vectors present model",
    Network: "offsets neighbours weights present channel_names channels",
    Hits: "offsets targets bits identity",
}
_TYPES = {kind.__name__: kind for kind in _FORMAT_1_FIELDS}


@dataclasses.dataclass
class Encoding:
    """A part as its files will hold it.

    With `essentials`, fields that format 1 lacked are left out, unless they are a whole kind of
    evidence. They are detail that later versions keep from the same input files.
    """

    essentials: bool = False
    version: int = 1
    arrays: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)  # by file name

    def text(self, value: Any, name: str) -> str:
        entry = self._entry(value, name)
        return json.dumps({"format_version": self.version} | entry)

    def _entry(self, value: Any, name: str) -> Any:
        if type(value) in _FORMAT_1_FIELDS:
            fields = {key: self._entry(item, f"{name}.{key}") for key, item in self._fields(value)}
            return {"type": type(value).__name__, "fields": fields}
        if sparse.issparse(value):
            self._entry(value.indptr, f"{name}.indptr")
            self._entry(value.indices, f"{name}.indices")
            return {"type": "pattern", "shape": [int(size) for size in value.shape]}
        if isinstance(value, np.ndarray) and value.dtype == object:
            return {"type": "strings", "values": value.tolist()}
        if isinstance(value, np.ndarray):
            self.arrays[f"{name}.npy"] = value
            return {"type": "array"}
        if isinstance(value, dict):
            return {"type": "mapping", "values": dict(sorted(value.items()))}
        return value.item() if isinstance(value, np.generic) else value

    def _fields(self, value: Any) -> Iterator[tuple[str, Any]]:
        for field in dataclasses.fields(value):
            item = getattr(value, field.name)
            if field.name not in _FORMAT_1_FIELDS[type(value)].split():
                if item is None or (self.essentials and not isinstance(item, Evidence)):
                    continue
                self.version = FORMAT_VERSION
            yield field.name, item


def save_part(value: Any, folder: Path, name: str) -> int:
    """Returns the format version that it takes to read the part."""
    encoding = Encoding()
    (folder / f"{name}.json").write_text(encoding.text(value, name))
    for file, array in encoding.arrays.items():
        np.save(folder / file, array)
    return encoding.version


class PartReader:
    """Loads the parts of one folder. If no checksums vouch for them, it checks their arrays."""

    def __init__(self, folder: Path, verified: bool) -> None:
        self.folder, self.verified = folder, verified

    def load(self, name: str) -> Any:
        path = self.folder / f"{name}.json"
        entry = read_versioned(path, FORMAT_VERSION, ("type", "fields"))
        try:
            return self._decode(entry, name)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise damaged(path, "it does not describe its arrays") from None

    def check(self, name: str, rules: Rules) -> None:
        if not self.verified:
            for array, is_sound in rules:
                if not is_sound:
                    raise damaged(self.folder / f"{name}.{array}.npy", "it has impossible values")

    def _array(self, name: str) -> np.ndarray:
        path = self.folder / f"{name}.npy"
        try:
            # Copy-on-write, since SciPy sorts and prunes its arrays in place.
            return np.asarray(np.load(path, mmap_mode="c"))
        except FileNotFoundError:
            raise damaged(path, "it is missing") from None
        except (ValueError, EOFError, SyntaxError, TokenError):  # the last two from its header
            raise damaged(path, "it is cut short, or no array") from None

    def _decode(self, entry: Any, name: str) -> Any:
        match entry:
            case {"type": "array"}:
                return self._array(name)
            case {"type": "strings", "values": values}:
                return strings(values)
            case {"type": "mapping", "values": values}:
                return values
            case {"type": "pattern", "shape": [height, width]}:
                indices, indptr = self._array(f"{name}.indices"), self._array(f"{name}.indptr")
                self.check(name, pattern_rules(indptr, indices, (height, width)))
                marks = np.ones(len(indices), bool)
                return sparse.csr_array((marks, indices, indptr), (height, width))
            case {"type": kind, "fields": fields}:
                values = {key: self._decode(part, f"{name}.{key}") for key, part in fields.items()}
                if kind == "Hits" and "searched" not in values:  # as format 1 stored them
                    return Hits.of(**values)
                return _TYPES[kind](**values)
        return entry
