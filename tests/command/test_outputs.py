"""The one rule for the files that a command writes."""

import json
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
from heads import PLAIN, answer, answers, node, noise, refusal, save, yolo
from serving import INFER, run, wait_until
from toys import AMBER, GREEN, RED, colour_model, picture

MODEL = "m/model.onnx"
EVALUATE = "evaluate", MODEL, "--good", "in", "--bad", "bad"
# Each command ends in the flag that names its file, and the value for it.
WRITERS = {
    "out/0.png": ("moderate", MODEL, "in", "--censor", "out"),
    "drawn/0.png": ("boxes/model.onnx", "in", "--draw", "drawn"),
    "made/0.png": ("filter/model.onnx", "in", *PLAIN, "--output-dir", "made"),
    "policy.json": (*EVALUATE, "--recall", "1", "--output", "policy.json"),
    "results": (*EVALUATE, "--save", "results"),
    "report.html": (*EVALUATE, "--report", "report.html"),
    "int8.onnx": ("quantize", MODEL, "in", "--output", "int8.onnx"),
    "seen.png": ("inspect", MODEL, "in/0.png", "--save-input", "seen.png"),
    "seen.npy": ("inspect", MODEL, "in/0.png", "--save-input", "seen.npy"),
    "trace.json": ("bench", MODEL, "--runs", "1", "--trace", "trace.json"),
}
NO_ROOM = "prlimit", "--fsize=64"


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = onnx.load(colour_model(Path("m")))
    onnx.save(model, MODEL, save_as_external_data=True, location="weights", size_threshold=0)
    yolo(Path("boxes"), [[16, 28, 16, 8, 0.9, 0, 0]])
    save(Path("filter"), [node("Relu", ["x"], ["y"])], ["y"])
    for number in range(8):
        noise(Path(f"in/{number}.png"), 40 + number, 40)
    Path("bad").mkdir()
    Path("bad/red.png").write_bytes(picture(RED))


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def put(name, contents=b"the user's"):
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents)
    return path


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_is_replaced_only_with_overwrite_and_keeps_its_mode(name):
    words, path = WRITERS[name], put(name)
    path.chmod(0o640)
    before = snapshot()
    message = refusal(*words)
    assert f"{words[-2]}: {name} exists" in message
    assert "--overwrite" in message
    assert snapshot() == before
    assert run(*words, "--overwrite").returncode == 0
    assert (path.read_bytes() != before[path], path.stat().st_mode & 0o777) == (True, 0o640)


@pytest.mark.parametrize("name", [name for name in WRITERS if name != "trace.json"])
def test_a_command_can_be_repeated(name):
    assert run(*WRITERS[name]).returncode == 0
    before = snapshot()
    assert run(*WRITERS[name]).returncode == 0
    assert snapshot() == before


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_costs_no_file_and_leaves_no_draft(name):
    path = put(name)
    before = snapshot()
    done = run(*WRITERS[name], "--overwrite", "--decoders", "in_process", before=NO_ROOM)
    if "--decoders" in done.stderr:  # `infer bench` reads no picture.
        done = run(*WRITERS[name], "--overwrite", before=NO_ROOM)
    assert done.returncode in (1, 2)
    assert "File too large" in done.stderr + done.stdout
    assert (path.read_bytes(), snapshot()) == (b"the user's", before)


@pytest.mark.parametrize(
    "read", [MODEL, "m/weights", "m/config.json", "m/preprocessor_config.json", "in/3.png", "rules"]
)
def test_what_the_command_reads_is_never_replaced_under_any_name(read):
    put("rules", b'{"version": 2}')
    Path("soft").symlink_to(read)
    Path("hard").hardlink_to(read)
    before = snapshot()
    for name in read, "soft", "hard":
        for words in (*EVALUATE, "--save"), ("quantize", MODEL, "in", "-o"):
            assert "is an input" in refusal(*words, name, "--policy", "rules", "--overwrite")
    assert snapshot() == before


def test_a_hand_written_policy_and_another_model_stay():
    put("policy.json", b'{"version": 2, "on_error": "block"}')
    colour_model(Path("other"))
    before = snapshot()
    assert "--overwrite" in refusal(*WRITERS["policy.json"])
    assert "--overwrite" in refusal("quantize", MODEL, "in", "-o", "other/model.onnx")
    assert "both name" in refusal(*EVALUATE, "--save", "same", "--report", "./same")
    assert snapshot() == before


def test_run_replaces_its_own_outputs_whole_but_no_input():
    np.save("x.npy", np.ones((1, 3, 64, 64), np.float32))
    words = "run", "filter/model.onnx", "x.npy", "--output-dir", "out"
    output = put("out/output_0.npy")
    assert run(*words).returncode == 0
    assert run(*words, before=NO_ROOM).returncode == 2
    assert (np.load(output).sum(), list(Path("out").iterdir())) == (3 * 64 * 64, [output])
    assert "is an input" in refusal(*words[:2], output, *words[3:])


def test_a_flag_may_name_standard_output():
    done = run("bench", MODEL, "--runs", "1", "--trace", "/dev/stdout")
    assert json.JSONDecoder().raw_decode(done.stdout)[0]["traceEvents"]


def test_the_longest_names_get_copies_of_their_own():
    names = ["猫" * 83 + ".jpeg", "猫" * 84 + ".a", "猫" * 84 + ".b", "x" * 255]
    paths = [put(f"long/{name}", picture(GREEN)) for name in names]
    copies = [Path(r["censored"]) for r in answers("moderate", MODEL, *paths, "--censor", "out")]
    assert copies[0].name == names[0]
    assert sorted(Path("out").iterdir()) == sorted(copies)


def test_of_two_runs_at_once_only_one_gets_each_name():
    for folder, colour in ("a", GREEN), ("b", AMBER):
        for number in range(300):
            put(f"{folder}/{number}.png", picture(colour))

    def written(folder):
        lines = run("moderate", MODEL, folder, "--censor", "out", "--json").stdout.splitlines()
        return [row["censored"] for row in map(json.loads, lines) if "censored" in row]

    with ThreadPoolExecutor() as pool:
        one, other = pool.map(written, "ab")
    assert sorted(one + other) == sorted(map(str, Path("out").iterdir()))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_draft(ending):
    noise(Path("large.png"), 500, 500)
    for number in range(2000):
        Path(f"in/large{number}.png").hardlink_to("large.png")
    for out in map(Path, "abcde"):
        words = INFER, "moderate", MODEL, "in", "--censor", out, "--device", "cpu"
        with subprocess.Popen(words, stdout=subprocess.DEVNULL) as command:
            wait_until(lambda out=out: len(list(out.glob("*.png"))) > 10)
            command.send_signal(ending)
        assert command.returncode == -ending
        assert {path.suffix for path in out.iterdir()} == {".png"}


def test_an_existing_copy_may_be_of_the_same_picture_while_others_are_added():
    first = answer("moderate", MODEL, "in/0.png", "--censor", "out")
    assert answers("moderate", MODEL, "in", "--censor", "out")[0] == first
    assert len(list(Path("out").iterdir())) == 8
