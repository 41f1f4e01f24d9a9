"""From counts to the figures that are reported."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gograph.core.arrays import Floats, Ints
from gograph.metrics.bootstrap import interval, paired_test
from gograph.metrics.protocols import Protocol
from gograph.metrics.ranking import Ranks
from gograph.metrics.thresholds import Curve, ratio

# DeepGraphGO's Table 8 groups terms by how many training proteins have them.
FREQUENCY_GROUPS = {"10-30": (10, 30), "31-100": (31, 100), "101-300": (101, 300)}
FREQUENCY_GROUPS[">300"] = (301, np.iinfo(np.int64).max)


@dataclass(frozen=True, eq=False)
class Assessment:
    """One predictor's counts in one aspect."""

    protocol: Protocol
    plain: Curve
    weighted: Curve | None  # by information accretion
    structural: Curve | None  # by the information content of the ontology's shape
    ranked: Curve | None  # at quantiles of the true pairs' scores, to resample pair AUPR
    pairs: Ranks
    terms: Ranks | None
    training_counts: Ints | None  # the training proteins of each of `terms`

    @cached_property
    def sampled(self) -> dict[str, Floats]:
        """The metrics that can be resampled, each as [1 + resamples] values."""
        reached = self.plain.reached  # as in CAFA, other thresholds do not compete for Smin
        values = {
            "fmax": self.plain.f.max(1),
            "smin": (self.structural or self.plain).s.min(1, initial=np.inf, where=reached),
            "aupr": self._aupr(),
        }
        if self.weighted:
            values["weighted_fmax"] = self.weighted.f.max(1)
            values["weighted_smin"] = self.weighted.s.min(1, initial=np.inf, where=reached)
        return values

    def summary(self, other: "Assessment | None" = None) -> dict[str, Any]:
        """Plain numbers, for JSON, with a test against `other`. A mean of no terms is None."""
        thresholds, best = self.protocol.thresholds.round(12), self.plain.f[0].argmax()
        result: dict[str, Any] = {name: float(values[0]) for name, values in self.sampled.items()}
        result |= {
            "threshold": float(thresholds[best]),
            "precision": float(self.plain.precision[0, best]),
            "recall": float(self.plain.recall[0, best]),
            "coverage": float(self.plain.coverage[0, 0]),
        }
        if self.weighted:
            result["weighted_threshold"] = float(thresholds[self.weighted.f[0].argmax()])
        if self.terms:
            result |= self._by_term(self.terms)
        if self.ranked:
            result["intervals"] = {name: interval(values) for name, values in self.sampled.items()}
        if other:
            result["against"] = {
                name: paired_test(mine, other.sampled[name]) for name, mine in self.sampled.items()
            }
        return result | {
            "proteins": int(self.plain.proteins[0, 0]),
            "protocol": self.protocol.name,
            "settings": self.protocol.settings,
        }

    def precision_recall(self) -> dict[str, list[float]]:
        """The protein-centric curve, at the thresholds that some score passes."""
        reached = self.plain.covered[0] > 0
        return {
            "threshold": self.protocol.thresholds.round(12)[reached].tolist(),
            "precision": self.plain.precision[0, reached].tolist(),
            "recall": self.plain.recall[0, reached].tolist(),
        }

    def _aupr(self) -> Floats:
        """Exact for the proteins as they are. A resample moves it as it moves the binned value."""
        exact = self.pairs.average_precision()
        if (curve := self.ranked) is None:
            return exact
        correct = np.hstack([curve.true, curve.correct])
        predicted = np.hstack([np.full_like(curve.true, self.pairs.total.sum()), curve.predicted])
        gained = -np.diff(correct, append=0)
        binned = ratio((gained * ratio(correct, predicted)).sum(1), curve.true[:, 0])
        return (exact + (binned - binned[0])).clip(0, 1)

    def _by_term(self, terms: Ranks) -> dict[str, Any]:
        positives, precision = terms.positives, terms.average_precision()
        result: dict[str, Any] = {}
        if self.protocol.by_term:
            counted = positives > 2
            trained = 0 if self.training_counts is None else self.training_counts
            result["m_aupr"] = _mean(precision[counted])
            result["m_aupr_groups"] = {
                name: _mean(precision[counted & (trained >= low) & (trained <= high)])
                for name, (low, high) in FREQUENCY_GROUPS.items()
            }
        if self.protocol.kept_terms:
            auc = terms.auc()
            result["auc"] = _mean(auc[~np.isnan(auc)])
            result["auprc"] = _mean(precision[positives > 0])
            result["pr50"] = _mean(terms.precision_at_half_recall()[positives > 0])
            result["terms"] = int(np.count_nonzero(terms.sizes))
        return result


def _mean(values: Floats) -> float | None:
    return float(values.mean()) if len(values) else None
