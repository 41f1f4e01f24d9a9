"""The DeepGOA paper's experiments, each over repeated random 80/20 splits.

python configs/deepgoa/experiments.py ablation --ontology F --annotations F --sequences F --out DIR

A tenth of the 80% picks each model's epoch, so the 20% that is scored decides nothing. Running
the command again resumes it, or adds repeats.
"""

import argparse
import json
from pathlib import Path

import numpy as np

import gograph
from gograph.metrics.protocols import MIN_PROTEINS

HERE = Path(__file__).parent
# These would choose their terms by other counts, and are made to learn the ones that are scored.
OTHER_NETWORKS = [f"{HERE}/deepgoplus-128.toml", "deepgo", "deepred"]
EXPERIMENTS = {
    "comparison": ["deepgoa", *OTHER_NETWORKS, "blast", "naive"],  # Table 1
    "ablation": ["deepgoa", "deepgoa-go", "deepgoa-label", "deepgoa-cnn", "naive"],  # Table 3
    "dimension": [f"{HERE}/dimension-{size}.toml" for size in (16, 32, 64, 128, 256)],  # Figure 2
}
FRACTIONS = (0.72, 0.08, 0.2)
METRICS = {"auc": "AUC", "auprc": "AUPRC", "pr50": "PR50", "smin": "Smin ↓", "fmax": "Fmax"}


def scores(options: argparse.Namespace, config: str, aspect: str, repeat: int) -> list[float]:
    folder = options.out / f"repeat-{repeat}"
    data, run = folder / "data", folder / f"{Path(config).stem}-{aspect}"
    result = folder / f"{run.name}.json"
    if not data.exists():
        flags = ("ontology", "annotations", "sequences", "evidence")
        files = {name: getattr(options, name) for name in flags}
        gograph.prepare(**files, split="random", fractions=FRACTIONS, seed=repeat, out=data)
    settings = {"min_proteins": MIN_PROTEINS[aspect]} if config in OTHER_NETWORKS else {}
    gograph.train(out=run, data=data, config=config, aspect=aspect, set=settings)
    if not result.exists():
        gograph.evaluate(run, protocol="deepgoa", subset="sequence", json=result)
    return [json.loads(result.read_text())[aspect][metric] for metric in METRICS]


def cell(values: np.ndarray) -> str:
    """The mean and the standard deviation, if there is more than one split."""
    return f"{values.mean():.3f}" + (f" ± {values.std(ddof=1):.3f}" if len(values) > 1 else "")


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", choices=EXPERIMENTS)
    parser.add_argument("--ontology", required=True)
    parser.add_argument("--annotations", required=True, nargs="+")
    parser.add_argument("--sequences", required=True, nargs="+")
    parser.add_argument("--evidence", help="the codes that count in a GAF, or all")
    parser.add_argument("--aspect", default="mf,bp,cc")
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--out", required=True, type=Path)
    options = parser.parse_args(argv)
    rows = [["Aspect", "Config", *METRICS.values()], ["---"] * (2 + len(METRICS))]
    for aspect in options.aspect.split(","):
        for config in EXPERIMENTS[options.experiment]:
            found = np.array([scores(options, config, aspect, r) for r in range(options.repeats)])
            rows.append([aspect.upper(), f"`{Path(config).stem}`", *map(cell, found.T)])
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    (options.out / f"{options.experiment}.md").write_text(table, encoding="utf-8")
    print(table)


if __name__ == "__main__":
    main()
