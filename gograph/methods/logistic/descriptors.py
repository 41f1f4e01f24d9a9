"""Fixed-width descriptions of sequences, as inputs to linear models and perceptrons."""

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
TRIAD_CLASSES = ("AGV", "C", "DE", "FILP", "HNQW", "KR", "MSTY")  # by dipole and side-chain volume
DESCRIBED_AT_ONCE = 2048  # sequences

_CODES = np.full(256, LETTERS, np.int32)
_CODES[list(AMINO_ACIDS.encode())] = np.arange(LETTERS)


def _class_of(classes: tuple[str, ...]) -> Ints:
    """Each code's class. The unknown letter has the number after the last."""
    numbers = {letter: number for number, members in enumerate(classes) for letter in members}
    return np.array([*map(numbers.get, AMINO_ACIDS), len(classes)])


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


def _triples(residues: _Residues, kinds: Ints, count: int) -> sparse.csr_array:
    """[proteins, count³] the frequencies of runs of three; a kind of `count` breaks a run."""
    letters = np.stack([np.roll(kinds, -shift) for shift in range(3)])
    whole = (residues.after >= 2) & (letters < count).all(axis=0)
    triples = ((letters[0] * count + letters[1]) * count + letters[2])[whole]
    totals = np.bincount(residues.owner[whole], minlength=len(residues.lengths))
    places = np.int32(triples), np.int32(offsets_of(totals))
    shares = np.repeat(1 / totals.clip(min=1), totals)
    counts = sparse.csr_array((shares, *places), (len(totals), count**3), np.float32)
    counts.sum_duplicates()
    return counts


def trimers(sequences: Sequences, rows: Ints) -> sparse.csr_array:
    """[rows, 8000] square roots of the 3-mers' frequencies, so that each row has length 1."""
    residues = _Residues(sequences, rows)
    return _triples(residues, residues.codes, LETTERS).sqrt()


def conjoint_triads(sequences: Sequences, rows: Ints) -> Floats:
    """[rows, 343] counts of 3-mers over seven classes (Shen et al. 2007), as (n − min) / max."""
    residues = _Residues(sequences, rows)
    classes = _class_of(TRIAD_CLASSES)[residues.codes]
    shares = _triples(residues, classes, len(TRIAD_CLASSES)).toarray()
    least, most = shares.min(axis=1, keepdims=True), shares.max(axis=1, keepdims=True)
    return (shares - least) / most.clip(min=1e-9)


def biophysical(sequences: Sequences, rows: Ints) -> Floats:
    """[rows, 135] length, composition whole and by region, class transitions and hydropathy."""
    residues = _Residues(sequences, rows)
    kinds, classes = len(CLASSES), _class_of(CLASSES)[residues.codes]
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


DESCRIPTORS = {"3-mers": trimers, "triads": conjoint_triads, "biophysics": biophysical}


def describe(kind: str, sequences: Sequences, rows: Ints) -> sparse.csr_array | Floats:
    """One of `DESCRIPTORS`, some sequences at a time: each residue takes many bytes meanwhile."""
    pieces = np.split(rows, range(DESCRIBED_AT_ONCE, len(rows), DESCRIBED_AT_ONCE))
    parts = [DESCRIPTORS[kind](sequences, piece) for piece in pieces]
    return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.concatenate(parts)
