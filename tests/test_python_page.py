"""Runs docs/python.md."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

from gograph.cli.main import main
from gograph.data.store import save_dataset

PAGE = (Path(__file__).parents[1] / "docs" / "python.md").read_text(encoding="utf-8")


def test_the_page_runs_and_its_loop_learns(toy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_dataset(replace(toy, proteins=replace(toy.proteins, aliases={"P06213": 0})), "data")
    names = {}
    for block in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL):
        exec(block, names)
    assert names["fmax"] > 0.85
    assert len(names["known"].values) == 1 and names["table"].num_rows
    for line in re.findall(r"^gograph (.*)", PAGE, re.MULTILINE):
        main(shlex.split(line))
    assert Path("data.json").exists()
