"""CAFA's evaluators as oracles. They are GPL, so they run only as programs of their own."""

import json
import os
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest

from gograph.core.ontology import ASPECTS
from gograph.formats.obo import NAMESPACES

# Its command line rounds to three decimals, so this prints its full table instead.
PROGRAM = """
import json, sys
from cafaeval.evaluation import cafa_eval
files, cases = json.loads(sys.argv[1])
tables = [cafa_eval(*files, **{"no_orphans": True, "n_cpu": 1} | case)[0] for case in cases]
print(json.dumps([table.reset_index().to_dict("records") for table in tables]))
"""


def cafaeval(obo, predictions, truth, cases=({},), fork=None):
    """For each case of settings (`prop`, `th_step`, `ia`, …), each aspect's best figures.

    The program is cafaeval 1.3.0, or the package of the same name in the folder `fork`.
    """
    if not fork and not find_spec("cafaeval"):
        pytest.skip("cafaeval is not installed")
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "predictions.tsv").symlink_to(Path(predictions).resolve())
        request = json.dumps([[obo, folder, truth], cases], default=str)
        environment = os.environ | ({"PYTHONPATH": str(Path(fork).resolve())} if fork else {})
        command = [sys.executable, "-c", PROGRAM, request]
        printed = subprocess.check_output(command, cwd=folder, env=environment)
    return [
        {
            ASPECTS[index]: _best(rows)
            for namespace, index in NAMESPACES.items()
            if (rows := [row for row in table if row["ns"] == namespace])
        }
        for table in json.loads(printed.splitlines()[-1])
    ]


def evaluator_pk():
    """The `src` folder of a clone of claradepaolis/CAFA-evaluator-PK, which pip does not have."""
    if "CAFA_EVALUATOR_PK" not in os.environ:
        pytest.skip("CAFA_EVALUATOR_PK is not set")
    return os.environ["CAFA_EVALUATOR_PK"]


def _best(rows):
    best = max(rows, key=lambda row: row["f"])
    figures = {
        "fmax": best["f"],
        "threshold": best["tau"],
        "precision": best["pr"],
        "recall": best["rc"],
        "smin": min(row["s"] for row in rows),
        "coverage": max(row["cov"] for row in rows),
    }
    if "f_w" in best:
        figures["weighted_fmax"] = max(row["f_w"] for row in rows)
        figures["weighted_smin"] = min(row["s_w"] for row in rows)
    return figures
