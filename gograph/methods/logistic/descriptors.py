"""Fixed-width descriptions of sequences, as inputs to linear models."""

import numpy as np
from scipy import sparse

from gograph.core.arrays import Bools, Floats, Ints, offsets_of, spans
from gograph.core.evidence import AMINO_ACIDS, Sequences

LETTERS = len(AMINO_ACIDS)  # also the code of the unknown letter
CLASSES = ("AG", "C", "DE", "FWY", "HKR", "ILMV", "NQST", "P")
# Kyte and Doolittle's scale, in the order of AMINO_ACIDS, then 0 for the unknown letter.
HYDROPATHY = np.array(
    [18, 25, -35, -35, 28, -4, -32, 45, -39, 38, 19, -35, -16, -35, -45, -8, -7, 42, -9, -13, 0]
) / np.float32(10)
END = 30  # residues that count as a terminus
HELIX, MEMBRANE = 19, 1.6  # a membrane helix's length, and its least mean hydropathy
LAGS = (1, 2, 3, 4, 7)

_CODES = np.full(256, LETTERS, np.int32)
_CODES[list(AMINO_ACIDS.encode())] = np.arange(LETTERS)
_CLASS_OF = np.array(
    [next(i for i, members in enumerate(CLASSES) if letter in members) for letter in AMINO_ACIDS]
    + [len(CLASSES)]
)


class _Residues:
    """Some proteins' residues, end to end."""

    def __init__(self, sequences: Sequences, rows: Ints) -> None:
        self.lengths = sequences.lengths[rows]
        self.codes = _CODES[sequences.letters[spans(sequences.offsets[rows], self.lengths)]]
        self.owner = np.repeat(np.arange(len(rows)), self.lengths)
        self.before = np.arange(len(self.codes)) - offsets_of(self.lengths)[self.owner]
        self.after = self.lengths[self.owner] - 1 - self.before

    def mean(self, values: Floats | Bools) -> Floats:
        """[proteins] of [residues] values."""
        return np.bincount(self.owner, values, len(self.lengths)) / self.lengths.clip(min=1)

    def shares(self, kinds: Ints, count: int) -> Floats:
        """[proteins, count] each kind's share; a residue whose kind is `count` is left out."""
        cells = self.owner * (count + 1) + kinds
        tally = np.bincount(cells, minlength=len(self.lengths) * (count + 1))
        tally = tally.reshape(-1, count + 1)[:, :count]
        return tally / tally.sum(axis=1, keepdims=True).clip(min=1)


def trimers(sequences: Sequences, rows: Ints) -> sparse.csr_array:
    """[rows, 8000] square roots of the 3-mers' frequencies, so that each row has length 1."""
    residues = _Residues(sequences, rows)
    letters = np.stack([np.roll(residues.codes, -shift) for shift in range(3)])
    whole = (residues.after >= 2) & (letters < LETTERS).all(axis=0)
    kinds = ((letters[0] * LETTERS + letters[1]) * LETTERS + letters[2])[whole]
    totals = np.bincount(residues.owner[whole], minlength=len(rows))
    parts = (np.repeat(1 / totals.clip(min=1), totals), kinds, offsets_of(totals))
    counts = sparse.csr_array(parts, shape=(len(rows), LETTERS**3), dtype=np.float32)
    counts.sum_duplicates()
    return counts.sqrt()


def biophysical(sequences: Sequences, rows: Ints) -> Floats:
    """[rows, 135] length, composition whole and by region, class transitions and hydropathy."""
    residues = _Residues(sequences, rows)
    kinds, classes = len(CLASSES), _CLASS_OF[residues.codes]
    third = 3 * residues.before // residues.lengths[residues.owner]
    regions = [residues.before < END, residues.after < END, *(third == i for i in range(3))]
    following = np.roll(classes, -1)
    paired = (residues.after >= 1) & (classes < kinds) & (following < kinds)
    composition = residues.shares(residues.codes, LETTERS)
    shares = [
        composition,
        residues.shares(np.where(paired, classes * kinds + following, kinds**2), kinds**2),
        *(residues.shares(np.where(region, classes, kinds), kinds) for region in regions),
    ]

    hydropathy = HYDROPATHY[residues.codes]
    windows = np.convolve(np.pad(hydropathy, (0, HELIX)), np.ones(HELIX) / HELIX, "valid")[:-1]
    windows[residues.after < HELIX - 1] = HYDROPATHY.min()
    peaks = np.full((2, len(rows)), HYDROPATHY.min())
    np.maximum.at(peaks[0], residues.owner, windows)
    np.maximum.at(peaks[1], residues.owner[regions[0]], windows[regions[0]])  # a signal peptide
    share = dict(zip(AMINO_ACIDS, composition.T, strict=True))
    summaries = [
        np.log1p(residues.lengths),
        share["K"] + share["R"] - share["D"] - share["E"],
        (composition**2).sum(axis=1),
        residues.mean(windows > MEMBRANE),
        *peaks,
        *(
            residues.mean(hydropathy * np.roll(hydropathy, -lag) * (residues.after >= lag))
            for lag in LAGS
        ),
    ]
    return np.column_stack([*map(np.sqrt, shares), *summaries]).astype(np.float32)
