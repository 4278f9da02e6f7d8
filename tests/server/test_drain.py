"""Stopping without losing a request."""

import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from serving import PATIENCE, ROOT, Reply, call, head, multipart, wait_until
from toys import GREEN, RED, animation, picture

BODY = picture(RED)


def test_what_was_accepted_is_finished(start, model):
    slow = ["--size=200", "--resize=200", "--threads=1"]
    server = start(model, *slow, f"--drain-timeout={PATIENCE}")
    long = animation(40)
    queued = [server.connect(head(len(long)) + long) for _ in range(6)]
    with server.connect(head(len(BODY)) + BODY[:9]) as uploading, server.connect() as idle:
        server.process.terminate()
        assert idle.recv(1) == b""
        with pytest.raises(ConnectionRefusedError):
            server.connect()
        uploading.sendall(BODY[9:])
        reply = Reply.read(uploading)
        assert (reply.result["verdict"], reply.headers["Connection"]) == ("block", "close")
    for connection in queued:
        with connection:
            assert Reply.read(connection).result["frames"]["seen"] == 40
    assert server.process.wait(PATIENCE) == 0
    assert server.events("stopped")


def test_in_the_delay_it_serves_but_is_not_ready_and_a_second_signal_ends_it(start, model):
    server = start(model, "--drain-delay=600")
    server.process.terminate()
    wait_until(lambda: server.call("/v2/health/ready").status == 503)
    assert server.call("/v2/health/live").status == 200
    assert server.moderate(BODY).status == 200
    server.process.terminate()
    assert server.process.wait(PATIENCE) == 0


def test_a_stalled_upload_cannot_hold_up_the_exit(start, model):
    server = start(model, "--drain-timeout=0.2", "--client-timeout=600")
    with server.connect(head(99, "Expect: 100-continue")) as stalled:
        assert stalled.recv(12) == b"HTTP/1.1 100"
        server.process.terminate()
        assert server.process.wait(PATIENCE) == 0


def test_work_that_outlasts_the_drain_is_abandoned_with_status_1(start, model):
    server = start(model, "--drain-timeout=0", "--size=1000", "--resize=1000")
    body, headers = multipart(*[(b"long", animation(16))] * 64)
    with server.connect(head(len(body), "Content-Type: " + headers["Content-Type"]) + body):
        wait_until(lambda: server.metric("infer_queue_depth") == 1)
        server.process.terminate()
        assert server.process.wait(PATIENCE) == 1


def test_stopping_one_of_two_replicas_behind_haproxy_loses_nothing(start, model):
    first, second = start(model), start(model)
    done = threading.Event()

    def keep_asking(port, colour, verdict):
        while not done.is_set():
            reply = call(port, "/v1/moderate", picture(colour))
            assert (reply.status, reply.result["verdict"]) == (200, verdict)

    def served(server):
        return server.metric("infer_verdicts_total")

    with socket.create_server(("127.0.0.1", 0)) as front, ThreadPoolExecutor(8) as pool:
        proxy = subprocess.Popen(
            ["haproxy", "-q", "-db", "-f", ROOT / "tools/server/deploy/haproxy.cfg"],
            pass_fds=[front.fileno()],
            env={
                "PATH": "/usr/local/sbin:/usr/sbin:/usr/bin",
                "FRONT": f"fd@{front.fileno()}",
                "REPLICA_A": f"127.0.0.1:{first.port}",
                "REPLICA_B": f"127.0.0.1:{second.port}",
            },
        )
        try:
            cases = [(RED, "block"), (GREEN, "allow")] * 4
            clients = [pool.submit(keep_asking, front.getsockname()[1], *case) for case in cases]
            wait_until(lambda: served(first) > 50)
            first.close()
            so_far = served(second)
            wait_until(lambda: served(second) > so_far + 100 or any(c.done() for c in clients))
            done.set()
            for client in clients:
                client.result()
        finally:
            done.set()
            proxy.kill()
            proxy.wait()
