"""The stage that puts the server under load."""

import http.client
import json
import re
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from gpu_host import TOLERANCES, Host
from gpu_networks import network
from gpu_report import require

CLIENTS = 32


def call(connection: http.client.HTTPConnection, path: str, body: bytes | None = None) -> Any:
    connection.request("GET" if body is None else "POST", path, body)
    reply = connection.getresponse()
    text = reply.read().decode()
    require(reply.status == 200, f"{path} gave status {reply.status}: {text}")
    return json.loads(text)


def scores_in(result: dict[str, Any]) -> dict[int, float]:
    return {each["index"]: each["score"] for each in result["predictions"]}


def under_load(host: Host, precision: str) -> None:
    """Every answer must come from the GPU, and be the CPU's."""
    picture = host.bundle / "cat.jpg"
    model = [network("MobileNetV2", host.scratch).file, "--preset=torchvision"]
    strict = ["--device=cpu", "--precision=fp32", "--top=1000"]
    expected = scores_in(host.infer(*model, picture, *strict)[0])
    log = host.scratch / "server.log"
    flags = ["--port=0", "--device=cuda", f"--precision={precision}"]
    flags += ["--max-batch=2"] if host.simulator else []

    def connect() -> http.client.HTTPConnection:
        while not (listening := re.search(r'"listening".*?127\.0\.0\.1:(\d+)', log.read_text())):
            require(process.poll() is None, f"the server ended:\n{log.read_text()}")
            time.sleep(0.05)
        return http.client.HTTPConnection("127.0.0.1", int(listening[1]))

    def client(end: float) -> list[float]:
        connection, body = connect(), picture.read_bytes()
        seconds = []
        while (start := time.monotonic()) < end:
            (result,) = call(connection, "/v1/classify", body)["results"]
            seconds.append(time.monotonic() - start)
            require(result["device"] != "cpu", f"the CPU answered: {result}")
            for index, score in scores_in(result).items():
                error = abs(score / expected[index] - 1)
                require(error <= 10 * TOLERANCES[precision], f"a score is off by {error:.1e}")
        return seconds

    command = [str(word) for word in (host.program, "serve", *model, *flags)]
    with log.open("w") as stream:
        process = subprocess.Popen(command, env=host.environment(), stderr=stream)
    try:
        client(time.monotonic() + 1)  # The first answer waits for the GPU's start.
        start = time.monotonic()
        with ThreadPoolExecutor(CLIENTS) as pool:
            seconds = [s for each in pool.map(client, [start + 5] * CLIENTS) for s in each]
        rate = len(seconds) / (time.monotonic() - start)
        process.terminate()
        require(process.wait() == 0, f"the server ended with status {process.returncode}")
    finally:
        process.kill()
        host.report.log("\n".join(log.read_text().splitlines()[:200]))
    host.say(
        f"- {precision}: {len(seconds)} right answers to {CLIENTS} clients, {rate:.0f} a second, "
        f"with a median of {1e3 * statistics.median(seconds):.1f} ms"
    )


def server(host: Host) -> None:
    for precision in ("fp16", "fp32"):
        host.report.case(f"server {precision}", under_load, host, precision)
