"""Against a hub on loopback. The client reads its settings on import, so each case is a process."""

import hashlib
import json
import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

NAME, COMMIT = "lab/esm", "c" * 40
FILES = {"config.json": b"{}", "model.safetensors": b"weights", "pytorch_model.bin": b"unwanted"}
SCRIPT = f"""
from gograph.esm import hub
hub.ANSWER_SECONDS = float(__import__("sys").argv[1])
try:
    print(hub.checkpoint_folder("{NAME}"))
except hub.WeightsUnavailableError:
    print("unavailable")
"""


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if "/tree/" in self.path:
            tree = [{"type": "file", "path": k, "size": len(v), "oid": k} for k, v in FILES.items()]
            body = json.dumps(tree).encode()
        elif "/api/" in self.path:
            siblings = [{"rfilename": name} for name in FILES]
            body = json.dumps({"id": NAME, "sha": COMMIT, "siblings": siblings}).encode()
        else:
            body = FILES[self.path.rpartition("/")[2]]
        self.send_response(200)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body * (self.command == "GET"))

    do_HEAD = do_GET

    def do_CONNECT(self):
        self.server.requests.append(self.path)
        self.send_error(403)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.address = [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def find(home, endpoint, seconds=20, **settings):
    kept = {
        key: value
        for key, value in os.environ.items()
        if not (key.startswith("HF_") or key.lower().endswith("_proxy"))
    }
    settings |= {"HF_HOME": str(home), "HF_ENDPOINT": endpoint}
    command = [sys.executable, "-c", SCRIPT, str(seconds)]
    return subprocess.check_output(command, env=kept | settings, text=True, timeout=60).strip()


def test_cached_weights_need_no_request_and_a_partial_download_is_finished(hub, tmp_path):
    endpoint = f"http://{hub.address}"
    folder = Path(find(tmp_path, endpoint))
    assert {path.name for path in folder.iterdir()} == {"config.json", "model.safetensors"}
    hub.requests.clear()
    assert find(tmp_path, endpoint) == str(folder) and not hub.requests

    (folder / "model.safetensors").unlink()
    assert find(tmp_path, endpoint) == str(folder)
    assert (folder / "model.safetensors").read_bytes() == b"weights"


def test_a_refusing_proxy_makes_the_weights_unavailable(hub, tmp_path):
    proxy = f"http://{hub.address}"
    assert find(tmp_path, f"https://{hub.address}", https_proxy=proxy) == "unavailable"
    assert hub.address in hub.requests


def test_a_silent_hub_is_not_waited_for(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        endpoint = f"http://127.0.0.1:{silent.getsockname()[1]}"
        assert find(tmp_path, endpoint, seconds=0.2) == "unavailable"
