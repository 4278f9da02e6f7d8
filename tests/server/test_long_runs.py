"""A run that takes too long, or that nobody waits for, gives its worker back."""

import json
import os
import socket
import struct
from pathlib import Path

from serving import wait_until
from toys import counting_model

ROUTE = "/v2/models/count/infer"
ENDLESS = ("--threads", "1", "--max-loop-iterations", str(1 << 60))


def request_for(count):
    tensor = {"name": "n", "datatype": "INT64", "shape": [1, 1], "data": [count]}
    return json.dumps({"inputs": [tensor]}).encode()


def test_a_run_past_its_timeout_is_stopped(start, tmp_path):
    server = start(counting_model(tmp_path / "count.onnx"), *ENDLESS, "--run-timeout", "0.3")
    reply = server.call(ROUTE, request_for(1 << 50))
    assert reply.status == 504
    assert b"deadline" in reply.body
    assert server.call(ROUTE, request_for(3)).json["outputs"][0]["data"] == [3]


def test_a_run_stops_when_its_client_leaves(start, tmp_path):
    model = counting_model(tmp_path / "count.onnx")
    server = start(model, *ENDLESS, "--run-timeout", "3600")
    body = request_for(1 << 50)
    head = f"POST {ROUTE} HTTP/1.1\r\nHost: test\r\nContent-Length: {len(body)}\r\n\r\n"

    def seconds_used():
        fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
        return int(fields[11]) / os.sysconf("SC_CLK_TCK")

    before = seconds_used()
    with server.connect(head.encode() + body) as client:
        wait_until(lambda: seconds_used() > before + 0.2)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    assert server.call(ROUTE, request_for(3)).json["outputs"][0]["data"] == [3]
