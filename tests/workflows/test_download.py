"""Against a server on loopback that the tests start."""

import gzip
import hashlib
import json
import shlex
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote

import pytest

import gograph
from gograph import GographError
from gograph.cli.main import main
from gograph.data import fetch
from gograph.data.store import load_dataset
from tests import inputs as go

GAF = "/annotations/gaf/YEAST-uniprot.gaf.gz"
LINKS = "/download/protein.links.detailed.v12.0/4932.protein.links.detailed.v12.0.txt.gz"
ALIASES = "/download/protein.aliases.v12.0/4932.protein.aliases.v12.0.txt.gz"
UNIPROT = (
    "/uniprotkb/stream?query=organism_id:{} AND "
    "(reviewed:true OR (keyword:KW-1185 AND fragment:false))"
)
PROTEOMES = "/pub/databases/GO/goa/proteomes"
SWISSPROT = "/pub/databases/uniprot/current_release/knowledgebase/complete/uniprot_sprot.dat.gz"
COLUMNS = "Entry\tOrganism (ID)\tSequence\tInterPro\n"


def entry(accession, taxon, *annotations):
    lines = [
        f"ID   N{accession}_TEST             Reviewed;          12 AA.",
        f"AC   {accession}; P99999;",
        "AC   P99998;",
        f"OX   NCBI_TaxID={taxon} {{ECO:0000312|EMBL:X1}};",
        *(
            f"DR   GO; {term}; F:a name; with: marks; {code}:Curators."
            for term, code in annotations
        ),
        "SQ   SEQUENCE   12 AA;  1300 MW;  0123456789ABCDEF CRC64;",
        "     MKVLAAGIVE WY",
    ]
    return "\n".join(lines) + "\n//\n"


