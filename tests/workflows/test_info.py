import json
import shutil
import subprocess
import sys

import pytest

import gograph
from gograph.cli.main import main
from gograph.data.store import load_dataset, save_dataset


@pytest.fixture(scope="module")
def run(toy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("info")
    save_dataset(toy, folder / "data")
    return gograph.train(folder / "run", folder / "data", "lr-interpro", "mf", species="human")


def test_a_dataset(toy, run, tmp_path):
    data = run.folder.parent / "data"
    facts = gograph.info(data, json=tmp_path / "info.json")
    assert facts == json.loads((tmp_path / "info.json").read_text())
    assert facts == gograph.info(data=load_dataset(data))
    assert (facts["kind"], facts["go_release"], facts["proteins"]) == ("dataset", "toy", 240)
    assert {each["name"]: each["proteins"] for each in facts["species"]} == {
        "Homo sapiens": (toy.proteins.taxa == 9606).sum(),
        "Mus musculus": (toy.proteins.taxa == 10090).sum(),
    }
    assert facts["evidence"]["network"]["edges"] == len(toy.proteins.network.neighbours) / 2
    assert facts["aspects"]["cc"]["test"] == len(toy.test["cc"])


def test_a_run_and_a_copy_of_its_model(run, tmp_path, capsys):
    facts = gograph.info(run)
    assert (facts["kind"], facts["method"], facts["settings"]["c"]) == ("run", "logistic", 10)
    assert facts["aspects"]["mf"]["valid_fmax"] == run.record["valid_fmax"]["mf"]
    assert [each["taxon"] for each in facts["species"] if each["train"]] == [9606]
    assert "signatures" in facts["evidence"] and "network" not in facts["evidence"]
    main(["info", str(run.folder)])
    shown = capsys.readouterr().out
    assert f"{run.record['valid_fmax']['mf']:.3f}" in shown and "Homo sapiens (9606)" in shown

    copy = gograph.info(shutil.copytree(run.folder / "model", tmp_path / "copy"))
    assert copy["kind"] == "model" and copy["settings"] == facts["settings"]
    assert copy["aspects"]["mf"]["threshold"] == run.bundle.models["mf"].threshold


def test_it_needs_neither_jax_nor_the_method(run, tmp_path):
    index = shutil.copytree(run.folder / "model", tmp_path / "copy") / "bundle.json"
    index.write_text(index.read_text().replace('"logistic"', '"absent"'))
    code = "import sys; from gograph.cli.main import main; main(); assert 'jax' not in sys.modules"
    command = [sys.executable, "-c", code, "info", "--run", index.parent]
    assert "Model of absent" in subprocess.check_output(command, text=True)


def test_mistakes_are_named(run, tmp_path):
    for arguments, message in [
        ({"run": tmp_path}, "not a dataset, run or model"),
        ({"run": tmp_path / "absent"}, "no folder"),
        ({"run": run, "data": tmp_path}, "give one"),
        ({"run": run, "json": run.folder / "run.json"}, "run.json"),
    ]:
        with pytest.raises(gograph.GographError, match=message):
            gograph.info(**arguments)
