"""Reloading and draining, for which Windows has named events in place of signals."""

import ctypes
from ctypes import wintypes

from serving import PATIENCE, Reply, head, run, wait_until
from toys import GREEN, RED, picture


def request(server, action):
    kernel = ctypes.WinDLL("kernel32")
    kernel.OpenEventW.restype = wintypes.HANDLE
    modify_state = 2
    name = rf"Global\infer-{action}-{server.events('listening')[0]['pid']}"
    assert kernel.SetEvent(wintypes.HANDLE(kernel.OpenEventW(modify_state, False, name)))


def test_it_judges_reloads_and_drains(start, model, tmp_path):
    (token := tmp_path / "token").write_text("first-token-of-the-test")
    server = start(model, "--token-file", token)
    first, second = (
        {"Authorization": f"Bearer {n}-token-of-the-test"} for n in ("first", "second")
    )
    assert server.moderate(picture(RED), first).result["verdict"] == "block"

    token.write_text("second-token-of-the-test")
    request(server, "reload")
    wait_until(lambda: server.events("reloaded"))
    assert server.moderate(picture(RED), first).status == 401

    body = picture(GREEN)
    with server.connect(head(len(body), f"Authorization: {second['Authorization']}")) as upload:
        assert server.call("/v2/health/ready").status == 200
        request(server, "drain")
        upload.sendall(body)
        assert Reply.read(upload).result["verdict"] == "allow"
    assert server.process.wait(PATIENCE) == 0
    assert server.events("stopped")


def test_a_second_server_cannot_share_the_port(start, model):
    server = start(model)
    assert run("serve", model, "--port", str(server.port)).returncode == 4
    request(server, "drain")
    assert server.process.wait(PATIENCE) == 0
