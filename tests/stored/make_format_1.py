"""Makes `format-1.tar.xz`: what gograph 0.1.0 (commit e813ab1) stored, and the scores it gave.

Run it from a checkout of that commit, with that folder as PYTHONPATH. The archive stands for files
that users have, so it is never made again with later code.
"""

import io
import json
import tarfile
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
from gograph.workflows.runs import History

import gograph
from gograph.data.store import save_dataset
from gograph.methods.config import load_config
from tests.methods.test_contract import shrunk
from tests.toy import toy_dataset

PRESETS = ("deepgraphgo-fast", "deepgoa", "deepgoplus", "deepgraphgo-ltr", "best")
UNFINISHED = {
    "ensemble": 2,
    "epochs": 4,
    "batch_size": 22,
    "learning_rate": 0.01,
    "schedule": "one-cycle",
    "width": 8,
    "k": 3,
}


def stop(history, line):
    """The first model is done, and the second has an Orbax checkpoint in its third epoch."""
    if (line["model"], line["epoch"]) == (1, 3):
        raise InterruptedError


def scores_of(run, toy):
    return run.bundle.scores("mf", run.bundle.proteins, toy.test["mf"].rows).dense()


def make(folder):
    toy, data, scores = toy_dataset(), folder / "data", {}
    save_dataset(toy, data)
    for preset in PRESETS:
        run = gograph.train(folder / preset, data, shrunk(load_config(preset)), "mf")
        scores[preset] = scores_of(run, toy)
    arguments = data, "deepgraphgo", "mf", UNFINISHED
    try:
        with mock.patch.object(History, "record", stop):
            gograph.train(folder / "unfinished", *arguments, checkpoint_seconds=0)
    except InterruptedError:
        with tempfile.TemporaryDirectory() as elsewhere:
            scores["unfinished"] = scores_of(gograph.train(elsewhere, *arguments), toy)
    np.savez(folder / "scores.npz", **scores)
    for path in folder.rglob("commit_success.txt"):
        path.write_text(path.read_text().replace(str(folder), "/moved"))
    for path in folder.glob("*/run.json"):
        path.write_text(
            json.dumps(json.loads(path.read_text()) | {"data": "/moved/data"}, indent=1)
        )


with (
    tempfile.TemporaryDirectory() as scratch,
    tarfile.open(Path(__file__).with_name("format-1.tar.xz"), "w:xz") as archive,
):
    make(Path(scratch))
    for file in sorted(filter(Path.is_file, Path(scratch).rglob("*"))):
        entry = tarfile.TarInfo(str(file.relative_to(scratch)))
        entry.size = file.stat().st_size
        archive.addfile(entry, io.BytesIO(file.read_bytes()))
