import os

import pytest

from gograph.core.errors import GographError
from gograph.core.files import replacing, replacing_in


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "out").write_text("old")
    with pytest.raises(RuntimeError), replacing(tmp_path / "out") as draft:
        draft.write_text("half")
        raise RuntimeError
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out": "old"}


def test_files_are_replaced_together_and_the_folder_and_other_files_stay(tmp_path):
    (tmp_path / "mine").touch()
    before = tmp_path.stat().st_ino
    for name in ("old", "new"):
        with replacing_in(tmp_path, lambda folder: [folder / "old"]) as draft:
            (draft / name).touch()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["mine", "new"]
    assert tmp_path.stat().st_ino == before


def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(GographError, match="pipe"), replacing(tmp_path / "pipe"):
        pass
