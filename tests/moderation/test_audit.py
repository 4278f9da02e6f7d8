"""The command gives no verdict on a guess, passes over nothing, and outlasts shortages."""

import json
import os
import resource
import signal
import subprocess

import numpy as np
import onnx
import pillow_heif
import pytest
from onnx import helper, numpy_helper
from serving import INFER, run, wait_until
from shortage import Shortage, as_lone_user, decoders_of
from toys import AMBER, GREEN, RED, animation, colour_model, picture, scores_in, scores_of

pillow_heif.register_heif_opener()
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs to become another user")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/red.png").write_bytes(picture(RED))
    return tmp_path / "in"


def rows_of(done):
    rows = map(json.loads, done.stdout.splitlines())
    return {row["file"].rpartition("/in/")[2]: row for row in rows}


def test_what_a_browser_shows_has_a_row_and_other_files_none(model, folder):
    shown = {"a.svg": b"x", "b": b'<?xml version="1.0"?>\n<svg/>', "c": b"%PDF-1.7", "d.avi": b""}
    for name, content in (shown | {"notes.txt": b"on <b>pictures</b>"}).items():
        (folder / name).write_bytes(content)
    done = run("moderate", model, folder, "--json")
    verdicts = {name: row["verdict"] for name, row in rows_of(done).items()}
    assert (done.returncode, verdicts) == (1, dict.fromkeys(shown, "review") | {"red.png": "block"})
    assert run(model, folder).returncode == 0


def test_a_link_out_of_the_walk_is_named(model, folder, tmp_path):
    (tmp_path / "in2").mkdir()
    (tmp_path / "in2/green.png").write_bytes(picture(GREEN))
    (folder / "loop").symlink_to(".")
    assert run("moderate", model, folder).returncode == 0
    (folder / "more").symlink_to(tmp_path / "in2")
    done = run("moderate", model, folder, "--json")
    assert (done.returncode, rows_of(done)["more"]["verdict"]) == (1, "review")
    assert run("moderate", model, folder, folder / "more").returncode == 0


def test_what_cannot_be_examined_has_a_row(model, folder):
    (folder / "secret").touch(0)
    (folder / "closed").mkdir()
    (folder / "closed/inner").touch()
    (folder / "closed").chmod(0o644)
    subprocess.run(["mkdir", "-p", "/".join(["deep", *["d" * 250] * 17])], cwd=folder, check=True)
    without_rights = ["setpriv", "--bounding-set=-all"] if os.geteuid() == 0 else []
    done = run("moderate", model, folder, "--json", before=without_rights)
    (folder / "closed").chmod(0o755)
    subprocess.run(["rm", "-r", folder / "deep"], check=True)
    unread = [name[:12] for name, row in rows_of(done).items() if row["verdict"] == "review"]
    assert (done.returncode, unread) == (1, ["closed/inner", "deep/ddddddd", "secret"])


@pytest.mark.parametrize(
    "labels", ["blue,2\ngreen,1\nred,0", "3,blue\n2,green\n1,red", "2.0,blue\n1.0,green\n0.0,red"]
)
def test_numbered_labels_are_placed_by_their_numbers(folder, tmp_path, labels):
    model = colour_model(tmp_path / "rgb", list("abc"), 8 * np.eye(3, dtype="f"))
    (tmp_path / "labels").write_text(labels)
    done = run("moderate", model, folder, "--labels", tmp_path / "labels", "--unsafe=red")
    assert done.stdout.startswith("block")


def test_an_ambiguous_label_is_an_error_and_its_number_settles_it(folder, tmp_path):
    labels = ["crane", "Cardigan, Welsh corgi", "cardigan", "crane", "other"]
    model = colour_model(tmp_path / "twins", labels)
    for label in ("crane", "Cardigan"):
        done = run("moderate", model, folder, "--unsafe", label)
        assert done.returncode == 2
        assert "#" in done.stderr
    assert run("moderate", model, folder, "--unsafe=crane#3").stdout.startswith("block")
    assert run("moderate", model, folder, "--unsafe=crane#0").stdout.startswith("allow")


def test_a_threshold_moves_only_what_it_means(model, folder, tmp_path):
    (tmp_path / "p").write_bytes(picture((0, 240, 255)))
    assert 0.3 < scores_of((0, 240, 255))["sexy"] < 0.8
    assert run("moderate", model, tmp_path / "p", "--review=0.3").stdout.startswith("allow")
    (tmp_path / "policy").write_text('{"version":1,"rules":[{"labels":["porn"],"review":0.5}]}')
    done = run("moderate", model, folder, "--policy", tmp_path / "policy", "--block=0.5")
    assert (done.returncode, "would change nothing" in done.stderr) == (2, True)


def test_a_large_policy_on_many_classes(folder, tmp_path):
    labels = [f"class {i}" for i in range(20_000)]
    model = colour_model(tmp_path / "wide", labels, np.zeros((20_000, 3), "f"))
    policy = {"version": 1, "rules": [{"labels": labels[:10_000], "review": 0.4}]}
    (tmp_path / "policy").write_text(json.dumps(policy))
    done = run("moderate", model, folder, "--policy", tmp_path / "policy", "--json")
    assert json.loads(done.stdout)["score"] == pytest.approx(0.5, abs=1e-3)


@pytest.fixture
def bare(tmp_path):
    model = colour_model(tmp_path / "bare")
    model.with_name("preprocessor_config.json").unlink()
    return model


