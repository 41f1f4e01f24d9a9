"""Translating coding sequences by the standard genetic code."""

from itertools import product

import numpy as np

from gograph.core.errors import GographError
from gograph.core.files import PathLike

# NCBI's table 1, with the bases in the order T, C, A, G. Table 11, of bacteria, archaea and
# plastids, differs from it only in its start codons.
_STANDARD = b"FFLLSSSSYY**CC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"
_OTHER_STARTS = (b"GTG", b"TTG", b"GUG", b"UUG")
_NUCLEOTIDES = b"TCAGUNRYSWKMBDHV"  # the four bases, U, and IUPAC's codes for an uncertain base
_TO_DIGITS = bytes.maketrans(_NUCLEOTIDES, bytes([0, 1, 2, 3, 0] + [4] * 11))
_RESIDUES = np.full((5, 5, 5), ord("X"), np.uint8)
for _codon, _residue in zip(product(range(4), repeat=3), _STANDARD, strict=True):
    _RESIDUES[_codon] = _residue


def translate(source: PathLike, name: str, letters: bytes) -> bytes:
    """The protein for upper-case bases, read from the first, without its final stop.

    A codon with an uncertain base gives X. A stop inside the sequence stays as `*`: gene sets
    have a few, in pseudogenes and selenoproteins, and many mean that this is no coding sequence.
    """
    if strange := letters.translate(None, _NUCLEOTIDES):
        raise GographError(
            f"{source}: {name} holds {strange.decode(errors='replace')[0]!r}, which is no base; "
            "for protein sequences, leave out --translate"
        )
    whole = letters[: len(letters) // 3 * 3].translate(_TO_DIGITS)
    protein = _RESIDUES[tuple(np.frombuffer(whole, np.uint8).reshape(-1, 3).T)].tobytes()
    if letters.startswith(_OTHER_STARTS):
        protein = b"M" + protein[1:]
    return protein.rstrip(b"*")
