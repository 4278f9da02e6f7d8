"""Models by name, from a hub on loopback."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import infer
import numpy as np
import onnx
import pytest
from heads import answer, refusal
from hub import Hub, lay_out, stem_only
from serving import run
from toys import LABELS, RED, WEIGHTS, colour_model, picture

NAME = "hf:us/colours"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    for name in [n for n in os.environ if n.startswith("HF_") or n.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    Path("red.png").write_bytes(picture(RED))
    with closing(Hub()) as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        hub.commit = hub.publish("us/colours", stem_only())
        yield hub


def best(name):
    return answer(name, "red.png")["predictions"][0]["label"]


def pull(name=NAME):
    done = run("pull", name)
    assert done.returncode == 0, done.stderr
    return Path(done.stdout.strip())


def stored():
    return [each["name"] for each in json.loads(run("models", "--json").stdout)["stored"]]


@pytest.mark.parametrize("has_api", [True, False])
def test_a_name_is_fetched_once_for_the_command_the_server_and_python(hub, start, has_api):
    hub.has_api = has_api
    assert best(NAME) == "red"
    hub.requests.clear()
    assert best(NAME) == "red"
    reply = start(NAME).call("/v1/classify", picture(RED))
    assert (reply.json["model"], reply.result["predictions"][0]["label"]) == ("colours", "red")
    classifier = infer.Classifier(infer.Model.load(NAME, device="cpu"))
    assert classifier.classify("red.png")[0].label == "red"
    assert hub.requests == []


def test_a_path_wins_and_a_mistyped_one_stays_off_the_network(hub):
    for name in "resnet18", NAME:
        lay_out(Path(name), stem_only(labels=["mine", "b", "c"]))
        assert best(name) == "mine"
    for typo in "us/colours", "model.onxx", "./nsfw", "nsfw/", "mobilnetv2", "hf:../up", "hf:us":
        assert typo in refusal(typo, "red.png")
    assert hub.requests == []


def test_offline_it_takes_only_what_is_stored(hub, monkeypatch):
    folder = pull()
    hub.requests.clear()
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert (pull(), best(NAME)) == (folder, "red")
    assert "HF_HUB_OFFLINE" in refusal("mobilenetv2", "red.png")
    assert hub.requests == []


def test_revisions_are_kept_apart_and_only_a_pull_moves_a_branch(hub):
    hub.publish("us/colours", stem_only(labels=["next", "b", "c"]), branch="next")
    assert [best(NAME), best(f"{NAME}@next")] == ["red", "next"]
    hub.publish("us/colours", stem_only(labels=["later", "b", "c"]))
    earlier = Path(*Path("cache").glob(f"**/{hub.commit}"))
    assert best(NAME) == "red"
    pull()
    assert not earlier.exists()
    assert [best(NAME), best(f"{NAME}@{hub.commit}")] == ["later", "red"]
    assert "no such revision" in refusal(f"{NAME}@never", "red.png")


def test_an_onnx_file_comes_with_its_data_and_descriptions_and_no_more(hub, model):
    onnx.save(
        onnx.load(model), "m.onnx", save_as_external_data=True, location="m.data", size_threshold=0
    )
    files = {f"onnx/{name}": Path(name).read_bytes() for name in ("m.onnx", "m.data")}
    files |= {each.name: each.read_bytes() for each in model.parent.glob("*.json")}
    hub.publish("us/one", files | {"model.safetensors": b"unused", "../outside.json": b"{}"})
    assert best("hf:us/one") == "porn"
    folder = pull("hf:us/one").parents[1]
    assert {f.relative_to(folder).as_posix() for f in folder.rglob("*.*")} == set(files)
    hub.publish("us/two", files | {"half.onnx": b""})
    assert "/half.onnx, /onnx/m.onnx" in refusal("hf:us/two", "red.png")
    assert best("hf:us/two/onnx/m.onnx") == "porn"


def test_the_token_goes_to_the_hub_alone(hub, monkeypatch):
    hub.token = "hf_secret"
    assert "HF_TOKEN" in refusal("pull", NAME)
    monkeypatch.setenv("HF_TOKEN", "hf_secret\n")
    assert "hf_secret" not in run("pull", NAME, "--verbose").stderr
    assert [headers["Authorization"] for headers, _ in hub.transfers()] == [None]
    assert stored() == [NAME]


def test_a_proxy_is_used(hub, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", "http://127.0.0.1:1")
    monkeypatch.setenv("http_proxy", hub.url)
    monkeypatch.setenv("no_proxy", "localhost")
    assert best(NAME) == "red"


def test_a_cut_transfer_goes_on_in_the_same_run_or_the_next(hub):
    hub.faults = ["cut", "cut", (403, {})]
    assert "403" in refusal("pull", NAME)
    assert stored() == []
    assert best(NAME) == "red"
    ranges = [headers["Range"] for headers, _ in hub.transfers()]
    assert ranges == [None, "bytes=100-", "bytes=200-", "bytes=200-"]


@pytest.mark.parametrize("faults", [["cut", "no ranges"], ["cut", (416, {})], [(502, {})]])
def test_other_passing_faults_are_outlasted(hub, faults):
    hub.faults = faults
    assert best(NAME) == "red"


@pytest.mark.parametrize("header", [{"Retry-After": "1"}, {"RateLimit": '"api";r=0;t=1'}])
def test_it_waits_as_long_as_it_is_asked(hub, header):
    hub.faults = [(429, header)]
    assert "trying again in 1 s" in run("pull", NAME).stderr
    (_, asked), (_, again) = hub.transfers()
    assert again - asked >= 1


def test_a_wrong_hash_stores_nothing_and_a_pull_mends_damage(hub):
    hub.faults = ["damaged"]
    assert "wrong checksum" in refusal(NAME, "red.png")
    assert not list(Path("cache").rglob("model.safetensors*"))
    (pull() / "model.safetensors").write_bytes(b"rot")
    pull()
    assert best(NAME) == "red"


def test_the_catalogue_takes_only_its_own_commit_and_hash(hub):
    hub.publish("timm/resnet18.a1_in1k", stem_only())
    assert "404" in refusal("resnet18", "red.png")
    pinned = hub.requests[0][0].split("/")[3]
    hub.publish("timm/resnet18.a1_in1k", stem_only(), branch=pinned)
    assert len(pinned) == 40
    assert "wrong checksum" in refusal("resnet18", "red.png")


def test_several_processes_share_one_transfer(hub):
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(best, [NAME] * 4)) == ["red"] * 4
    assert len(hub.transfers()) == 1


def test_an_unknown_architecture_costs_no_weights_and_gets_its_export(hub):
    hub.publish("us/new", stem_only(config={"architecture": "convnext_tiny"}))
    assert "export.py timm hf-hub:us/new@main" in refusal("hf:us/new", "red.png")
    assert hub.transfers() == []


def test_what_is_stored_is_listed_and_removed(hub):
    record = pull().parent / "record.json"
    assert stored() == [NAME]
    record.write_text(json.dumps(json.loads(record.read_text()) | {"version": 2}))
    assert "its version is 2" in refusal(NAME, "red.png")
    pull(other := f"{NAME}@{hub.commit}")
    assert stored() == [other]
    assert run("models", "remove", other).returncode == 0
    assert run("models", "remove", NAME).returncode == 0
    assert (stored(), record.parent.exists()) == ([], False)
    assert "not stored" in refusal("models", "remove", NAME)


SWAPPED = {"fc.weight": np.eye(3, dtype=np.float32)[::-1].copy()}


@pytest.fixture
def mirror(hub):
    hub.has_api, hub.is_plain = False, True
    return hub


def test_an_update_that_fails_half_way_leaves_the_model_before(mirror, model):
    files = {each.name: each.read_bytes() for each in model.parent.iterdir()}
    mirror.publish("us/colours", files)
    assert best(NAME) == "porn"
    turned = colour_model(Path("turned"), LABELS[::-1], WEIGHTS[::-1])
    mirror.publish("us/colours", {each.name: each.read_bytes() for each in turned.parent.iterdir()})
    mirror.failures["config.json"] = 403, {}
    assert "403" in refusal("pull", NAME)
    assert answer(NAME, "red.png") == answer(model, "red.png")
    mirror.failures.clear()
    pull()
    assert answer(NAME, "red.png") == answer(turned, "red.png")


@pytest.mark.parametrize("has_api", [True, False])
@pytest.mark.parametrize(
    "broken",
    [
        {"model.safetensors": b"<!DOCTYPE html><title>Log in</title>"},
        {"model.safetensors": stem_only()["model.safetensors"][:-1]},
        {"model.onnx": b"\x08\x08:\xff\x01"},
        {"config.json": stem_only(labels=["too", "few"])["config.json"]},
    ],
)
def test_a_download_that_does_not_work_replaces_nothing(hub, has_api, broken):
    hub.has_api, hub.is_plain = has_api, not has_api
    folder = pull()
    hub.publish("us/colours", stem_only() | broken)
    assert NAME in refusal("pull", NAME)
    assert (best(NAME), best(folder)) == ("red", "red")


def test_a_resume_never_joins_two_versions(mirror):
    mirror.faults = ["nearly whole", (403, {})]
    assert "403" in refusal("pull", NAME)
    later = stem_only(**SWAPPED)
    mirror.publish("us/colours", later)
    assert (pull() / "model.safetensors").read_bytes() == later["model.safetensors"]


def test_size_and_retries_are_bounded(mirror):
    assert "past the limit of 200 bytes" in refusal("pull", NAME, "--max-model-size", "200")
    assert not list(Path("cache").rglob("model.safetensors*"))
    mirror.faults = [100, 200] * 50
    assert "cannot download" in refusal("pull", NAME)
    assert len(mirror.faults) > 90


def test_the_token_and_the_cache_of_the_hubs_own_tools_are_used(hub, monkeypatch):
    hub.token = "hf_secret"
    home = lay_out(Path("cache/huggingface"), {"token": b"hf_secret\n"})
    assert best(NAME) == "red"
    shared = home / "hub/models--us--shared"
    lay_out(shared / "refs", {"main": b"a" * 40})
    lay_out(shared / "snapshots" / ("a" * 40), stem_only(**SWAPPED))
    hub.requests.clear()
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert (best("hf:us/shared"), hub.requests) == ("blue", [])


@pytest.mark.parametrize("fault", [(503, '"api";r=0;t=300'), (429, '"api";r=499;t=300')])
def test_only_a_spent_rate_limit_is_waited_out(hub, fault):
    hub.faults = [(fault[0], {"RateLimit": fault[1]})]
    assert "300 s" not in run("pull", NAME).stderr
    assert stored() == [NAME]


def test_a_gated_model_and_a_hub_that_is_down_are_told_apart(hub):
    hub.failures["config.json"] = 403, {"X-Error-Code": "GatedRepo"}
    assert "Accept its terms" in refusal("serve", NAME)
    hub.failures["config.json"] = 503, {"Retry-After": "3600"}
    assert run("serve", NAME).returncode == 4
