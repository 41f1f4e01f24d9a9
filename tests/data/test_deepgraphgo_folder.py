import numpy as np
import pytest
from scipy import sparse

from gograph import GographError
from tests import inputs as go
from tests.inputs import edges_of, labels_of, prepare, signatures_of, table, write

NODES = ["D", "B", "A", "alone"]
PARTS = {"train": ["A", "B"], "valid": ["D"], "test": ["outside"]}


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "authors"
    write(folder / "ppi_pid_list.txt", "\n".join(NODES))
    weights = np.eye(4)
    weights[0, 1] = weights[1, 0] = 0.5
    weights[1, 2] = 0.9
    sparse.save_npz(folder / "ppi_mat.npz", sparse.csr_matrix(weights))
    sparse.save_npz(folder / "ppi_interpro.npz", sparse.csr_matrix(np.eye(4, 3)))
    for part, names in PARTS.items():
        write(folder / f"mf_{part}_pid_list.txt", "\n".join(names))
        write(folder / f"mf_{part}.fasta", "".join(f">{name}\nMKV\n" for name in names))
        terms = go.PROTEIN_BINDING, go.BINDING, go.MF
        write(folder / f"mf_{part}_go.txt", table(*([n, t] for n in names for t in terms)))
    return folder


def test_the_folder_gives_its_network_labels_and_split(tmp_path, folder):
    options = {"sequences": ">alone\nMAA\n", "hits": go.hit("outside", "B", 80)}
    dataset = prepare(tmp_path, None, deepgraphgo=folder, **options)
    proteins = dataset.proteins
    assert dataset.manifest["counts"] == {
        "proteins": 5,
        "network_proteins": 4,
        "network_edges": 2,
        "mf": {"train": 2, "valid": 1, "test": 1, "terms": 2},
    }
    assert edges_of(proteins, "B") == [("A", 0.9), ("D", 0.5)]
    assert signatures_of(proteins, "A") == {"column000002"}
    assert labels_of(dataset, "outside") == {"test": {go.PROTEIN_BINDING, go.BINDING}}
    assert proteins.sequences.present.all()
    assert proteins.ids[proteins.hits.targets].tolist() == ["B"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ppi_pid_list.txt": "A\nB\nD\n"}, "ppi_mat.npz has 4 rows .* lists 3 proteins"),
        ({"ppi_interpro.npz": "junk"}, "no SciPy matrix"),
        ({"mf_test_pid_list.txt": "A", "mf_test_go.txt": f"A\t{go.BINDING}"}, "A is in both"),
    ],
)
def test_a_folder_that_does_not_agree_with_itself(tmp_path, folder, changes, message):
    for name, text in changes.items():
        write(folder / name, text)
    with pytest.raises(GographError, match=message):
        prepare(tmp_path, None, deepgraphgo=folder)
