import gzip
import io
from contextlib import redirect_stdout

import pytest

import gograph
from gograph.cli.main import main
from gograph.data.store import load_dataset, save_dataset
from gograph.workflows.demo import FOLDER, demo_dataset
from tests.annotating import refused
from tests.metrics.cafaeval import cafaeval


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The demo's folder, results and output, on a machine without DIAMOND."""
    out = tmp_path_factory.mktemp("demo")
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(io.StringIO()) as printed:
        patch.setenv("PATH", str(out))
        main(["demo", "--out", str(out), "--aspect", "mf"])
        results = gograph.demo(out, "mf")
    return out, results, printed.getvalue()


def test_it_beats_naive_and_names_its_predictions(demo):
    out, results, printed = demo
    assert results["demo"]["mf"]["fmax"] >= results["naive"]["mf"]["fmax"] + 0.1
    assert f"{results['demo']['mf']['fmax']:.3f}" in printed and "not the paper's" in printed
    ontology = load_dataset(out / "data").ontology
    shown = [line for line in printed.splitlines() if "GO:" in line]
    assert len(shown) >= 3
    for line in shown:
        assert ontology.names[ontology.index[line.split()[2]]].split()[0] in line


def test_it_can_be_run_again(demo):
    out, results, _ = demo
    assert gograph.demo(out, "mf") == results
    prepared = (demo_dataset() / "manifest.json").stat()
    assert (demo_dataset() / "manifest.json").stat() == prepared


def test_it_leaves_another_dataset_alone(toy, tmp_path, capsys):
    fingerprint = save_dataset(toy, tmp_path / "data")["fingerprint"]
    assert "already holds a dataset" in refused(capsys, "demo", out=tmp_path)
    assert load_dataset(tmp_path / "data").manifest["fingerprint"] == fingerprint


def test_a_submission_scores_as_the_run_does_here_and_in_cafaeval(demo, tmp_path):
    out, results, _ = demo
    dataset, ids, truth, obo = load_dataset(out / "data"), *(tmp_path / name for name in "abc")
    test = dataset.test["mf"]
    names, (proteins, terms) = dataset.proteins.ids[test.rows], test.matrix.nonzero()
    ids.write_text("\n".join(names))
    truth.write_text("\n".join(names[proteins] + "\t" + dataset.ontology.ids[terms]))
    obo.write_bytes(gzip.decompress((FOLDER / "go.obo.gz").read_bytes()))
    written = tmp_path / "submission.txt"
    gograph.predict(out / "run", written, ids, aspect="mf", format="cafa", author="Lab")
    own = pytest.approx(results["demo"]["mf"]["fmax"], abs=0.002)
    assert gograph.evaluate(predictions=written, truth=truth, ontology=obo)["mf"]["fmax"] == own
    assert cafaeval(obo, written, truth)[0]["mf"]["fmax"] == own
