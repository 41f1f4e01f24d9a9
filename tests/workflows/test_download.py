"""Against a server on loopback that the tests start."""

import gzip
import hashlib
import json
import shlex
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer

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
UNIPROT = "/uniprotkb/stream?query=organism_id:{}"
COLUMNS = "Entry\tOrganism (ID)\tSequence\tInterPro\n"
TEXTS = {
    GAF: go.background(),
    LINKS: "protein1 protein2 fusion combined_score\n4932.a 4932.b 0 900\n",
    ALIASES: "#string_protein_id\talias\tsource\n4932.a\tQ00001\tUniProt_AC\n",
    UNIPROT.format(559292): COLUMNS + "Q00001\t559292\tMKV\tIPR000001;\n",
    UNIPROT.format(777): COLUMNS + "P77777\t777\tMAA\t\n",
    UNIPROT.format(888): COLUMNS,
}
FILES = {path: gzip.compress(text.encode()) for path, text in TEXTS.items()}
FILES["/obo/go/go-basic.obo"] = go.OBO.encode()
WHOLE = FILES[GAF]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("&")[0]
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
    [("humn", "did you mean 'human'"), (",", "no species"), ([888], "no source has files for 888")],
)
def test_unknown_species(download, species, message):
    with pytest.raises(GographError, match=message):
        download(species=species)
