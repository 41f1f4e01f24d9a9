"""The metrics as their definitions read: dense float64 arrays and plain loops."""

import numpy as np


def propagated(scores, ontology, mode):
    """[proteins, ontology terms] scores passed up, one term at a time from the deepest."""
    parents, result = ontology.parents.toarray(), scores.copy()
    for term in np.argsort(-ontology.depth):
        best = result[:, parents[:, term]].max(1, initial=0)
        own = scores[:, term]
        result[:, term] = np.maximum(own, best) if mode == "max" else np.where(own > 0, own, best)
    return result


def curve(scores, truth, thresholds, weights=None):
    """[thresholds] F and S; S is infinite at a threshold that nothing passes."""
    weights = np.ones(truth.shape[1]) if weights is None else weights
    sizes, f, s = truth @ weights, [], []
    for threshold in thresholds:
        chosen = (scores >= threshold) & (scores > 0)
        predicted, correct = chosen @ weights, (chosen & truth) @ weights
        covered = predicted > 0
        precision = (correct[covered] / predicted[covered]).mean() if covered.any() else 0
        recall = (correct[sizes > 0] / sizes[sizes > 0]).sum() / len(truth)
        f.append(2 * precision * recall / (precision + recall) if recall else 0)
        distance = np.hypot((sizes - correct).mean(), (predicted - correct).mean())
        s.append(distance if covered.any() else np.inf)
    return np.array(f), np.array(s)


def best_only(scores, count):
    """Zeros for all but each protein's `count` best terms; ties go to the earlier term."""
    return scores * (np.argsort(np.argsort(-scores, kind="stable")) < count)


def partial_knowledge(scores, truth, known, thresholds, weights):
    """The best figures where each protein's known terms are left out, by CAFA-evaluator-PK's rule.

    A protein with no true term of any weight is ignored. One whose true terms were all known
    counts against precision, though not in the number that recall and distances are divided by.
    """
    present = truth @ weights > 0
    scores, truth = (scores * ~known)[present], (truth & ~known)[present]
    sizes, points = truth @ weights, []
    proteins = (sizes > 0).sum()
    for threshold in thresholds:
        predicted = (scores >= threshold) @ weights
        correct = ((scores >= threshold) & truth) @ weights
        if (covered := predicted > 0).any():
            precision = (correct[covered] / predicted[covered]).mean()
            recall = (correct[sizes > 0] / sizes[sizes > 0]).sum() / proteins
            f = 2 * precision * recall / (precision + recall) if recall else 0
            s = np.hypot((sizes - correct).sum(), (predicted - correct).sum()) / proteins
            points.append((f, s))
    return {
        "fmax": max(f for f, _ in points),
        "smin": min(s for _, s in points),
        "proteins": proteins,
    }
