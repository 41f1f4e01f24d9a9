"""Does DeepGOA's GCN beat free term vectors, once both are tuned alike?

python -m benchmarks.deepgoa [--ontology F --annotations F --sequences F] [--out FOLDER]

With no files it takes the bundled human data. Both models get the same number of trials on the
first split's validation proteins. The winners, and both with no tuning, are then trained on
every split and scored on its test proteins. Each training's figures are kept, so the same command
carries on where it stopped.
"""

import argparse
import hashlib
import json
from functools import cache, partial
from pathlib import Path
from typing import Any, get_args

import jax
import numpy as np
from scipy import stats
from sklearn.metrics import average_precision_score, roc_auc_score

import gograph
from benchmarks import harness
from benchmarks.harness import Figures
from benchmarks.tables import markdown_table
from configs.deepgoa.experiments import FRACTIONS
from gograph import metrics
from gograph.core.arrays import Bools, Floats
from gograph.core.files import replacing
from gograph.core.task import Labels
from gograph.data.dataset import Dataset
from gograph.data.store import is_dataset, load_dataset
from gograph.methods.config import load_config, method_to_dict
from gograph.methods.sequence.deepgoa import DeepGOA
from gograph.methods.sequence.term_graph import Adjacency
from gograph.training.context import FitContext
from gograph.workflows.demo_data import FOLDER

Settings = dict[str, Any]

# One setting after the other is tried at these values, and the best so far is kept.
UNTUNED = {"adjacency": "symmetric", "learning_rate": 0.004, "term_scale": 1, "weight_decay": 0}
SEARCHES: dict[str, dict[str, tuple[Any, ...]]] = {
    "both": {
        "adjacency": get_args(Adjacency)[1:],
        "term_scale": (4,),
        "learning_rate": (0.002, 0.01),
        "weight_decay": (0.3,),
    },
    "none": {
        "term_scale": (0.25, 4),
        "learning_rate": (0.001, 0.002, 0.01, 0.02),
        "weight_decay": (0.1, 0.3),
    },
}
DIMENSIONS = (16, 32, 64, 128, 256)
RARE = 2  # a rare term has fewer than this many times the proteins that a kept term needs
METRICS = {"fmax": "Fmax", "auprc": "AUPRC", "auc": "AUC", "rare_auprc": "Rare AUPRC"}
METRICS |= {"rare_auc": "Rare AUC"}
GEOMETRY = {"length": "length", "cosine": "cosine", "edge_cosine": "edge cosine", "rank": "rank"}


class Trial:
    """Trains DeepGOA on a split with some settings, once."""

    def __init__(self, files: Settings, aspect: str, common: list[str], out: Path) -> None:
        self.files, self.aspect, self.out = files, aspect, out
        self.base, self.dataset = load_config("deepgoa", common), cache(self._dataset)

    def _dataset(self, split: int) -> Dataset:
        folder = self.out / f"{_digest([self.files, self.aspect])}-split-{split}"
        if is_dataset(folder):
            return load_dataset(folder)
        how = {"split": "random", "fractions": FRACTIONS, "seed": split, "aspect": self.aspect}
        return gograph.prepare(**self.files, **how, out=folder)

    def __call__(self, settings: Settings, split: int = 0) -> Figures:
        method, dataset = load_config(self.base, settings), self.dataset(split)
        kept = (
            self.out / f"{_digest([method_to_dict(method), dataset.manifest['fingerprint']])}.json"
        )
        if not kept.exists():
            assert isinstance(method, DeepGOA)
            figures = {"settings": settings, "split": split} | measure(method, dataset, self.aspect)
            with replacing(kept) as draft:
                harness.save(draft, figures)
        return json.loads(kept.read_text())


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def measure(method: DeepGOA, dataset: Dataset, aspect: str) -> Figures:
    task, proteins = dataset.tasks[aspect], dataset.proteins
    state = method.fit(task, proteins, FitContext())
    terms = state["terms"]
    least = method.min_proteins or method.published_min_proteins(aspect)
    rare = task.train.counts[terms] < RARE * least

    def scored(labels: Labels) -> Figures:
        labels = labels.where(proteins.sequences.present[labels.rows])
        scores = method.predict(state, task, proteins, labels.rows).dense()
        found = _metrics(scores, labels.matrix[:, terms].toarray(), rare)
        return {name: float(value) for name, value in found.items()} | {"proteins": len(labels)}

    edges = task.ontology.parents[terms][:, terms].nonzero()
    first = _initial_vectors(method.model(len(terms)), method.graph(task, terms))
    return {
        "terms": len(terms),
        "rare_terms": int(rare.sum()),
        "valid": scored(task.valid),
        "test": scored(dataset.test[aspect]),
        "initial": geometry(np.asarray(first), edges),
        "trained": geometry(state["models"]["0"]["derived"]["term_vectors"], edges),
    }


def _metrics(scores: Floats, truth: Bools, rare: Bools) -> Figures:
    """Over the kept terms, and the proteins that have one; AUPRC and AUC are means over terms."""
    scores, truth = scores[truth.any(axis=1)], truth[truth.any(axis=1)]
    counted = truth.any(axis=0) & ~truth.all(axis=0)
    found = {"fmax": jax.jit(metrics.fmax)(scores, truth)}
    for name, metric in ("auprc", average_precision_score), ("auc", roc_auc_score):
        by_term = metric(truth[:, counted], scores[:, counted], average=None)
        found |= {name: by_term.mean(), f"rare_{name}": by_term[rare[counted]].mean()}
    return found


