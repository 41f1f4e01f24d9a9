"""The rules that a figure was measured under. Figures compare only within one protocol."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gograph.core.arrays import Floats, Ints
from gograph.core.errors import GographError, unknown
from gograph.core.ontology import Ontology

PROPAGATIONS = ("max", "fill", "none")
FINEST_STEP = 1e-4
MIN_PROTEINS = {"mf": 25, "bp": 150, "cc": 25}  # that a term needs in the DeepGOA paper


@dataclass(frozen=True)
class Protocol:
    name: str
    propagation: str = "none"
    step: float = 0.01
    from_zero: bool = False  # the thresholds run from 0 to 1, and not from `step` to 1 - `step`
    roots: bool = False
    root_only: bool = False  # a protein with no true term but the root counts against recall
    all_proteins: bool = True  # averages are over all, even those with no true term of any weight
    max_terms: int | None = None  # cafaeval's cap, which lets one more term through
    ranked_terms: int | None = None  # for pair AUPR, a protein's other terms tie last
    by_term: bool = False  # M-AUPR and its groups
    kept_terms: bool = False  # only frequent terms count; AUC, AUPRC, PR50, and Smin by their IC
    by_knowledge: bool = False  # the score is a mean over no, limited and partial knowledge
    origin: str = ""  # whose rules these are, where the name does not say

    def __post_init__(self) -> None:
        if self.propagation not in PROPAGATIONS:
            raise unknown("propagation", self.propagation, PROPAGATIONS)
        if not FINEST_STEP <= self.step <= 0.5:
            raise GographError(f"--step must be from {FINEST_STEP} to 0.5, not {self.step}")
        if self.max_terms is not None and self.max_terms < 1:
            raise GographError(f"--max_terms must be at least 1, not {self.max_terms}")

    @property
    def thresholds(self) -> Floats:
        if self.from_zero:
            return np.arange(0, 1 + self.step / 2, self.step).round(12).clip(max=1)
        # CAFA's thresholds are these very floats. Some lie just above their decimal, so that a
        # score of 0.06 fails the sixth.
        return np.arange(self.step, 1, self.step)

    def terms(self, ontology: Ontology, aspect: str) -> Ints:
        """An aspect's terms, with or without its root."""
        terms = ontology.terms_of(aspect)
        return terms if self.roots else terms[~ontology.roots[terms]]

    def with_exclusions(self) -> "Protocol":
        """The rules under known terms or terms of interest, which CAFA-evaluator-PK defines."""
        return replace(self, root_only=False, all_proteins=False)

    @property
    def settings(self) -> dict[str, Any]:
        """Those that a flag can change."""
        names = ("propagation", "step", "roots", "max_terms")
        return {name: getattr(self, name) for name in names}

    def __str__(self) -> str:
        cap = f", term cap {self.max_terms}" if self.max_terms else ""
        roots = "counted" if self.roots else "left out"
        settings = f"propagation {self.propagation}, step {self.step}, roots {roots}{cap}"
        return f"{self.name} ({f'{self.origin}; ' if self.origin else ''}{settings})"


_KAGGLE = Protocol(
    "kaggle", "fill", step=0.001, root_only=True, max_terms=500, origin="CAFA 5's, not CAFA 6's"
)
PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        Protocol("cafa", "max", root_only=True),
        _KAGGLE,
        replace(_KAGGLE.with_exclusions(), name="cafa6", origin="", by_knowledge=True),
        Protocol("deepgraphgo", from_zero=True, ranked_terms=200, by_term=True),
        Protocol("deepgoa", kept_terms=True),
    )
}


def protocol_named(name: str, **settings: Any) -> Protocol:
    """A protocol, changed by those of the settings that are not None."""
    if name not in PROTOCOLS:
        raise unknown("protocol", name, PROTOCOLS)
    return replace(PROTOCOLS[name], **{k: v for k, v in settings.items() if v is not None})