RELEASE = "".join(
    [
        *(entry(name, 9606, (go.BINDING, "IDA")) for name in go.BACKGROUND),
        entry("P00001", 4577, (go.KINASE, "IMP"), (go.BINDING, "IEA"), (go.PROTEIN_BINDING, "IPI")),
        entry("P00002", 4577, (go.KINASE, "IEA")),
    ]
)
TEXTS = {
    SWISSPROT: RELEASE,
    "/annotations/gaf/SOYBN-uniprot.gaf.gz": go.gaf("soy", go.KINASE),
    GAF: go.background(),
    LINKS: "protein1 protein2 fusion combined_score\n4932.a 4932.b 0 900\n",
    ALIASES: "#string_protein_id\talias\tsource\n4932.a\tQ00001\tUniProt_AC\n",
    UNIPROT.format(559292): COLUMNS + "Q00001\t559292\tMKV\tIPR000001;\n",
    UNIPROT.format(777): COLUMNS + "P77777\t777\tMAA\t\n",
    UNIPROT.format(888): COLUMNS,
}
FILES = {path: gzip.compress(text.encode()) for path, text in TEXTS.items()}
FILES["/obo/go/go-basic.obo"] = go.OBO.encode()
FILES[f"{PROTEOMES}/proteome2taxid"] = (
    b"Other\t16048\t1.O.goa\nP. putida\t160488\t109.P_putida.goa\n"
)
FILES[f"{PROTEOMES}/109.P_putida.goa"] = go.gaf("putida", go.KINASE).encode()
WHOLE = FILES[GAF]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(self.path.partition("&")[0])
        self.server.requests[path] += 1
        status, body, headers = (200, FILES[path], {}) if path in FILES else (404, b"", {})
        if path == GAF and self.server.faults:
            status, body, headers = self.server.faults.pop()
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(fetch, "PAUSE_SECONDS", 0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.faults = Counter(), []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def download(server, tmp_path):
    defaults = {"species": "yeast", "out": tmp_path / "my files", "mirror": server.url}
    return lambda **options: gograph.download(**defaults | options)


def test_the_printed_command_prepares_the_files(server, tmp_path, capsys):
    folder = tmp_path / "my files"
    main(["download", "--species", "Yeast,4932,777", "--out", str(folder), "--mirror", server.url])
    told, command = capsys.readouterr().out.split("Next:\n")
    assert "No GAF was found for 777" in told
    assert server.requests[GAF] == 1
    main(shlex.split(command.replace("\\\n", ""))[1:])
    proteins = load_dataset(folder / "dataset").proteins
    assert go.edges_of(proteins, "Q00001") == [("4932.b", 0.9)]
    assert go.signatures_of(proteins, "Q00001") == {"IPR000001"}
    assert proteins.taxa[proteins.index["P77777"]] == 777
    record = json.loads((folder / "downloads.json").read_text())["files"]
    assert record["yeast/annotations.gaf.gz"]["sha256"] == hashlib.sha256(WHOLE).hexdigest()


FAULTS = {
    "busy": (429, b"", {"Retry-After": "0"}),
    "down": (503, b"", {}),
    "connection lost": (200, WHOLE[:40], {"Content-Length": len(WHOLE)}),
    "cut short": (200, WHOLE[:40], {}),
    "web page": (200, b"<html>maintenance</html>", {}),
    "broken off": (200, gzip.compress(b"a\nb\n\nError encountered when streaming data.\n"), {}),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_is_retried_and_a_lasting_one_leaves_no_file(
    server, download, tmp_path, fault
):
    server.faults = [FAULTS[fault]] * (fetch.ATTEMPTS + 2)
    with pytest.raises(GographError, match=r"cannot download .*YEAST"):
        download()
    left = {path.name for path in tmp_path.rglob("*") if path.is_file()}
    assert left == {"go-basic.obo", "downloads.json"}
    assert download()["annotations"][0].read_bytes() == WHOLE
    assert server.requests["/obo/go/go-basic.obo"] == 1


@pytest.mark.parametrize("status", [400, 401, 403])
def test_a_refusal_is_an_error_and_no_absence(server, download, status):
    server.faults = [(status, b"", {})]
    with pytest.raises(GographError, match=f"YEAST.*refused with {status}"):
        download()
    assert server.requests[GAF] == 1


def test_a_gaf_comes_from_go_if_it_lists_the_species_and_else_from_ebi(server, download):
    files = download(species=["Glycine max", "SOYBN", "putida"])["annotations"]
    assert [path.parent.name for path in files] == ["3847", "putida"]
    texts = [gzip.decompress(path.read_bytes()).decode() for path in files]
    assert texts == [go.gaf("soy", go.KINASE), go.gaf("putida", go.KINASE)]
    assert not any("PSEPK" in path for path in server.requests)


def test_swissprot_gives_labelled_sequences_with_their_taxa(server, download, tmp_path, capsys):
    main(["download", "--swissprot", "--out", str(tmp_path / "my files"), "--mirror", server.url])
    command = capsys.readouterr().out.split("Next:\n")[1]
    main([*shlex.split(command.replace("\\\n", ""))[1:], "--split", "random"])
    dataset = load_dataset(tmp_path / "my files/dataset")
    proteins = dataset.proteins
    assert proteins.ids.tolist() == ["P00001", *go.BACKGROUND]
    assert (proteins.sequences[0], proteins.taxa[0]) == (b"MKVLAAGIVEWY", 4577)
    assert go.terms_of(dataset, "P00001") == {go.KINASE, go.CATALYSIS}
    (fasta,) = download(species=None, swissprot=True)["sequences"]
    made = gzip.decompress(fasta.read_bytes())
    fasta.unlink()
    download(species=None, swissprot=True)
    assert (gzip.decompress(fasta.read_bytes()), server.requests[SWISSPROT]) == (made, 1)


def test_a_swissprot_release_that_is_cut_short_makes_no_files(download, tmp_path, monkeypatch):
    monkeypatch.setitem(FILES, SWISSPROT, gzip.compress(RELEASE[:-20].encode()))
    with pytest.raises(GographError, match="ends inside an entry"):
        download(species=None, swissprot=True)
    assert [path.name for path in tmp_path.glob("*/swissprot/*")] == ["uniprot_sprot.dat.gz"]


def test_a_gz_file_sent_as_gzip_encoded_stays_compressed(server, download):
    server.faults = [(200, WHOLE, {"Content-Encoding": "gzip"})]
    assert download()["annotations"][0].read_bytes() == WHOLE
    assert server.requests[GAF] == 1


def test_a_changed_file_is_replaced_only_on_request(download):
    (path,) = download()["annotations"]
    path.write_bytes(b"mine")
    with pytest.raises(GographError, match="--overwrite"):
        download()
    assert path.read_bytes() == b"mine"
    download(overwrite=True)
    assert path.read_bytes() == WHOLE


@pytest.mark.parametrize(
    ("species", "message"),
    [
        ("humn", "did you mean 'human'"),
        (",", "no species"),
        (None, "--species.*or --swissprot"),
        ([888], "no source has files for 888"),
    ],
)
def test_unknown_species(download, species, message):
    with pytest.raises(GographError, match=message):
        download(species=species)
