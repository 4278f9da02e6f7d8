"""No upload, client or shortage ends or stalls the service."""

import gzip
import http.client
import json
import os
import select
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from serving import INFER, PATIENCE, Reply, head, multipart, wait_until
from shortage import Shortage, as_lone_user, decoders_of
from toys import GREEN, RED, animation, colour_model, picture

BODY = picture(RED)
SLOW = ["--size=1000", "--resize=1000"]
ENDLESS = multipart(*[(b"long", animation(2000))] * 64)


def begin(server, body, headers):
    return server.connect(head(len(body), "Content-Type: " + headers["Content-Type"]) + body)


def runs(server):
    return server.metric("infer_batch_size_count")


def has_replied(connection):
    return bool(select.select([connection], [], [], 0)[0])


def test_decoders_are_confined_and_hold_no_secret(start, model):
    server = start(model, "--quiet", env={"SECRET": "s3cret"})
    assert server.call("/v1/status").json["decoders"] == {"processes": True, "filter": True}
    (decoder,) = (Path(f"/proc/{each}") for each in decoders_of(server.process))
    assert "Seccomp:\t2" in (decoder / "status").read_text()
    assert b"s3cret" not in (decoder / "environ").read_bytes()
    assert len(list((decoder / "fd").iterdir())) == 3


def test_without_a_filter_they_still_have_their_processes(start, model, tmp_path):
    server = start(model, env=Shortage(tmp_path, refuses_filter=True).env)
    decoders = server.call("/v1/status").json["decoders"]
    assert decoders == {"processes": True, "filter": False, "reason": "Invalid argument"}
    assert (
        "without a system-call filter" in wait_until(lambda: server.events("notice"))[0]["message"]
    )
    assert server.moderate(BODY).result["verdict"] == "block"


@pytest.mark.parametrize(
    ("death", "status", "cause"),
    [(signal.SIGSEGV, 422, "crashed its decoder"), (signal.SIGKILL, 503, "want of memory")],
)
def test_a_decoder_that_dies_costs_one_picture(start, model, death, status, cause):
    server = start(model, *SLOW, "--threads=1")
    long = animation(2000)
    with server.connect(head(len(long)) + long) as victim:
        wait_until(lambda: runs(server) > 0)
        for decoder in decoders_of(server.process):
            os.kill(decoder, death)
        reply = Reply.read(victim)
    assert (reply.status, reply.result["verdict"]) == (status, "review")
    assert cause in reply.result["error"]["message"]
    assert server.moderate(picture(RED, kind="GIF")).result["verdict"] == "block"
    assert server.moderate(BODY).result["verdict"] == "block"


def test_readiness_fails_while_no_worker_moves_and_the_next_request_frees_one(start, model):
    server = start(model, "--threads=1", "--stall-timeout=0.2")
    os.kill(decoders_of(server.process)[0], signal.SIGSTOP)
    with server.connect(head(len(BODY)) + BODY) as stuck:
        wait_until(lambda: server.call("/v2/health/ready").status == 503)
        assert server.call("/v2/health/live").status == 200
        assert server.moderate(BODY).result["verdict"] == "block"
        assert Reply.read(stuck).result["verdict"] == "block"
    assert server.call("/v2/health/ready").status == 200


def test_small_and_large_photos_pass_heavy_animations(start, model):
    server = start(model, *SLOW)
    with begin(server, *ENDLESS) as heavy:
        wait_until(lambda: runs(server) > 0)
        for size in [(24, 24), (4000, 3000)]:
            assert server.moderate(picture(RED, size=size, kind="JPEG")).status == 200
        assert not has_replied(heavy)


def test_work_stops_when_its_client_leaves(start, model):
    server = start(model, *SLOW)
    with begin(server, *ENDLESS):
        wait_until(lambda: runs(server) > 0)
    wait_until(lambda: server.metric("infer_queue_depth") == 0)
    assert runs(server) < 2000


def test_a_client_that_has_only_finished_sending_gets_its_reply(start, model):
    server = start(model)
    os.kill(decoder := decoders_of(server.process)[0], signal.SIGSTOP)
    with server.connect(head(len(BODY)) + BODY) as client:
        client.shutdown(socket.SHUT_WR)
        assert client.recv(9, socket.MSG_PEEK) == b"H"
        os.kill(decoder, signal.SIGCONT)
        assert Reply.read(client).result["verdict"] == "block"


def test_work_stops_at_the_drain_timeout(start, model):
    server = start(model, *SLOW, "--drain-timeout=0.1")
    with begin(server, *ENDLESS):
        wait_until(lambda: runs(server) > 0)
        server.process.terminate()
        assert server.process.wait(PATIENCE) == 1


def test_stalled_uploads_make_way_in_the_buffers(start, model):
    server = start(model, "--max-body=100000", "--max-buffered=100000", "--client-timeout=600")
    with server.connect(head(100_000) + bytes(99_999)) as stalled:
        for _ in range(50):  # Each gives the server a turn at reading it.
            assert server.call("/v2/health/live").status == 200
        wait_until(lambda: server.moderate(BODY.ljust(60_000, b"\0")).status == 200)
        assert Reply.read(stalled).json["error"]["code"] == "overloaded"
    assert server.metric("infer_shed_total") == 1


