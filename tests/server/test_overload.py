"""What the server refuses, and what it outlasts."""

import gzip
import resource
import subprocess
from contextlib import ExitStack

import pytest
from serving import INFER, Reply, call, head, multipart, run, wait_until
from toys import RED, animation, picture

BODY = picture(RED)


def test_a_full_queue_refuses_work_but_not_health_checks(start, model):
    server = start(model, "--max-queue=1", "--size=1500", "--resize=1500")
    endless, headers = multipart(*[(b"long", animation(400))] * 64)
    with server.connect(head(len(BODY)) + BODY[:9]) as early, server.connect() as busy:
        busy.sendall(head(len(endless), "Content-Type: " + headers["Content-Type"]) + endless)
        wait_until(lambda: server.metric("infer_queue_depth") == 1)
        early.sendall(BODY[9:])
        for reply in (Reply.read(early), server.moderate(BODY)):
            assert (reply.status, reply.headers["Retry-After"]) == (503, "1")
            assert reply.json["error"]["code"] == "overloaded"
        assert server.call("/v2/health/ready").status == 200
    server.process.kill()
    server.process.wait()


def test_an_oversized_body_is_refused_before_it_is_sent(server):
    for more in ([], ["Expect: 100-continue"]):
        with server.connect(head(2**40, *more)) as connection:
            assert connection.recv(12, 2) == b"HTTP/1.1 413"
            assert Reply.read(connection).headers["Connection"] == "close"


def test_the_limit_on_a_body_holds_however_it_comes(start, model):
    server = start(model, "--max-body=100000")
    fitting = BODY.ljust(100_000, b"\0")
    for body, status in [(fitting, 200), (fitting + b"\0", 413)]:
        assert server.moderate(body).status == status
        assert server.moderate(iter([body[:999], body[999:]])).status == status
        assert server.moderate(gzip.compress(body), {"Content-Encoding": "gzip"}).status == status
    assert server.moderate(bytes(5_000_000)).status == 413


def test_all_bodies_together_are_bounded(start, model):
    server = start(model, "--max-body=100000", "--max-buffered=100000")
    padded = BODY.ljust(60_000, b"\0")
    with server.connect(head(60_000) + padded[:-1]):
        wait_until(
            lambda: server.moderate(padded[:50_000], {"Expect": "100-continue"}).status == 503
        )
    wait_until(lambda: server.moderate(padded).status == 200)


def test_pictures_take_turns_within_the_pixels_in_flight(start, model):
    server = start(model, "--max-pixels-in-flight=10000")
    files = [(b"fits", picture(RED, size=(100, 100)))] * 8 + [
        (b"no", picture(RED, size=(101, 100)))
    ]
    results = server.moderate(*multipart(*files)).json["results"]
    assert [each["verdict"] for each in results] == ["block"] * 8 + ["review"]
    assert server.moderate(files[-1][1]).status == 413


def test_one_connection_serves_on_after_a_refusal(server):
    with server.connect(head(len(BODY), "Expect: 100-continue")) as connection:
        assert connection.recv(25) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(BODY)
        assert Reply.read(connection).status == 200
        refused = head(300_000).replace(b"moderate", b"nothing") + bytes(300_000)
        last = b"HEAD /v2 HTTP/1.0\r\n\r\n"
        connection.sendall(refused + head(len(BODY)) + BODY + last)
        replies = connection.makefile("rb").read()
    assert [part[2:5] for part in replies.split(b"HTTP/1.")[1:]] == [b"404", b"200", b"200"]
    assert replies.endswith(b"\r\n\r\n")


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"\x16\x03\x01 not HTTP\r\n\r\n", 400),
        (head(-1), 400),
        (head(1, "Content-Length: 2"), 400),
        (head(1, "Transfer-Encoding: chunked"), 400),
        (head(1, "Transfer-Encoding: gzip"), 400),
        (head(1, "X: " + "x" * 20_000), 431),
        (b"GET /v1/moderate HTTP/1.1\r\n\r\n", 405),
        (b"GET /%ff%0 HTTP/1.1\r\n\r\n", 404),
    ],
    ids=range(8),
)
def test_malformed_requests(server, sent, status):
    with server.connect(sent) as connection:
        reply = Reply.read(connection)
    assert reply.status == status
    assert reply.json["error"]["message"]


