"""Sequences that carry too little to annotate. Any method would still give them its usual terms."""

import numpy as np

from gograph.core.evidence import UNKNOWN_RESIDUE

SHORTEST = 10  # known residues
NEARLY_ALL = 0.8
NOT_A_PROTEIN = "not annotated: it has no homologue, and reads like a shuffled sequence"
TOO_SHORT, TOO_UNIFORM = "too short to annotate", "not annotated: nearly all"  # how notes begin


def too_little(sequence: bytes) -> str:
    """Why a sequence gets no terms, or "" if it may. An empty one is missing, not judged."""
    if not sequence:
        return ""
    if len(sequence) < SHORTEST:
        return f"{TOO_SHORT}: {len(sequence)} residues"
    counts = np.bincount(np.frombuffer(sequence, np.uint8), minlength=128)
    known = len(sequence) - counts[ord(UNKNOWN_RESIDUE)]
    if known < SHORTEST or len(sequence) - known >= NEARLY_ALL * len(sequence):
        return f"{TOO_UNIFORM} X"
    counts[ord(UNKNOWN_RESIDUE)] = 0
    if counts.max() >= NEARLY_ALL * known:
        return f"{TOO_UNIFORM} one letter, {chr(counts.argmax())}"
    return ""
