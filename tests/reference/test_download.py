"""models/download, with a catalogue of its own and a server on the loopback interface."""

import hashlib
import os
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support import MODELS

FILES = {"model.safetensors": b"weights", "config.json": b"labels"}
GRAPH = b"graph"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.removeprefix("/owner/tiny/")
        self.server.requests.append(name)
        if name not in self.server.files:
            self.send_error(404)
            return
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.server.files[name])


@pytest.fixture
def hub():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files = dict(FILES)
        server.requests = []
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


@pytest.fixture
def root(tmp_path):
    models = tmp_path / "a checkout" / "models"
    (models / "graphs").mkdir(parents=True)
    (models / "graphs/tiny.onnx").write_bytes(GRAPH)
    shutil.copy(MODELS / "download", models)
    records = ["version 1", "model tiny MIT A tiny model"] + [
        f"file tiny {name} {hashlib.sha256(data).hexdigest()} "
        f"https://huggingface.co/owner/tiny/{name}"
        for name, data in FILES.items()
    ]
    (models / "catalogue").write_text("\n".join(records))
    return models.parent


@pytest.fixture
def download(root, hub, tmp_path):
    endpoint = f"http://127.0.0.1:{hub.server_port}/"
    return lambda *arguments: subprocess.run(
        [root / "models/download", *arguments],
        env={**os.environ, "HF_ENDPOINT": endpoint, "no_proxy": "127.0.0.1"},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_lays_out_the_model_and_prints_its_path(download, root):
    folder = root / "build/models/tiny"
    result = download("tiny")
    assert (result.returncode, result.stdout) == (0, f"{folder}/model.onnx\n")
    assert contents(folder) == {**FILES, "model.onnx": GRAPH}
    assert list(folder.parent.iterdir()) == [folder]


def test_takes_a_folder_relative_to_the_caller(download, tmp_path):
    assert download("tiny", "my models").stdout == f"{tmp_path}/my models/tiny/model.onnx\n"


def test_fetches_again_only_what_is_damaged(download, root, hub):
    folder = root / "build/models/tiny"
    download("tiny")
    hub.requests.clear()
    assert download("tiny").returncode == 0
    assert hub.requests == []

    (folder / "model.safetensors").write_bytes(b"wei")
    assert download("tiny").returncode == 0
    assert hub.requests == ["model.safetensors"]
    assert contents(folder) == {**FILES, "model.onnx": GRAPH}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(("served", "cause"), [(None, "404"), (b"<html>", "wrong checksum")])
def test_a_failure_leaves_nothing_behind(download, root, hub, name, served, cause):
    del hub.files[name]
    if served:
        hub.files[name] = served
    result = download("tiny")
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in result.stderr
    assert name in result.stderr.splitlines()[-1]
    assert list((root / "build/models").iterdir()) == []


def test_lists_the_catalogue(download):
    result = download()
    assert result.returncode == 0
    assert result.stdout.splitlines()[-1].split() == ["tiny", "MIT", "A", "tiny", "model"]


@pytest.mark.parametrize("name", ["huge", "tin", "../tiny", "", "tiny\nx"])
def test_refuses_an_unknown_name(download, root, name):
    result = download(name)
    assert result.returncode == 2
    assert "the catalogue has: tiny" in result.stderr
    assert not (root / "build").exists()


def test_refuses_a_newer_catalogue(download, root):
    (root / "models/catalogue").write_text("version 2\n")
    result = download("tiny")
    assert result.returncode == 2
    assert "version '2'" in result.stderr