def test_slow_and_idle_clients_are_timed_out(start, model):
    server = start(model, "--client-timeout=0.3", "--idle-timeout=2")
    with server.connect() as idle, server.connect(b"POST /") as in_head:
        with server.connect(head(10**6)) as dripping:
            dripping.settimeout(0.05)

            def drip():
                try:
                    return dripping.recv(12)
                except TimeoutError:
                    dripping.send(b"x")

            assert wait_until(drip) == b"HTTP/1.1 408"
        assert Reply.read(in_head).status == 408
        assert idle.recv(1) == b""


@pytest.mark.parametrize("limit", [20, 2000])
def test_a_crowd_of_stalled_clients_locks_nobody_out(start, model, limit):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    server = start(model, f"--max-connections={limit}", "--max-queue=2")
    with ExitStack() as crowd:
        for i in range(1000):
            crowd.enter_context(server.connect([b"", b"POST /v1", head(10**7) + b"x"][i % 3]))
        assert server.call("/v2/health/live").status == 200
        assert server.moderate(BODY).result["verdict"] == "block"
        assert min(limit - 2, 1000) <= server.metric("infer_connections") <= limit


def test_clients_that_hang_up_leave_nothing_behind(start, model):
    server = start(model)
    for _ in range(50):
        server.connect(head(len(BODY)) + BODY).close()
    wait_until(lambda: server.metric("infer_connections") == 1)
    assert server.metric("infer_queue_depth") == 0


def test_a_log_that_nobody_reads_stalls_nothing(model):
    command = [INFER, "serve", model, "--port=0", "--device=cpu"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, pipesize=4096) as process:
        try:
            port = int(process.stderr.readline().split(b"127.0.0.1:")[1].split(b'"')[0])
            assert all(call(port, "/nothing").status == 404 for _ in range(1000))
            process.terminate()
            assert process.wait(60) == 0
        finally:
            process.kill()


@pytest.mark.parametrize("source", ["variable", "file"])
def test_a_token_guards_all_but_health_and_the_page(start, model, tmp_path, source):
    (tmp_path / "token").write_text("\ufeffs3cret\r\n")
    if source == "file":
        server = start(model, "--token-file", tmp_path / "token")
    else:
        server = start(model, env={"INFER_TOKEN": "s3cret"})
    for wrong in ["", "s3cret", "Bearer", "Bearer s3cre", "Bearer s3crets3cret", "Basic s3cret"]:
        reply = server.moderate(BODY, {"Authorization": wrong})
        assert (reply.status, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert server.moderate(BODY, {"Authorization": "bearer s3cret"}).status == 200
    for path in ["/metrics", "/v1/status", "/v2", "/v2/models/colours", "/nothing"]:
        assert server.call(path).status == 401
    for path in ["/", "/openapi.json", "/v2/health/live", "/v2/health/ready"]:
        assert server.call(path).status == 200
    server.close()
    assert "s3cre" not in server.log_file.read_text()


def test_an_empty_token_stops_the_start(model, tmp_path):
    (tmp_path / "token").write_text("\n")
    assert run("serve", model, "--port=0", "--token-file", tmp_path / "token").returncode == 2
    assert run("serve", model, "--port=0", env={"INFER_TOKEN": ""}).returncode == 2


def test_it_listens_on_loopback_and_says_when_the_port_is_taken(server, model):
    assert server.url.startswith("http://127.0.0.1:")
    done = run("serve", model, "--port", str(server.port))
    assert done.returncode == 4
    assert "already in use" in done.stderr
