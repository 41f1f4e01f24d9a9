"""gograph's `.npz` of `vectors`, `ids` and `model`, written a block at a time."""

import struct
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

_IDS_AT_ONCE = 65_536
_ALIGNMENT = 64
_HEADER_BYTES = 30 + 20  # a ZIP member's header and its ZIP64 field, without the name
_PADDING_FIELD = 0xD935  # the id that ZIP tools use for an extra field that only aligns the data


class VectorFile:
    """Writes the arrays in turn, uncompressed, so that they can be mapped back into memory."""

    def __init__(self, file: IO[bytes], archive: zipfile.ZipFile) -> None:
        self._file, self._archive = file, archive
        self._layouts: dict[str, dict[str, Any]] = {}

    @contextmanager
    def array(self, name: str, dtype: str, shape: tuple[int, ...]) -> Iterator[IO[bytes]]:
        """A stream to write all of one array's bytes to."""
        member = zipfile.ZipInfo(f"{name}.npy")
        padding = -(self._file.tell() + _HEADER_BYTES + len(member.filename) + 4) % _ALIGNMENT
        member.extra = struct.pack("<HH", _PADDING_FIELD, padding) + bytes(padding)
        with self._archive.open(member, "w", force_zip64=True) as stream:
            header = {"descr": dtype, "fortran_order": False, "shape": shape}
            npy.write_array_header_1_0(stream, header)
            self._layouts[name] = {"dtype": dtype, "shape": shape, "offset": self._file.tell()}
            yield stream

    def write_texts(
        self, name: str, texts: Iterable[str], shape: tuple[int, ...], longest: int
    ) -> None:
        dtype, remaining = f"<U{max(longest, 1)}", iter(texts)
        with self.array(name, dtype, shape) as stream:
            while block := list(islice(remaining, _IDS_AT_ONCE)):
                stream.write(np.array(block, dtype).tobytes())

    def mapped(self, name: str) -> np.ndarray:
        """A written array, read-only. It outlasts the file's closing, renaming or deletion."""
        self._file.flush()
        end = self._file.tell()
        array = np.memmap(self._file, mode="r", **self._layouts[name])
        self._file.seek(end)
        return np.asarray(array)


@contextmanager
def vector_file(file: IO[bytes]) -> Iterator[VectorFile]:
    """`file` has to be open for reading too."""
    with zipfile.ZipFile(file, "w") as archive:
        yield VectorFile(file, archive)
