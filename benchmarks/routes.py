"""Which route scores a protein outside the network best?

python -m benchmarks.routes --data DATASET [--config deepgraphgo-fast] [--set KEY=VALUE]...

Some training proteins are taken out of the network and the labels. A model is trained on the
rest, and scores them by each route in turn. Test labels play no part.
"""

import argparse
from dataclasses import replace

import numpy as np

from benchmarks import harness
from gograph import metrics
from gograph.core.arrays import Bools
from gograph.core.proteins import Proteins
from gograph.data.store import load_dataset
from gograph.homology.search import search_hits
from gograph.methods.config import load_config
from gograph.methods.deepgraphgo.method import ROUTES
from gograph.ops import runtime
from gograph.training.context import FitContext


def without_edges_to(proteins: Proteins, held: Bools, keep_own: bool) -> Proteins:
    """With `keep_own`, the held proteins are as new nodes: they see others but are not seen."""
    network = proteins.network
    kept = ~held[network.neighbours]
    if not keep_own:
        kept &= ~np.repeat(held, np.diff(network.offsets))
    edges = np.flatnonzero(kept)
    network = replace(
        network,
        offsets=np.searchsorted(edges, network.offsets),
        neighbours=network.neighbours[edges],
        weights=network.weights[edges],
        channels=network.channels[edges],
        present=network.present & (keep_own | ~held),
    )
    return replace(proteins, network=network)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument("--config", default="deepgraphgo-fast")
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--held", type=int, default=1500)
    parser.add_argument("--out", default="results/routes.json")
    options = parser.parse_args(argv)
    runtime.start()
    dataset, method = load_dataset(options.data), load_config(options.config, options.set)
    whole = dataset.proteins
    able = whole.network.present & whole.sequences.present & whole.signatures.present
    labelled = np.unique(np.concatenate([task.train.rows for task in dataset.tasks.values()]))
    held = np.zeros(len(whole), bool)
    held[np.random.default_rng(0).choice(labelled[able[labelled]], options.held, False)] = True
    whole = search_hits(whole, np.flatnonzero(held))
    outside, as_nodes = (without_edges_to(whole, held, keep_own) for keep_own in (False, True))
    has_hit = held.copy()
    has_hit[held] = outside.best_hit_rows(np.flatnonzero(held), "network") >= 0

    rows = []
    for aspect, task in dataset.tasks.items():
        labels, task = task.train.where(has_hit[task.train.rows]), task.among(~held)
        state = method.fit(task, outside, FitContext().part(aspect=aspect))
        ways = {"new node": (method, as_nodes)}
        ways |= {route: (replace(method, routes=(route,)), outside) for route in ROUTES}
        fmax = {
            route: metrics.fmax(way.predict(state, task, proteins, labels.rows), labels)
            for route, (way, proteins) in ways.items()
        }
        rows.append({"aspect": aspect, "proteins": len(labels)} | fmax)
    harness.show("Fmax of held-out proteins that every route can score", rows)
    harness.save(options.out, {"results": rows})


if __name__ == "__main__":
    main()
