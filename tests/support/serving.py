"""The command, a server for each test, and its clients."""

import http.client
import json
import os
import socket
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
INFER = Path(os.environ.get("INFER", ROOT / "build/bin/infer"))
PATIENCE = 60  # Seconds. Only a failing test waits this long.


def multipart(*files):
    body = b"".join(
        b'--edge\r\nContent-Disposition: form-data; name="file"; filename="%s"\r\n\r\n%s\r\n'
        % (name, content)
        for name, content in files
    )
    return body + b"--edge--\r\n", {"Content-Type": "multipart/form-data; boundary=edge"}


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return value


def run(*words, env=None, before=(), **options):
    return subprocess.run(
        [*before, INFER, *words],
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE,
        env=os.environ | {"INFER_DEVICE": "cpu"} | (env or {}),
        **options,
    )


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @classmethod
    def of(cls, response):
        return cls(response.status, response.headers, response.read())

    @classmethod
    def read(cls, connection):
        response = http.client.HTTPResponse(connection)
        response.begin()
        return cls.of(response)

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def result(self):
        (only,) = self.json["results"]
        return only


def call(port, path, body=None, headers=None, method=None):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
    try:
        connection.request(method or ("GET" if body is None else "POST"), path, body, headers or {})
        return Reply.of(connection.getresponse())
    finally:
        connection.close()


class Server:
    def __init__(self, log_file, *words, env=None, before=()):
        self.log_file = log_file
        with log_file.open("wb") as log:
            self.process = subprocess.Popen(
                [*before, INFER, "serve", "--port", "0", "--threads", "2", *words],
                stderr=log,
                env=os.environ | {"INFER_DEVICE": "cpu"} | (env or {}),
            )
        wait_until(lambda: self.events("listening") or self.process.poll() is not None)
        assert self.events("listening"), log_file.read_text()
        self.url = self.events("listening")[0]["url"]
        self.port = int(self.url.rpartition(":")[2])

    def events(self, name):
        lines = self.log_file.read_text().split("\n")[:-1]
        return [json.loads(line) for line in lines if f'"event":"{name}"' in line]

    def call(self, path, body=None, headers=None, method=None):
        return call(self.port, path, body, headers, method)

    def moderate(self, body, headers=None):
        return self.call("/v1/moderate", body, headers)

    def model(self):
        return self.call("/v1/status").json["models"][0]

    def metric(self, series):
        lines = self.call("/metrics").body.decode().splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(series))

    def connect(self, first_bytes=b""):
        connection = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        connection.sendall(first_bytes)
        return connection

    def close(self):
        """Unless the test has ended it, it must stop cleanly, which a sanitizer's report spoils."""
        if self.process.returncode is None:
            self.process.terminate()
            try:
                assert self.process.wait(PATIENCE) == 0, self.log_file.read_text()[-8000:]
            finally:
                self.process.kill()


def head(length, *more):
    lines = ["POST /v1/moderate HTTP/1.1", "Host: test", f"Content-Length: {length}", *more]
    return "\r\n".join([*lines, "", ""]).encode()
