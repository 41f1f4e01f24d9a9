import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Optional

import pytest

import gograph
from gograph.core.errors import GographError
from gograph.data.store import save_dataset
from gograph.methods import registry
from gograph.methods.config import load_config, method_from_dict, method_to_dict
from gograph.methods.naive import Naive
from gograph.runs.bundle import load_bundle

SOURCE = """
from dataclasses import dataclass
from gograph.methods.naive import Naive

@dataclass(frozen=True)
class Mine(Naive):
    size: int = 1

MINE_LARGE = Mine(size=9)
"""


def forget():
    """As in a new process."""
    registry._loaded.clear()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_loaded", {})
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("mine.py").write_text(SOURCE)
    yield
    sys.modules.pop("mine", None)


def install(*entries):
    Path("mine-1.0.dist-info").mkdir()
    Path("mine-1.0.dist-info/METADATA").write_text("Name: mine\nVersion: 1.0\n")
    Path("mine-1.0.dist-info/entry_points.txt").write_text(
        "\n".join(["[gograph.methods]", *entries])
    )


def test_a_file_gives_methods_and_presets_and_runs_again_when_edited():
    assert gograph.load_plugins("mine.py") == ["mine", "mine-large"]
    first = load_config("mine")
    Path("own.toml").write_text('extends = "mine-large"')
    assert (first.size, load_config("own.toml").size) == (1, 9)
    gograph.load_plugins([Path("mine.py").resolve()])
    assert load_config("mine") == first
    Path("mine.py").write_text(SOURCE.replace("= 1", "= 2"))
    gograph.load_plugins("mine.py")
    assert method_to_dict(load_config("mine")) == {"method": "mine", "size": 2}


def test_a_model_needs_its_plugin_and_names_it(toy):
    save_dataset(toy, "toy")
    gograph.load_plugins("mine.py")
    gograph.train("run", "toy", "mine-large", "mf")
    forget()
    with pytest.raises(GographError, match=r"'mine'.*--plugin"):
        load_bundle("run")
    gograph.load_plugins("mine.py")
    assert load_bundle("run").method.size == 9


@pytest.mark.parametrize("name", ["mine", "mine:Mine", "mine.Mine", "mine.py", "./mine.py"])
def test_a_stored_name_never_imports_or_runs_anything(name):
    Path("mine.py").write_text(SOURCE + "open('ran', 'w').close()")
    inside = {"method": "deepgoplus", "components": {"part": {"method": name}}}
    for config in (
        {"method": name},
        inside,
        {"extends": name},
        {"method": "naive", "plugin": name},
    ):
        with pytest.raises(GographError):
            method_from_dict(config)
    assert not Path("ran").exists()


def test_entry_points_are_imported_only_when_asked_for():
    install("own = mine:Mine", "own-large = mine:MINE_LARGE", "naive = mine:Mine")
    assert type(load_config("naive")) is Naive and "mine" not in sys.modules
    stored = method_to_dict(load_config("own-large"))
    assert stored == {"method": "own", "size": 9}
    forget()
    assert method_from_dict(stored) == sys.modules["mine"].MINE_LARGE


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("own = absent:Mine", "cannot be imported"),
        ("own = mine:dataclass", "not a complete method"),
        ("own = mine:MINE_LARGE", "needs an entry point for its class"),
    ],
)
def test_a_broken_entry_point_is_named(entry, message):
    install(entry)
    with pytest.raises(GographError, match=f"'own'.*{message}"):
        load_config("own")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("size=9", "size=nine", "mine.py, line 9: NameError"),
        ("size=9)", "size=9", r"SyntaxError.*line 9"),
        (SOURCE, "x = 1", "defines no method"),
        ("Mine", "Blast", "already has .* 'blast'"),
        ("MINE_LARGE", "NETGO", "already has .* 'netgo'"),
        ("MINE_LARGE", "MINE", "a method and a preset"),
        ("MINE_LARGE = Mine(size=9)", "class Other(Mine):\n    more: int = 1", "no dataclass"),
        ("size: int = 1", "size: int", "size has no default"),
        ("size: int = 1", "size: list[int] | None = 1", "size has a type that cannot be saved"),
    ],
)
def test_a_mistake_in_a_file_is_named_before_training(old, new, message):
    Path("mine.py").write_text(SOURCE.replace(old, new))
    with pytest.raises(GographError, match=message):
        gograph.load_plugins("mine.py")
        load_config("mine")


def test_two_files_may_not_define_one_name():
    Path("other.py").write_text(SOURCE + "\n")
    with pytest.raises(GographError, match=r"two plugins define 'mine'.*other\.py"):
        gograph.load_plugins(["mine.py", "other.py"])


def test_a_class_from_a_script_needs_no_registration():
    @dataclass(frozen=True)
    class Local(Naive):
        kind: Literal["a", "b"] = "a"
        most: Optional[int] = None  # noqa: UP045

    method = load_config(Local(), ["kind=b", "most=3"])
    assert method_from_dict(json.loads(json.dumps(method_to_dict(method)))) == Local("b", 3)
    with pytest.raises(GographError, match="unknown kind 'c'"):
        load_config(method, ["kind=c"])
