import gzip
import hashlib
import json
import subprocess
import sys

import numpy as np
import pytest

import gograph
from gograph import GographError
from gograph.cli.main import main
from gograph.data.store import load_dataset
from gograph.formats.embeddings import write_embeddings
from gograph.report.dataset import print_dataset
from tests import inputs as go
from tests.inputs import edges_of, gaf, hit, prepare, signatures_of, table, terms_of, write

KINASE = {go.KINASE, go.CATALYSIS}


def dropped(dataset):
    return {what: entry["count"] for what, entry in dataset.manifest["dropped"].items()}


def test_which_gaf_rows_become_labels(tmp_path, capsys):
    rows = [
        *(gaf("both", go.KINASE), gaf("both", go.KINASE_ALT)),
        *(gaf("replaced", go.REPLACED, evidence="ida"), gaf("none", go.RETIRED)),
        *(
            gaf("none", go.KINASE, qualifier=q)
            for q in ("NOT", "NOT|enables", "not|contributes_to")
        ),
        *(gaf("none", go.MF), gaf("none", go.PROTEIN_BINDING), gaf("none", "GO:7654321")),
        gaf("none", go.KINASE, evidence="IEA"),
        gaf("tabbed", go.KINASE, qualifier="enables").replace("\n", "\t\n"),
        gaf("trimmed", go.KINASE).replace("\t\t\n", "\n"),
    ]
    dataset = prepare(tmp_path, "".join(rows))
    assert all(terms_of(dataset, n) == KINASE for n in ("both", "replaced", "tabbed", "trimmed"))
    assert "none" not in dataset.proteins.index
    assert list(dataset.tasks) == ["mf"]  # kinase activity is part_of a process, in another aspect
    assert dropped(dataset) == {
        "annotations with other evidence codes": 1,
        "annotations with a NOT qualifier": 3,
        "annotations to obsolete terms with no replacement": 1,
        "annotations to terms that the ontology lacks": 1,
        "annotations to a root": 1,
        "annotations to protein binding": 1,
    }
    print_dataset(dataset)
    assert "3  annotations with a NOT qualifier" in capsys.readouterr().out


def test_the_filters_are_settings_and_tables_are_taken_as_given(tmp_path):
    rows = gaf("a", go.PROTEIN_BINDING) + gaf("a", go.KINASE, evidence="IEA")
    binding = {go.PROTEIN_BINDING, go.BINDING}
    assert terms_of(prepare(tmp_path, rows, keep_protein_binding=True), "a") == binding
    assert terms_of(prepare(tmp_path, rows, evidence="ida,iea"), "a") == KINASE
    given = [go.background(), f"a\t{go.PROTEIN_BINDING}\n"]
    assert terms_of(prepare(tmp_path, given), "a") == binding
    with pytest.raises(GographError, match=r"no annotation is left.*20 annotations with other"):
        prepare(tmp_path, evidence="TAS")


def test_a_few_malformed_rows_are_skipped_and_many_stop(tmp_path, capsys):
    bad = "UniProtKB\tP1\tcut short\n" + gaf("P2", "kinase") + gaf("", go.KINASE)
    dataset = prepare(tmp_path, gaf("a", go.KINASE) + bad)
    assert len(dataset.proteins) == 21
    assert not capsys.readouterr().out
    print_dataset(dataset)
    assert "3  malformed rows of" in (out := capsys.readouterr().out)
    assert "the first on line 3" in out
    with pytest.raises(GographError, match=r"30 of 50 rows are malformed, the first on line 2"):
        prepare(tmp_path, bad * 10)
    narrow = table(*(row.split("\t")[:7] for row in go.background().splitlines()))
    with pytest.raises(GographError, match="20 of 20 rows are malformed"):
        prepare(tmp_path, [narrow])


