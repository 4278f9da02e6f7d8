"""A stand-in for Hugging Face on loopback, and the smallest network in timm's layout."""

import hashlib
import json
import struct
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import numpy as np


def safetensors(tensors):
    header, body = {}, b""
    for name, tensor in tensors.items():
        kind, end = f"F{8 * tensor.itemsize}", len(body) + tensor.nbytes
        header[name] = {"dtype": kind, "shape": tensor.shape, "data_offsets": [len(body), end]}
        body += tensor.tobytes()
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + body


def stem_only(labels=("red", "green", "blue"), dtype=np.float32, config=None, **more):
    """A ResNet without blocks, whose logits are a picture's mean colour."""
    one, zero = np.ones(3, dtype), np.zeros(3, dtype)
    tensors = {"conv1.weight": np.eye(3, dtype=dtype).reshape(3, 3, 1, 1), "bn1.weight": one}
    tensors |= {"bn1.bias": zero, "bn1.running_mean": zero, "bn1.running_var": one}
    tensors |= {"fc.weight": np.eye(3, dtype=dtype), "fc.bias": zero}
    recipe = {"input_size": [3, 16, 16], "mean": [0] * 3, "std": [1] * 3, "crop_pct": 1}
    usual = {"architecture": "resnet18", "label_names": labels, "pretrained_cfg": recipe}
    return {
        "config.json": json.dumps(usual | (config or {})).encode(),
        "model.safetensors": safetensors(tensors | more),
    }


def lay_out(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, contents in files.items():
        (folder / name).write_bytes(contents)
    return folder


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, body=b"", headers=None, sent=None):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:sent])

    def do_GET(self):
        hub, path = self.server.hub, unquote(urlsplit(self.path).path)[1:]
        hub.requests.append((path, self.headers, time.monotonic()))
        if self.server is hub.store:
            return self.send_large(hub.large[path], hub.next_fault())
        if hub.token and self.headers["Authorization"] != f"Bearer {hub.token}":
            return self.reply(401)
        owner, name, _, revision, *file = path.removeprefix("api/models/").split("/")
        commit, files = hub.revisions.get((f"{owner}/{name}", revision), ("", {}))
        if path.startswith("api/") and hub.has_api and commit:
            listing = {"sha": commit, "siblings": [{"rfilename": each} for each in files]}
            return self.reply(200, json.dumps(listing).encode())
        if hub.has_api and not commit:
            return self.reply(404, headers={"X-Error-Code": "RevisionNotFound"})
        if (failure := hub.failures.get("/".join(file))) is not None:
            return self.reply(failure[0], headers=failure[1])
        if (body := files.get("/".join(file))) is None:
            return self.reply(404)
        if hub.is_plain:
            tag = {"ETag": f'"v{len(hub.revisions)}"'}
            return self.send_large(body, None if path.endswith(".json") else hub.next_fault(), tag)
        if path.endswith(".json"):
            etag = hashlib.sha1(b"blob %d\0%s" % (len(body), body)).hexdigest()
            return self.reply(200, body, {"ETag": f'"{etag}"'})
        hub.large[digest := hashlib.sha256(body).hexdigest()] = body
        place = f"http://localhost:{hub.store.server_port}/{digest}"
        return self.reply(302, headers={"Location": place, "X-Linked-Etag": f'"{digest}"'})

    def send_large(self, body, fault, tag=None):
        if isinstance(fault, tuple):
            return self.reply(fault[0], headers=fault[1])
        if isinstance(fault, int):  # It knows no ranges, and is cut after so many bytes.
            return self.reply(200, body, tag, fault)
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if fault != "no ranges" else 0
        rest = bytes(len(body) - start) if fault == "damaged" else body[start:]
        span = {"Content-Range": f"bytes {start}-{len(body) - 1}/{len(body)}"} if start else {}
        sent = {"cut": 100, "nearly whole": -4}.get(fault)
        return self.reply(206 if start else 200, rest, span | (tag or {}), sent)


class Hub:
    """As the real one does, it sends a client on to another host for a large file."""

    def __init__(self):
        self.revisions, self.large, self.requests, self.faults = {}, {}, [], []
        self.token, self.has_api = None, True
        self.is_plain = False  # As a web server that sends files itself, and names no hashes.
        self.failures = {}  # A status and headers, by a file's name.
        self.front, self.store = (ThreadingHTTPServer(("127.0.0.1", 0), Handler) for _ in "ab")
        for server in self.front, self.store:
            server.hub = self
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        self.url = f"http://127.0.0.1:{self.front.server_port}"

    def publish(self, repository, files, branch="main"):
        commit = hashlib.sha1(repr(files).encode()).hexdigest()
        self.revisions[repository, branch] = self.revisions[repository, commit] = commit, files
        return commit

    def next_fault(self):
        return self.faults.pop(0) if self.faults else None

    def transfers(self):
        return [(headers, moment) for path, headers, moment in self.requests if path in self.large]

    def close(self):
        for server in self.front, self.store:
            server.shutdown()
            server.server_close()
