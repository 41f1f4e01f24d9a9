"""`clusdca` and `deepnf` on one species, beside plain versions with the same settings.

python -m benchmarks.network_methods --data DATASET [--taxon 9606] [--aspect bp]

gograph's time is a whole fit, compilation included. The plain versions use NumPy, scikit-learn and
PyTorch, and are timed with the walks as dense products, and as SciPy's sparse ones. Their walks,
autoencoder steps and SVMs are extrapolated from a sample; their SVDs run at full size. The SVMs
run on one core, and their time is divided by the cores as if the terms were shared out perfectly.
"""

import argparse
import os
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks import harness
from benchmarks.harness import Figures
from gograph.core.arrays import Floats
from gograph.core.proteins import Proteins
from gograph.core.task import Task
from gograph.data.store import load_dataset
from gograph.methods.config import load_config
from gograph.methods.diffusion import channel_networks
from gograph.metrics import fmax
from gograph.metrics.hierarchy import with_ancestors
from gograph.training.context import FitContext

SAMPLE = {"starts": 128, "steps": 8, "terms": 12}


class Stopwatch(Counter[str]):
    """Seconds by stage. On a single core they are CPU seconds, which other work does not add to."""

    @contextmanager
    def stage(self, name: str, times: float = 1) -> Iterator[None]:
        clock = time.process_time if len(os.sched_getaffinity(0)) == 1 else time.perf_counter
        began = clock()
        yield
        self[name] += times * (clock() - began)


def species_task(data: str, taxon: int, aspect: str) -> tuple[Task, Proteins]:
    dataset = load_dataset(data)
    members = (dataset.proteins.taxa == taxon) & dataset.proteins.network.present
    return dataset.tasks[aspect].among(members), dataset.proteins


def ours(preset: str, settings: list[str], **where: Any) -> Figures:
    (task, proteins), watch = species_task(**where), Stopwatch()
    method = load_config(preset, settings)
    with watch.stage("seconds"):
        state = method.fit(task, proteins, FitContext())
    scores = method.predict(state, task, proteins, task.valid.rows)
    return {"seconds": watch["seconds"], "valid_fmax": fmax(scores, task.valid)}


def plain_walks(network: sparse.csr_array, method: Any, landmarks: int, watch: Stopwatch) -> Floats:
    """[nodes, landmarks] logarithms of the walks' states. A sample of columns is repeated."""
    linked = np.flatnonzero(np.diff(network.indptr))
    count = min(landmarks or len(linked), len(linked))
    weights = network[linked][:, linked]
    transitions = (sparse.diags_array(1 / weights.sum(axis=1)) @ weights).T.tocsr()
    start = np.eye(len(linked), min(SAMPLE["starts"], count), dtype=np.float32)
    times = count / start.shape[1]
    # Every dense step takes the same time, so one is enough.
    dense = transitions.toarray()
    with watch.stage("dense walks", times * method.steps):
        (1 - method.restart) * (dense @ start) + method.restart * start
    with watch.stage("sparse walks", times):
        state = start
        for _ in range(method.steps):
            state = (1 - method.restart) * (transitions @ state) + method.restart * start
    with watch.stage("logarithms", times):
        logarithms = np.log1p(network.shape[0] * state)
    table = np.zeros((network.shape[0], count), np.float32)
    table[linked] = logarithms[:, np.arange(count) % start.shape[1]]
    return table


