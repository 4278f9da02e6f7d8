"""The hand-over, batching and faults, on the simulated GPU."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from serving import INFER, Server, multipart, run, wait_until
from toys import RED, WEIGHTS, picture, scores_in, scores_of

SIMULATOR = INFER.parents[1] / "tests/simulated_gpu"
COLOURS = [(30 * i, 255 - 20 * i, 9 * i) for i in range(8)]
needs_module = pytest.mark.skipif(
    not (SIMULATOR / "libcuda.so.1").exists(), reason="the build has no CUDA module"
)


@pytest.fixture(scope="module")
def gpu(model, tmp_path_factory):
    """Makes environments. The cache is warm, so no fault that is set by count strikes in tuning."""
    folder = tmp_path_factory.mktemp("gpu")

    def environment(settings="", device="auto"):
        return {
            "LD_LIBRARY_PATH": str(SIMULATOR),
            "LD_PRELOAD": "libcuda.so.1",
            "ASAN_OPTIONS": "verify_asan_link_order=0",
            "SIMULATED_GPU": settings,
            "INFER_DEVICE": device,
            "INFER_PRECISION": "fp32",
            "INFER_CACHE_DIR": str(folder / "cache"),
        }

    with closing(Server(folder / "log", model, "--max-batch=4", env=environment())) as server:
        await_gpu(server)
    return environment


def devices_for(server, colours=COLOURS):
    """Checks each picture's scores, and returns where they came from."""
    results = server.moderate(*multipart(*[(b"p", picture(c)) for c in colours])).json["results"]
    for colour, result in zip(colours, results, strict=True):
        assert scores_in(result) == pytest.approx(scores_of(colour), rel=1e-4)
    return {result["device"] for result in results}


def infer_level(server, level):
    tensor = {"name": "image", "datatype": "FP32", "shape": [1, 3, 16, 16], "data": [level] * 768}
    return server.call("/v2/models/colours/infer", json.dumps({"inputs": [tensor]})).json


def await_gpu(server):
    wait_until(lambda: server.model()["device"] == "cuda:0")


def test_without_a_gpu_it_says_why_or_exits(start, model):
    no_gpu = {"CUDA_VISIBLE_DEVICES": ""}
    server = start(model, "--device=auto", env=no_gpu)
    (event,) = wait_until(lambda: server.events("device"))
    assert server.model()["fallback_reason"] == event["fallback_reason"]
    assert server.moderate(picture(RED)).result["fallback_reason"] == event["fallback_reason"]
    assert run("serve", model, "--port=0", "--device=cuda", env=no_gpu).returncode == 3
    assert run("serve", model, "--port=0", "--device=tpu").returncode == 2


@needs_module
def test_the_cpu_serves_while_the_gpu_starts(start, model, gpu, tmp_path):
    server = start(model, "--gpu-timeout=3", "--cache-dir", tmp_path, env=gpu("cuInit=hang"))
    assert server.call("/v2/health/ready").status == 200
    assert devices_for(server) == {"cpu"}
    wait_until(lambda: "hung" in server.model()["fallback_reason"])
    assert devices_for(server) == {"cpu"}


@needs_module
def test_a_slow_first_start_ends_on_the_gpu(start, model, gpu, tmp_path):
    """The first check finds a driver that reads a pipe, and later ones a file."""
    free = tmp_path / "free"
    os.mkfifo(free)
    server = start(model, "--gpu-timeout=3", "--cache-dir", tmp_path, env=gpu(f"free={free}"))
    wait_until(lambda: "hung" in server.model()["fallback_reason"])
    (tmp_path / "number").write_text("6144")
    (tmp_path / "number").replace(free)
    await_gpu(server)
    assert devices_for(server) == {"cuda:0"}


@needs_module
def test_an_input_that_overflows_leaves_the_gpu_open(start, model, gpu):
    server = start(model, "--max-batch=2", "--precision=fp16", env=gpu())
    await_gpu(server)
    wait_until(lambda: infer_level(server, 1)["parameters"]["device"] == "cuda:0")
    reply = infer_level(server, 1e6)
    assert reply["outputs"][0]["data"] == pytest.approx(1e6 * WEIGHTS.sum(1), rel=1e-5)
    assert server.moderate(picture(RED)).result["device"] == "cuda:0"
    assert server.metric("infer_fallbacks_total") == 0


@needs_module
def test_it_moves_over_and_batches_pictures_and_tensors(start, model, gpu):
    server = start(model, "--max-batch=4", "--batch-delay=600", env=gpu())
    await_gpu(server)
    with ThreadPoolExecutor(8) as pool:
        assert all(d == {"cuda:0"} for d in pool.map(lambda c: devices_for(server, [c]), COLOURS))
        for level, reply in enumerate(pool.map(lambda n: infer_level(server, n), range(8))):
            found = reply["outputs"][0]["data"]
            assert found == pytest.approx(level * WEIGHTS.sum(1), rel=1e-5)
    assert server.metric("infer_batch_size_count") == 4
    assert server.metric("infer_batch_size_sum") == 16
    assert server.metric("infer_on_gpu") == 1


@needs_module
@pytest.mark.parametrize(("status", "ends_on"), [(999, "cuda:0"), (700, "cpu")])
def test_a_fault_drops_no_request(start, model, gpu, status, ends_on):
    server = start(model, "--max-batch=4", env=gpu(f"cuGraphLaunch={status}@30"))
    await_gpu(server)
    with ThreadPoolExecutor(4) as pool:
        devices = set().union(*pool.map(lambda _: devices_for(server), range(40)))
    assert devices == {"cuda:0", "cpu"}
    assert server.metric("infer_fallbacks_total") == 1
    wait_until(lambda: devices_for(server) == {ends_on})
    assert ("lost" in server.model().get("fallback_reason", "")) == (ends_on == "cpu")
    assert server.call("/v2/health/ready").status == 200


@needs_module
def test_a_demanded_gpu_that_is_lost_is_not_ready(start, model, gpu):
    server = start(model, "--max-batch=1", env=gpu("cuGraphLaunch=700@30", device="cuda"))
    wait_until(lambda: server.call("/v2/health/ready").status == 200)
    assert devices_for(server, [RED]) == {"cuda:0"}
    wait_until(lambda: server.moderate(picture(RED)).status == 503)
    assert server.call("/v2/health/ready").status == 503
    assert server.call("/v2/health/live").status == 200
    assert server.model()["device"] == "none"


@needs_module
def test_a_demanded_gpu_that_fails_at_the_start_ends_the_server(model, gpu, tmp_path):
    done = run("serve", model, "--port=0", "--cache-dir", tmp_path, env=gpu("engines=0", "cuda"))
    assert done.returncode == 3
    assert "no convolution engine" in done.stderr.splitlines()[-1]


@needs_module
def test_a_demanded_gpu_is_ready_again_with_no_request_to_try_it(start, model, gpu):
    server = start(model, "--max-batch=1", "-v", env=gpu("cuGraphLaunch=999@30", device="cuda"))
    await_gpu(server)
    wait_until(lambda: server.moderate(picture(RED)).status == 503)
    wait_until(lambda: server.call("/v2/health/ready").status == 200)
    assert devices_for(server, [RED]) == {"cuda:0"}
    assert server.log_file.read_text().count("nodes after folding") == 1, "it is loaded once"