def test_what_a_body_unpacks_to_counts_in_the_buffers(start, model):
    server = start(model, *SLOW, "--max-body=900000", "--max-buffered=900000")
    packed = gzip.compress(animation(2000).ljust(800_000, b"\0"))
    with server.connect(head(len(packed), "Content-Encoding: gzip") + packed):
        wait_until(lambda: runs(server) > 0)
        assert server.moderate(BODY.ljust(200_000, b"\0")).status == 503


def test_at_the_limit_of_connections_work_goes_on_and_probes_get_in(start, model):
    server = start(model, *SLOW, "--max-connections=10")
    long = animation(2000)
    with ExitStack() as crowd:
        busy = [crowd.enter_context(server.connect(head(len(long)) + long)) for _ in range(9)]
        wait_until(lambda: server.metric("infer_queue_depth") == 9)
        for _ in range(20):
            crowd.enter_context(server.connect())
            assert server.call("/v2/health/live").status == 200
        assert "too many connections" in server.moderate(BODY).json["error"]["message"]
        assert not any(map(has_replied, busy))
        assert server.metric("infer_shed_total") >= 21


def test_an_upload_in_progress_outlasts_idle_connections(start, model):
    server = start(model, "--max-connections=5", "--client-timeout=600")
    body = BODY.ljust(40_000, b"\0")
    with server.connect(head(len(body)) + body[:1000]) as upload, ExitStack() as crowd:
        for start_at in range(1000, len(body), 1000):
            assert server.call("/v2/health/live").status == 200
            crowd.enter_context(server.connect())
            upload.sendall(body[start_at : start_at + 1000])
        assert Reply.read(upload).result["verdict"] == "block"


def test_a_reply_that_could_never_fit_is_refused_unrun(start, tmp_path):
    wide = colour_model(tmp_path / "wide", list(map(str, range(20_000))), np.ones((20_000, 3), "f"))
    server = start(wide)
    tensor = {"name": "image", "datatype": "FP32", "shape": [5000, 3, 1, 1], "data": [0] * 15_000}
    reply = server.call("/v2/models/wide/infer", json.dumps({"inputs": [tensor]}))
    assert (reply.status, runs(server)) == (413, 0)
    assert "smaller batch" in reply.json["error"]


REQUESTS = {
    "picture": ("/v1/moderate", picture(GREEN, RED)),
    "large": ("/v1/moderate", picture(RED, size=(2400, 2000), kind="JPEG")),
    "form": ("/v1/moderate", *multipart((b"a", BODY), (b"b", picture(RED, kind="JPEG")))),
    "json": (
        "/v2/models/colours/infer",
        gzip.compress(
            b'{"inputs":[{"name":"image","datatype":"FP32","shape":[1,3,1,1],"data":[1,0,0]}]}'
        ),
        {"Content-Encoding": "gzip"},
    ),
}


@pytest.mark.parametrize("persists", [False, True])
@pytest.mark.parametrize("name", REQUESTS)
def test_each_allocation_and_start_of_a_request_fails_in_turn(
    start, model, tmp_path, name, persists
):
    shortage = Shortage(tmp_path)
    server = start(model, env=shortage.env)
    expected = server.call(*REQUESTS[name]).json

    def attempt():
        try:
            return server.call(*REQUESTS[name])
        except (ConnectionError, http.client.HTTPException):
            return None  # Without memory there may be no reply to give.

    replies = list(shortage.in_turn(attempt, persists))
    assert len(replies) > 50
    assert replies[-1].json == expected
    for reply in filter(None, replies):
        assert reply.status in (200, 503), reply.body
        for result, right in zip(
            reply.json.get("results", []), expected.get("results", []), strict=False
        ):
            assert result == right or result["error"]["code"] == "out_of_memory", result
            assert result["verdict"] != "allow"
        assert "outputs" not in reply.json or reply.json == expected
    wait_until(lambda: server.metric("infer_queue_depth") == 0)


def test_large_photos_in_little_memory_are_never_blamed(start, model):
    server = start(model, before=["prlimit", "--as=300000000"])
    body = picture(RED, size=(4000, 3000))
    with ThreadPoolExecutor(12) as pool:
        replies = list(pool.map(server.moderate, [body] * 24))
    assert {reply.status for reply in replies} in ({200}, {200, 503})
    assert server.moderate(picture(RED, size=(5000, 4000))).status == 413


@pytest.mark.skipif(os.geteuid() != 0, reason="root can become a user who has no other process")
def test_too_few_threads_stop_the_start_with_a_reason(model):
    words = [*as_lone_user(32), INFER, "serve", model, "--port=0", "--threads=64", "--device=cpu"]
    done = subprocess.run(words, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 4
    assert "of the 64 that --threads asks for" in done.stderr