def plain_clusdca(
    method: Any, tables: list[Floats], examples: Any, task: Task, watch: Stopwatch
) -> None:
    from sklearn.utils.extmath import randomized_svd

    def reduced(table: Floats) -> Floats:
        with watch.stage("SVD"):
            rank = min(method.dimension, *table.shape)
            left, values, _ = randomized_svd(table, rank, n_oversamples=rank // 10, n_iter=1)
            return left * np.sqrt(values)

    terms = task.frequent_terms(method.min_proteins)
    nodes = with_ancestors(terms, task.ontology, roots=True)
    upward = task.ontology.parents[nodes][:, nodes].astype(np.float32)
    table = np.hstack(tables)
    tables.clear()
    x = reduced(table)[examples]
    y = reduced(plain_walks(upward + method.downward * upward.T, method, 0, watch))
    with watch.stage("map"):
        labels, y = task.train.matrix[:, terms].toarray(), y[np.searchsorted(nodes, terms)]
        groups = np.searchsorted([10, 30, 100, 300], labels.sum(axis=0))
        for own in (groups == group for group in np.unique(groups)):
            x.T @ np.float32(labels[:, own] - labels[:, own].mean(axis=0)) @ y[own] @ y[own].T


def plain_deepnf(
    method: Any, tables: list[Floats], examples: Any, task: Task, watch: Stopwatch
) -> None:
    import torch
    from sklearn.kernel_approximation import Nystroem
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import LinearSVC
    from threadpoolctl import threadpool_limits
    from torch import nn

    inputs = [torch.from_numpy(table / table.max()) for table in tables]
    count, joined = len(inputs[0]), method.hidden * len(inputs)
    first = nn.ModuleList(nn.Linear(each.shape[1], method.hidden) for each in inputs)
    last = nn.ModuleList(nn.Linear(method.hidden, each.shape[1]) for each in inputs)
    middle, widen = nn.Linear(joined, method.dimension), nn.Linear(method.dimension, joined)
    parameters = nn.ModuleList([first, last, middle, widen]).parameters()
    optimizer = torch.optim.Adam(parameters, method.learning_rate / 10, fused=True)

    def encode(parts: list[torch.Tensor]) -> torch.Tensor:
        hidden = [layer(part).sigmoid() for layer, part in zip(first, parts, strict=True)]
        return middle(torch.cat(hidden, 1)).sigmoid()

    def step() -> None:
        batch = torch.randint(count, (method.batch_size,))
        clean = [each[batch] for each in inputs]
        hidden = widen(encode([nn.functional.dropout(part, method.noise) for part in clean]))
        parts = zip(last, hidden.sigmoid().split(method.hidden, 1), clean, strict=True)
        loss = nn.functional.binary_cross_entropy_with_logits
        optimizer.zero_grad()
        sum(loss(layer(part), target) for layer, part, target in parts).backward()
        optimizer.step()

    step()
    with watch.stage(
        "autoencoder", method.epochs * -(-count // method.batch_size) / SAMPLE["steps"]
    ):
        for _ in range(SAMPLE["steps"]):
            step()
    with watch.stage("kernel"), torch.no_grad():
        codes = StandardScaler().fit_transform(encode(inputs).numpy())
        gamma, centres = method.gamma / (2 * method.dimension), min(method.centres, count)
        features = Nystroem(gamma=gamma, n_components=centres).fit_transform(codes)[examples]
    # Evenly spaced by frequency, as a common term takes longer than a rare one.
    terms = task.frequent_terms(method.min_proteins)
    places = (np.arange(SAMPLE["terms"]) + 0.5) / SAMPLE["terms"] * len(terms)
    chosen = terms[np.argsort(task.train.counts[terms])[places.astype(int)]]
    times = len(terms) / len(chosen) / len(os.sched_getaffinity(0))
    with threadpool_limits(1), watch.stage("SVMs", times):
        for has in task.train.matrix[:, chosen].toarray().T:
            LinearSVC(C=method.c).fit(features, has)


def plain(preset: str, settings: list[str], **where: Any) -> Figures:
    (task, proteins), watch = species_task(**where), Stopwatch()
    method = load_config(preset, settings)
    rows = np.flatnonzero((proteins.taxa == where["taxon"]) & proteins.network.present)
    networks = [each[rows][:, rows] for each in channel_networks(proteins.network, len(proteins))]
    tables = [plain_walks(each, method, method.landmarks, watch) for each in networks if each.nnz]
    rest = {"clusdca": plain_clusdca, "deepnf": plain_deepnf}[preset]
    rest(method, tables, np.searchsorted(rows, task.train.rows), task, watch)
    return {"stages": dict(watch)}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--taxon", type=int, default=9606)
    parser.add_argument("--aspect", default="bp")
    parser.add_argument("--presets", default="clusdca,deepnf")
    parser.add_argument("--set", action="append", default=[], help="key=value, for each preset")
    parser.add_argument("--out", default="results/network_methods.json")
    options = parser.parse_args(argv)
    where = {"data": str(options.data.resolve()), "taxon": options.taxon, "aspect": options.aspect}
    rows, stages = [], {}
    for preset in options.presets.split(","):
        job = where | {"preset": preset, "settings": options.set}
        own = harness.apart(f"{__spec__.name}:ours", **job)
        stages[preset] = harness.apart(f"{__spec__.name}:plain", harness.TORCH_MALLOC, **job)[
            "stages"
        ]
        row = {"preset": preset} | own
        for walks, other in ("dense", "sparse"), ("sparse", "dense"):
            seconds = sum(stages[preset].values()) - stages[preset][f"{other} walks"]
            row |= {f"plain_{walks}": seconds, f"speed_up_{walks}": seconds / own["seconds"]}
        rows.append(row)
    harness.show(f"Taxon {options.taxon}, {options.aspect}: seconds to fit", rows)
    harness.save(options.out, {"rows": rows, "plain_stages": stages})


if __name__ == "__main__":
    main()
