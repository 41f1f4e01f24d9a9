"""Flags of `gograph demo`."""

import shlex
from pathlib import Path
from typing import Any

from absl import flags

import gograph
from gograph.cli.command import Command

COMMAND = Command("demo")
COMMAND.flag("out", "The folder to leave the dataset and the run in (default: gograph-demo)")
COMMAND.flag("aspect", "Some of mf,bp,cc (default: all three)")
COMMAND.flag(
    "overwrite", "Replace another dataset or run that is in that folder", flags.DEFINE_bool
)

SAMPLE = 128  # test proteins to annotate


@COMMAND.shows
def show(results: dict[str, Any], given: dict[str, Any]) -> None:
    from gograph.data.store import load_dataset
    from gograph.report.demo import print_examples, print_metrics
    from gograph.workflows.demo import OUT

    folder = Path(given.get("out", OUT))
    dataset = load_dataset(folder / "data")
    rows = set.intersection(*(set(labels.rows.tolist()) for labels in dataset.test.values()))
    names = dataset.proteins.ids[sorted(rows)[:SAMPLE]].tolist()
    print_metrics(results)
    calls = gograph.load(folder / "run").predict(names, specific=True).to_pylist()
    first, run = print_examples(calls, dataset), shlex.quote(str(folder / "run"))
    print(f"\nTo see why: gograph explain --run {run} --protein {first}")