@partial(jax.jit, static_argnames="model")
def _initial_vectors(model: Any, graph: Any) -> jax.Array:
    return model.init_with_output(jax.random.key(0), graph, method="term_vectors")[0]


def geometry(vectors: Floats, edges: tuple[Any, Any]) -> Figures:
    """The scale of H, and how alike its rows are. Over-smoothing gives cosines near 1, and rank 1.

    The rank is the effective one: the exponential of the entropy of the singular values.
    """
    lengths = np.linalg.norm(vectors, axis=1)
    cosines = (vectors @ vectors.T) / np.outer(lengths, lengths)
    return {
        "length": float(lengths.mean()),
        "cosine": float(cosines[np.triu_indices(len(vectors), 1)].mean()),
        "edge_cosine": float(cosines[edges].mean()),
        "rank": float(np.exp(stats.entropy(np.linalg.svd(vectors, compute_uv=False)))),
    }


def tune(trial: Trial, edges: str) -> tuple[Settings, list[Settings]]:
    """The settings with the best validation Fmax, and all that were tried."""
    tried = [best := UNTUNED | {"edges": edges}]
    for name, values in SEARCHES[edges].items():
        tried += [best | {name: value} for value in values]
        best = max(tried, key=lambda settings: trial(settings)["valid"]["fmax"])
    return best, tried


def paired_interval(differences: Floats) -> str:
    """The mean and its 95% interval. The splits share training proteins, so the variance has
    Nadeau and Bengio's correction."""
    count, mean = len(differences), np.mean(differences)
    variance = np.var(differences, ddof=1) * (1 / count + FRACTIONS[2] / FRACTIONS[0])
    half = stats.t.ppf(0.975, count - 1) * np.sqrt(variance)
    return f"{mean:+.3f} [{mean - half:+.3f}, {mean + half:+.3f}]"


def _name(settings: Settings) -> str:
    changes = [f"{key}={settings[key]}" for key in UNTUNED if settings[key] != UNTUNED[key]]
    return ", ".join(["No GCN" if settings["edges"] == "none" else "GCN", *changes])


def report(trial: Trial, splits: int, sweep_splits: int) -> str:
    (graph, graph_tried), (free, free_tried) = tune(trial, "both"), tune(trial, "none")
    tuning = [
        [_name(each), *(trial(each)["valid"][m] for m in ("fmax", "auprc"))]
        + [f"{trial(each)['initial'][g]:.2f} → {trial(each)['trained'][g]:.2f}" for g in GEOMETRY]
        for each in graph_tried + free_tried
    ]
    tables = [
        markdown_table(
            "Tuning, on the first split's validation proteins; H before and after training",
            ["Trial", "Fmax", "AUPRC", *(f"H: {name}" for name in GEOMETRY.values())],
            tuning,
        )
    ]

    def over_splits(settings: Settings, count: int, part: str = "test") -> Floats:
        return np.array([[trial(settings, s)[part][m] for m in METRICS] for s in range(count)])

    models = {_name(each): each for each in (graph_tried[0], graph, free_tried[0], free)}
    for part, proteins in ("valid", "Validation"), ("test", "Test"):
        found = {name: over_splits(each, splits, part) for name, each in models.items()}
        rows = [[name, *values.mean(axis=0)] for name, values in found.items()]
        # Tuning goes by Fmax, and may cost the baseline its other metrics, so both are compared.
        pairs = (graph_tried[0], free_tried[0]), (graph, free_tried[0]), (graph, free)
        for one, other in dict.fromkeys((_name(one), _name(other)) for one, other in pairs):
            differences = (found[one] - found[other]).T
            rows.append([f"({one}) − ({other})", *map(paired_interval, differences)])
        title = f"{proteins} proteins, mean of {splits} splits, with paired 95% intervals"
        tables.append(markdown_table(title, ["Model", *METRICS.values()], rows))
    if sweep_splits:
        rows = [
            [size, *over_splits(graph | {"dimension": size}, sweep_splits).mean(axis=0)]
            for size in DIMENSIONS
        ]
        title = f"{_name(graph)} by dimension: test proteins, mean of {sweep_splits} split(s)"
        tables.append(markdown_table(title, ["Dimension", *METRICS.values()], rows))
    first = trial(graph)
    sizes = (
        f"The first split has {first['terms']} terms, {first['rare_terms']} of them rare, "
        f"{first['valid']['proteins']} validation and {first['test']['proteins']} test proteins.\n"
    )
    return "\n".join([sizes, *tables])


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ontology", default=f"{FOLDER}/go.obo.gz")
    parser.add_argument("--annotations", nargs="+", default=[f"{FOLDER}/annotations.gaf.gz"])
    parser.add_argument("--sequences", nargs="+", default=[f"{FOLDER}/sequences.fasta.gz"])
    parser.add_argument("--aspect", default="mf")
    parser.add_argument("--splits", type=int, default=5, choices=range(2, 101), metavar="N")
    parser.add_argument("--sweep_splits", type=int, default=1, help="for the dimensions; 0: none")
    parser.add_argument("--set", action="append", default=[], help="key=value, for every model")
    parser.add_argument("--out", type=Path, default="results/deepgoa")
    options = parser.parse_args(argv)
    files = {name: getattr(options, name) for name in ("ontology", "annotations", "sequences")}
    trial = Trial(files, options.aspect, options.set, options.out)
    text = report(trial, options.splits, options.sweep_splits)
    (options.out / "deepgoa.md").write_text(text, encoding="utf-8")
    print(text)


if __name__ == "__main__":
    main()
