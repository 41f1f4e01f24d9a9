"""Each kind of file that holds labels, edges, aliases, signatures, hits, taxa or vectors."""

import numpy as np
import pytest

from gograph import GographError
from gograph.formats.aliases import alias_blocks
from gograph.formats.embeddings import read_embeddings, write_embeddings
from gograph.formats.hits import hit_blocks
from gograph.formats.labels import label_blocks, label_table
from gograph.formats.network import EdgeFile
from gograph.formats.signatures import signature_blocks
from gograph.formats.taxa import taxon_blocks
from tests.inputs import hit, table, write

A, B = "GO:0000001", "GO:0000002"
MD5 = "0123456789abcdef" * 2


def rows_of(blocks, width=2):
    columns = ([column.tolist() for column in block[:width]] for block in blocks)
    return sorted(row for block in columns for row in zip(*block, strict=True))


@pytest.fixture
def file(tmp_path):
    return lambda text: write(tmp_path / "input.txt", text)


@pytest.mark.parametrize(
    "text",
    [
        table(["EntryID", "term", "aspect"], ["P1", A, "BPO"], ["P1", B, "BPO"]),
        table(["aspect", "term", "EntryID"], ["P", A, "P1"], ["P", B, "P1"]),
        table([A.lower(), "P1"], [B.replace(":", "_"), "P1"], separator=" "),
        table(["Entry", "Gene Ontology IDs"], ["P1", f"{A}; {B}"], ["P2", ""]),
        table(["Entry", "Gene Ontology (GO)"], ["P1", f"one, two [{A}]; three [{B}]"]),
        table(["id", "Qualifier", "GO"], ["P1", "", A], ["P2", "NOT|enables", A], ["P1", "x", B]),
        table(["P1", A, B]),
        table(["P1", "BPO", f"<b>{A}</b>"], ["P1", "BPO", B]),
        table(["P1", A], ["P1", A, B], ["P1", A]),
    ],
    ids=range(9),
)
def test_label_tables(file, text):
    assert set(rows_of(label_blocks(label_table(file(text))))) == {("P1", A), ("P1", B)}


SCAN = ["P1", MD5, 90, "Pfam", "PF00001", "a, b", 1, 80, 1e-9, "T", "01-01-2020"]


@pytest.mark.parametrize(
    "text",
    [
        table(SCAN, [*SCAN, "IPR000002", "name", A], [*SCAN, "-", "-"]),
        table(["P1", "IPR000002", "PF00009 like, N-terminal", "PF00001", 1, 80]),
        table(
            ["Entry Name", "Entry", "Pfam", "InterPro"],
            ["ONE_HUMAN", "P1", "PF00001;", "IPR000002;"],
            ["TWO_HUMAN", "P2", "", ""],
        ),
        table(["P1", "pf00001.21"], ["P1", "IPR000002"], ["P2", "NA"]),
        table(["signature", "protein"], ["PF00001", "P1"], ["IPR000002", "P1"], separator=","),
        "P1 PF00001;IPR000002\n",
        "P1 PF00001 IPR000002\n",
    ],
    ids=range(7),
)
def test_signature_files_give_both_kinds_of_id(file, text):
    assert set(rows_of(signature_blocks(file(text)))) == {("P1", "PF00001"), ("P1", "IPR000002")}


@pytest.mark.parametrize(
    ("text", "weights"),
    [
        ("protein1 protein2 combined_score\na b 900\nb c 50\n", [0.9, 0.05]),
        ("a\tb\t900\nb\tc\t150\n", [0.9, 0.15]),
        ("a,b,0.9\nb,c,5e-2\n", [0.9, 0.05]),
        ("a b 8\nb c 2\n", [1, 0.25]),
        ("a b\nb c\n", [1, 1]),
        ("source,target,type\na,b,pp\nb,c,pd\n", [1, 1]),
        ("weight,source,target\n0.9,a,b\n0.5,b,c\n", [0.9, 0.5]),
        ("u\tv\tw\na\tb\t0.9\nb\tc\t0.5\n", [0.9, 0.5]),
        (
            "#node1\tnode2\tnode1_string_id\tnode2_string_id\tcoexpression\tcombined_score\n"
            "X\tY\ta\tb\t0.1\t0.9\nY\tZ\tb\tc\t0\t0.5\n",
            [0.9, 0.5],
        ),
    ],
    ids=range(9),
)
def test_edge_weights(file, text, weights):
    edges = EdgeFile(file(text))
    (block,) = edges
    assert rows_of([block]) == [("a", "b"), ("b", "c")]
    np.testing.assert_allclose(block.weights / edges.scale, weights, rtol=1e-6)


@pytest.mark.parametrize(
    "text",
    [
        "#string_protein_id\talias\tsource\n1.node\tP1\tUniProt_AC\n",
        "1.node\tP1\tBLAST_UniProt_AC Ensembl_UniProt\n",
        "From\tEntry\tEntry Name\n1.node\tP1\tONE_HUMAN\n2.node\t\t\n",
        "Entry\tSTRING\nP1\t1.node;\nP2\t\n",
        "1.node,P1\n",
    ],
    ids=range(5),
)
def test_alias_files(file, text):
    assert rows_of(alias_blocks(file(text))) == [("1.node", "P1")]


