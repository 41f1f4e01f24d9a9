import subprocess
import sys
from pathlib import Path

import pytest
from absl import flags

import gograph
from gograph.cli.command import Command


@pytest.fixture
def given(monkeypatch, tmp_path):
    """The keyword arguments that some words on the command line come to."""
    monkeypatch.chdir(tmp_path)
    command, calls = Command("train", positional="data"), []
    command.flag("data", "")
    command.flag("out", "")
    command.flag("seed", "", flags.DEFINE_integer)
    command.flag("set", "", flags.DEFINE_multi_string)
    command.flag("exclude_species", "")
    command.flag("overwrite", "", flags.DEFINE_boolean)
    monkeypatch.setattr(gograph, "train", lambda **flags: calls.append(flags))
    return lambda words: command.run(words.split()) or calls.pop()


@pytest.mark.parametrize(
    "text",
    [
        b"--out=my run\n--set=k=5\n--exclude_species=rat\n--overwrite\n",
        b"\xef\xbb\xbf#\r\n--out my run\r\n--set k=5 \r\n--exclude-species=rat\r\n--overwrite",
        b"\xef\xbb\xbf--out=my run\n--set\nk=5\n--exclude_species\trat\n--overwrite=true",
    ],
)
def test_a_flag_file_is_read_and_the_command_line_overrides_it(given, text):
    Path("flags").write_bytes(text)
    saved = {"out": "my run", "set": ["k=5"], "exclude_species": "rat", "overwrite": True}
    assert given("--flagfile=flags") == saved
    changed = {"out": "b", "set": ["k=5", "a=1", "b=2"], "overwrite": False}
    assert given("--flagfile flags --out b --set a=1 b=2 --nooverwrite") == saved | changed


def test_values_may_stand_alone_or_begin_with_a_dash(given):
    assert given("here --seed -1 --out -x") == {"data": "here", "seed": -1, "out": "-x"}
    assert given("--overwrite here --undefok=gone --gone=1") == {"data": "here", "overwrite": True}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--flagfile absent", "absent"),
        ("--flagfile utf16", "UTF-8"),
        ("--verbosity loud", "verbosity"),
        ("--plugin absent.py", "no plugin file absent.py"),
        ("a b", "'b' belongs to no flag"),
        ("--data a b", "'b' belongs to no flag"),
    ],
)
def test_mistakes_are_named(given, words, message):
    Path("utf16").write_text("--out=a", "utf-16")
    with pytest.raises(gograph.GographError, match=message):
        given(words)


def test_full_help_lists_absls_flags(capsys):
    Command("train").run(["--helpfull"])
    shown = capsys.readouterr().out
    assert all(f"--{name} " in shown for name in ("verbosity", "flagfile", "pdb", "plugin"))


@pytest.mark.parametrize(
    ("words", "logged", "ran"),
    [("-v 0", True, True), ("--logtostderr", False, True), ("--only_check_args", False, False)],
)
def test_absl_acts_on_its_flags(words, logged, ran):
    code = (
        "import logging, gograph; from gograph.cli.main import main\n"
        "gograph.train = lambda **flags: (logging.getLogger('x').info('noted'), exit(7))\n"
        f"main('train --out a --set k=1 {words}'.split())"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, "noted" in done.stderr) == (7 * ran, logged)