def test_each_edge_once_twice_or_with_loops_is_the_same_graph(tmp_path):
    once = "Q00000 Q00001 0.5\nQ00001 x 0.9\n"
    twice = once + "x Q00001 0.9\nQ00001 Q00000 0.4\n"
    datasets = [prepare(tmp_path, network=n) for n in (once, twice, once + "x x 1\ny y 1\nx z 0\n")]
    assert len({dataset.manifest["fingerprint"] for dataset in datasets}) == 1
    assert edges_of(datasets[1].proteins, "Q00001") == [("x", 0.9), ("Q00000", 0.5)]
    capped = prepare(tmp_path, network=twice, max_edges=1)
    assert edges_of(capped.proteins, "Q00001") == [("x", 0.9)]
    assert capped.manifest["counts"]["network_edges"] == 2


def test_evidence_lands_on_its_protein_and_coverage_is_reported(tmp_path, capsys):
    write_embeddings(tmp_path / "v.npz", ["other", "Q00001"], np.float32([[1, 2], [3, 4]]), "esm")
    dataset = prepare(
        tmp_path,
        features="Q00001\tPF00001\nQ00001\tIPR000001\nother\tPF00009\n",
        sequences=">Q00001 OX=1\nMKV\n>unlabelled OX=4577\nMAA\n",
        embeddings=tmp_path / "v.npz",
        hits=hit("Q00001", "Q00002", 50)
        + hit("Q00001", "Q00003", 60)
        + hit("Q00001", "Q00002", 70, identity=80)
        + hit("Q00001", "Q00001", 99)
        + hit("Q00001", "other", 99)
        + hit("Q00001", "Q00004", 30, evalue=0.01),
        taxa="Q00002\t10090\n",
    )
    proteins = load_dataset(tmp_path / "data").proteins
    assert proteins.ids.tolist() == [*go.BACKGROUND, "unlabelled"]
    assert proteins.network is None
    assert set(proteins.signatures.names) == {"IPR000001", "PF00001"}
    assert signatures_of(proteins, "Q00001") == {"IPR000001", "PF00001"}
    assert proteins.embeddings.vectors[proteins.embeddings.present].tolist() == [[3, 4]]
    assert (proteins.embeddings.present.argmax(), proteins.embeddings.model) == (1, "esm")
    hits = proteins.hits
    assert list(zip(hits.targets, hits.bits, hits.identity, strict=True)) == [
        (2, 70, 80),
        (3, 60, 50),
    ]
    assert proteins.taxa[[1, 2, 20]].tolist() == [9606, 10090, 4577]
    assert dataset.manifest["coverage"]["sequences"]["labelled"] == 1
    print_dataset(dataset)
    out = capsys.readouterr().out
    assert all(f"  {kind} " in out for kind in ("signatures", "sequences", "embeddings", "hits"))
    assert "1 rows of other ids left out" in out


@pytest.mark.parametrize(
    "options",
    [
        {"network": "9606.outsider 9606.other\n"},
        {"features": "9606.outsider\tPF00001\n"},
        {"sequences": ">9606.outsider\nMKV\n"},
        {"hits": hit("9606.outsider", "Q00001", 50)},
        {"taxa": "9606.outsider\t9606\n"},
    ],
    ids=lambda options: next(iter(options)),
)
def test_inputs_that_share_no_ids_stop_with_examples_of_both(tmp_path, options):
    with pytest.raises(GographError, match=r"share no ids.*9606.outsider.*Q00000.*--aliases"):
        prepare(tmp_path, **options)


@pytest.mark.parametrize(
    "options", [{"features": "Q00001\t-\n"}, {"sequences": ">Q00001\n"}, {"hits": ""}]
)
def test_an_input_with_nothing_in_it_stops(tmp_path, options):
    with pytest.raises(GographError, match="holds no"):
        prepare(tmp_path, **options)


@pytest.mark.parametrize("limit", ["formats.fasta.MAX_SEQUENCES", "data.names.MAX_NAMES"])
def test_input_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(f"gograph.{limit}", 2)
    with pytest.raises(GographError, match="past the limit of 2 "):
        prepare(tmp_path, sequences=">Q00001\nMK\n>Q00002\nMK\n>Q00003\nMK\n")


def test_one_id_with_two_sequences_in_two_files_stops(tmp_path):
    with pytest.raises(GographError, match="Q00001 is given twice"):
        prepare(tmp_path, sequences=[">Q00001\nMKV\n", ">Q00001\nMKL\n"])


