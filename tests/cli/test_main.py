import inspect
import subprocess
import sys
from importlib import import_module

import pytest

import gograph
from gograph.cli.main import main


@pytest.mark.parametrize("name", gograph.COMMANDS)
def test_every_flag_is_an_argument_of_the_python_function(name, capsys):
    flags = set(import_module(f"gograph.cli.{name}").COMMAND.flags)
    assert flags <= set(inspect.signature(getattr(gograph, name)).parameters)
    main([name, "--help"])
    shown = capsys.readouterr().out
    assert all(f"--{flag} " in shown for flag in flags)


def test_help_imports_nothing_heavy():
    code = (
        "import sys, gograph; from gograph.cli.main import main\n"
        "for name in ['--help', *gograph.COMMANDS]: main([name, '--help'])\n"
        "assert not {'jax', 'numpy', 'pyarrow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("trian", "did you mean 'train'"),
        ("train --confg naive --out x", "did you mean '--config'"),
        ("train", "needs --out"),
        ("train --out a b", "'b' belongs to no flag"),
        ("train --out a --out b", "more than once"),
        ("train --out", "--out"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(arguments, cause, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(arguments.split())
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_a_glob_that_the_shell_expanded_fills_its_flag(monkeypatch):
    given = {}
    monkeypatch.setattr(gograph, "prepare", lambda **flags: given.update(flags))
    monkeypatch.setattr("gograph.report.dataset.print_dataset", lambda dataset: None)
    main(
        [
            "prepare",
            "--network",
            "a",
            "b",
            "--ontology=o",
            "--network=c",
            "d",
            "--valid-from",
            "2016",
            "--out",
            "x",
        ]
    )
    assert given == {"network": list("abcd"), "ontology": "o", "valid_from": "2016", "out": "x"}