@pytest.mark.parametrize(
    "text",
    [
        hit("a", "b", 70) + hit("a", "c", 20, evalue=0.002),
        "# BLASTP 2.15\n# Fields: query acc.ver, subject acc.ver\n" + hit("a", "b", 70),
        hit("a", "b", 70, identity=0.5),
        "target,query,bits,evalue,fident\nb,a,70,1e-9,0.5\n",
    ],
    ids=range(4),
)
def test_hit_files(file, text):
    assert rows_of(hit_blocks(file(text)), 4) == [("a", "b", 70, 50)]


@pytest.mark.parametrize("text", ["P1\t9606\n", "taxon,protein\ntaxon:9606,P1\n"])
def test_taxon_tables(file, text):
    assert rows_of(taxon_blocks(file(text))) == [("P1", 9606)]


def labels(path):
    return label_blocks(label_table(path))


@pytest.mark.parametrize(
    ("reader", "text", "message"),
    [
        (labels, f"P1\t{A}\nP2\tkinase\n", "line 2: expected a GO id"),
        (labels, f"P1\t{A}\n\t{A}\n", "line 2: expected a protein id"),
        (labels, f"P1\t{A}\nP2\t{A}0\n", "line 2: expected a GO id"),
        (labels, f"UniProtKB\tP1\tenables\t{A}\n", "line 1: expected a GO id in column 2"),
        (signature_blocks, "Entry\tLength\nP1\t5\n", "no column .* a signature like PF00069"),
        (labels, "P1\tPF00001\n", "line 1: expected a GO id in column 2"),
        (signature_blocks, f"P1\t{A}\n", "GO terms, which are labels"),
        (
            signature_blocks,
            "Entry\tLength\tMass\nP1\t5\t7\n",
            "no column .* a signature like PF00069",
        ),
        (signature_blocks, "protein\tsignature\n", "holds no signatures"),
        (EdgeFile, "a b 0.5\nb c NaN\n", "line 2: expected a weight"),
        (EdgeFile, "a b 0.5\nb c -1\n", "line 2: expected a weight"),
        (EdgeFile, "a;b;900\na;c;1,000\n", "line 2: expected a decimal point, or no comma"),
        (EdgeFile, "a pp b\n", "line 1: expected a weight"),
        (EdgeFile, "source,target,pmid\na,b,123\n", "ambiguous: column 3"),
        (EdgeFile, "a b 1 500\n", "no more than 3 columns"),
        (EdgeFile, "a b\nc\n", "line 2: expected a protein id in column 2"),
        (EdgeFile, "protein1 protein2 combined_score\na b 1001\n", "from 0 to 1000"),
        (EdgeFile, "a b\n" * 101 + "a c 0.5\n", "line 102: expected 2 columns at most"),
        (hit_blocks, "a\tb\t70\n", "12 standard columns"),
        (hit_blocks, hit("a", "b", 70) + hit("a", "c", 70)[:20], "line 2: expected an E-value"),
        (alias_blocks, "a\tb\nc\n", "line 2: expected two names"),
        (taxon_blocks, "P1\thuman\n", "line 1: expected an NCBI taxon id"),
        (read_embeddings, "P1\t0.5\t1.5\nP2\t0.5\n", "line 2: expected an id and 2 numbers"),
        (read_embeddings, "P1\t0.5\tnan\nP2\t0.5\t1\n", "line 1: expected an id and 2 numbers"),
    ],
    ids=lambda value: "" if isinstance(value, str) else value.__name__,
)
def test_bad_files_stop_with_the_cause(file, reader, text, message):
    with pytest.raises(GographError, match=message):
        list(reader(file(text)))


VECTORS = np.float32([[0.5, -1, 2], [3, 0, 0.25]])


@pytest.mark.parametrize("header", ["", ",0,1,2\n", "id,0,1,2\n", "protein,d1,d2,d3\n"])
def test_vectors_in_a_table(file, header):
    ids, vectors, model = read_embeddings(file(header + "P1,0.5,-1,2\nP2,3,0,0.25\n"))
    assert (ids, vectors.tolist(), model) == (["P1", "P2"], VECTORS.tolist(), "")


def test_vectors_in_npz(tmp_path):
    write_embeddings(tmp_path / "own.out", ["P1", "P2"], VECTORS, "esm")
    np.savez(tmp_path / "keyed.npz", **{"sp|P1|A_HUMAN note": VECTORS[0], "P2": VECTORS[1]})
    for name, expected in (("own.out", "esm"), ("keyed.npz", "")):
        ids, vectors, model = read_embeddings(tmp_path / name)
        assert (ids, vectors.tolist(), model) == (["P1", "P2"], VECTORS.tolist(), expected)


def test_vectors_in_hdf5(tmp_path):
    with pytest.importorskip("h5py").File(tmp_path / "per-protein.h5", "w") as out:
        out["P1"], out["P2"] = VECTORS.astype(np.float16)
    ids, vectors, _ = read_embeddings(tmp_path / "per-protein.h5")
    assert (ids, vectors.tolist()) == (["P1", "P2"], VECTORS.tolist())


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"ids": ["P1"], "vectors": VECTORS}, "1 ids but vectors of shape"),
        ({"ids": ["P1", "P2"], "vectors": VECTORS * [[1], [np.nan]]}, "P2 is not finite"),
        ({"ids": np.array(["P1", "P2"], object), "vectors": VECTORS}, "numpy.savez"),
        ({"P1": VECTORS}, "averaged over its residues"),
    ],
)
def test_bad_vectors(tmp_path, arrays, message):
    np.savez(tmp_path / "v.npz", **arrays)
    with pytest.raises(GographError, match=message):
        read_embeddings(tmp_path / "v.npz")