def test_there_is_no_verdict_on_a_guess_even_once_it_is_written_down(bare, folder):
    for i in range(14):
        (folder / f"{i}.png").write_bytes(picture((0, 15 * i, 99)))
    assert (
        run("quantize", bare, folder, "-o", bare.with_name("int8.onnx"), "--size=16").returncode
        == 0
    )
    for model in (bare, bare.with_name("int8.onnx")):
        for command in (["moderate", model, folder], ["serve", model, "--port=0"]):
            done = run(*command, "--size=16")
            assert (done.returncode, done.stdout) == (2, "")
            assert "--preset" in done.stderr
        assert run(model, folder, "--size=16").returncode == 0
        assert run("moderate", model, folder, "--size=16", "--mean=0", "--std=1").returncode == 0


def test_a_network_that_rescales_its_own_input_gets_it_once(bare, folder):
    proto = onnx.load(bare)
    proto.graph.node[0].input[0] = "scaled"
    proto.graph.node.insert(0, helper.make_node("Mul", ["image", "scale"], ["scaled"]))
    proto.graph.initializer.append(numpy_helper.from_array(np.float32(1 / 255), "scale"))
    onnx.save(proto, bare)
    (folder / "red.png").write_bytes(picture(AMBER))
    result = json.loads(run("moderate", bare, folder, "--size=16", "--json").stdout)
    assert scores_in(result) == pytest.approx(scores_of(AMBER), rel=1e-4)


def test_the_command_goes_on_after_a_codec_crashes(model, folder):
    (folder / "a.png").write_bytes(picture(GREEN))
    (folder / "b.gif").write_bytes(animation(5000))
    slow = ["--size=1000", "--resize=1000", "--threads=1", "--device=cpu"]
    words = [INFER, "moderate", model, folder, "--json", *slow]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        assert json.loads(process.stdout.readline())["verdict"] == "allow"
        wait_until(lambda: len(decoders_of(process)) == 2)
        decoder = decoders_of(process)[1]
        # It is given its limit on memory along with its file.
        wait_until(lambda: resource.prlimit(decoder, resource.RLIMIT_AS)[0] > 0)
        os.kill(decoder, signal.SIGSEGV)
        crashed, last = map(json.loads, process.stdout)
    assert "crashed its decoder" in crashed["error"]["message"]
    assert (process.returncode, crashed["verdict"], last["verdict"]) == (1, "review", "block")


@pytest.mark.parametrize("persists", [False, True])
def test_a_failed_allocation_anywhere_ends_in_order(model, folder, tmp_path, persists):
    shortage = Shortage(tmp_path)
    (folder / "z.gif").write_bytes(picture(GREEN, RED, kind="GIF"))
    words = ["moderate", model, folder, "--json", "--threads=2"]
    outcomes = list(shortage.in_turn(lambda: run(*words, env=shortage.env), persists, 1000, 29))
    assert len(outcomes) > 50
    assert outcomes[-1].returncode == 0
    for done in outcomes:
        assert done.returncode in (0, 1, 4), done.stderr
        verdicts = [
            row.get("error", {}).get("code", row["verdict"]) for row in rows_of(done).values()
        ]
        assert set(verdicts) <= {"block", "out_of_memory"}, done.stdout
        assert done.returncode != 0 or verdicts == ["block"] * 2


@as_root
@pytest.mark.parametrize("processes", [1, 2, 3, 8])
def test_few_processes_are_enough(model, folder, processes):
    for i in range(40):
        (folder / f"{i}").write_bytes(picture(RED, kind=["PNG", "GIF", "WEBP"][i % 3]))
    for inputs in (folder, folder / "red.png"):
        done = run(
            "moderate", model, inputs, "--json", "--threads=16", before=as_lone_user(processes)
        )
        assert done.returncode == 0, done.stderr + done.stdout
        assert {row["verdict"] for row in rows_of(done).values()} == {"block"}


@as_root
@pytest.mark.parametrize("processes", [1, 2])
def test_a_codec_that_gets_no_thread_does_not_wait_for_it(model, folder, processes):
    (folder / "a.heic").write_bytes(picture(RED, size=(64, 64), kind="HEIF"))
    done = run("moderate", model, folder, "--json", "--threads=1", before=as_lone_user(processes))
    heic = rows_of(done)["a.heic"]
    assert heic["verdict"] == "block" or heic["error"]["code"] == "out_of_memory"


def test_few_descriptors_are_never_blamed_on_a_picture(model, folder):
    for i in range(20):
        (folder / f"{i}").write_bytes(picture(RED))
    statuses = []
    for files in range(5, 16):
        done = run(
            "moderate",
            model,
            folder,
            "--json",
            "--threads=8",
            before=["prlimit", f"--nofile={files}"],
        )
        codes = {row["error"]["code"] for row in rows_of(done).values() if "error" in row}
        assert codes <= {"out_of_memory"}, done.stdout
        assert done.returncode in (1, 4) or (done.returncode, len(rows_of(done))) == (0, 21), (
            done.stderr
        )
        statuses.append(done.returncode)
    assert statuses[-1] == 0


def test_large_pictures_take_turns_in_little_memory(model, folder):
    large = picture(RED, size=(8000, 6000))
    for i in range(8):
        (folder / f"{i}.png").write_bytes(large)
    done = run("moderate", model, folder, "--threads=8", before=["prlimit", "--as=1000000000"])
    assert (done.returncode, done.stdout.count("block")) == (0, 9)