def test_a_truncated_file_leaves_no_dataset_and_harms_none(tmp_path):
    cut = tmp_path / "links.txt.gz"
    cut.write_bytes(gzip.compress(table(*(["Q00001", i] for i in range(50_000))).encode())[:-500])
    with pytest.raises(GographError, match=r"links\.txt\.gz"):
        prepare(tmp_path, network=cut)
    assert not list(tmp_path.glob("*data*"))
    finished = prepare(tmp_path).manifest
    with pytest.raises(GographError, match=r"links\.txt\.gz"):
        prepare(tmp_path, network=cut)
    assert load_dataset(tmp_path / "data").manifest == finished


def test_nothing_is_overwritten_unasked_and_only_datasets_ever(tmp_path):
    prepare(tmp_path)
    with pytest.raises(GographError, match="add --overwrite"):
        prepare(tmp_path, overwrite=False)
    with pytest.raises(GographError, match="exists and is not a dataset"):
        prepare(tmp_path, out=tmp_path)
    for name in ("notes.txt", "scores.json"):
        mine = write(tmp_path / "data" / name, "{}")
        prepare(tmp_path)
        assert mine.read_text() == "{}"


def test_the_command_writes_a_manifest_without_importing_jax(tmp_path):
    obo, rows = write(tmp_path / "go.obo", go.OBO), write(tmp_path / "a.gaf.gz", go.background())
    arguments = ["prepare", "--ontology", obo, "--annotations", f"{tmp_path}/*.gaf.gz"]
    script = "import sys, gograph.cli.main as m; m.main(); sys.exit('jax' in sys.modules)"
    subprocess.run([sys.executable, "-c", script, *arguments, "--out", tmp_path / "d"], check=True)
    manifest = json.loads((tmp_path / "d/manifest.json").read_text())
    assert manifest["format_version"] == 2
    assert manifest["counts"]["mf"] == {"train": 16, "valid": 2, "test": 2, "terms": 1}
    (source,) = manifest["sources"]["annotations"]
    assert source["sha256"] == hashlib.sha256(rows.read_bytes()).hexdigest()


def test_a_mistake_is_one_line_and_status_2(tmp_path, capsys):
    with pytest.raises(SystemExit) as stop:
        main(["prepare", "--ontology", f"{tmp_path}/go.obo", "--out", f"{tmp_path}/data"])
    assert (stop.value.code, capsys.readouterr().err.count("\n")) == (2, 1)


def test_five_species_counts(real_data, tmp_path):
    files = f"{real_data}/five-species"
    dataset = gograph.prepare(
        ontology=f"{files}/go.obo.gz",
        annotations=f"{files}/*/annotations.gaf.gz",
        network=f"{files}/*/links.txt.gz",
        aliases=f"{files}/*/aliases.txt.gz",
        valid_from="2016-01-01",
        test_from="2017-01-01",
        out=tmp_path,
    )
    counts = dataset.manifest["counts"]
    assert (counts["network_proteins"], counts["network_edges"]) == (60_418, 1_161_075)
    assert len(dataset.proteins.network.neighbours) == 2 * 1_161_075
    assert [list(counts[aspect].values()) for aspect in ("mf", "bp", "cc")] == [
        [20_489, 257, 639, 4_418],
        [29_530, 672, 1_553, 15_569],
        [28_117, 995, 1_055, 1_952],
    ]


def test_yeast_as_downloaded_is_joined(real_data, tmp_path):
    files = f"{real_data}/yeast-as-downloaded"
    manifest = gograph.prepare(
        ontology=f"{files}/go-basic.obo.gz",
        annotations=f"{files}/gene_association.sgd.gz",
        network=f"{files}/*links*",
        aliases=f"{files}/*aliases*",
        features=f"{files}/pfam.tsv.gz",
        out=tmp_path,
    ).manifest
    assert manifest["counts"]["network_proteins"] == 5_925
    assert manifest["coverage"]["network"]["labelled"] >= 5_300
    assert manifest["coverage"]["signatures"]["labelled"] >= 4_500
