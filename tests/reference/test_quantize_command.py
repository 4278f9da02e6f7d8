"""`infer quantize` as a command: its pictures, its report, and what it refuses."""

import contextlib
import json
import os
import pty
import subprocess

import numpy as np
import onnx
import pytest
from quantizing import PLAIN, attempt, classifier, write_pictures
from support import MODELS, PROGRAM, infer

LABELS = ["cat", "dog", 'a "fox"', "größe", "owl\x1b[31m"]


def two_layers(**changes):
    constants = {"w0": (8, 3, 3, 3), "w1": (8, 8, 1, 1)} | changes
    return classifier("stem = Conv(x, w0) kept = Relu(stem) map = Conv(kept, w1)", **constants)


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "source/model.onnx"
    path.parent.mkdir()
    onnx.save(two_layers(), path)
    (path.parent / "config.json").write_text(json.dumps({"id2label": dict(enumerate(LABELS))}))
    return path


@pytest.fixture
def pictures(tmp_path):
    return write_pictures(tmp_path / "pictures", 24)


@pytest.fixture
def output(tmp_path):
    return tmp_path / "int8.onnx"


def report_of(source, output, *arguments, status=0, **options):
    result = attempt(source, *arguments, "--output", output, "--json", **options)
    assert result.returncode == status, result.stderr
    return json.loads(result.stdout)


def refusal(source, output, *arguments, **options):
    result = attempt(source, *arguments, "--output", output, "--quiet", **options)
    assert (result.returncode, result.stdout) == (2, "")
    return result.stderr


def results(*command):
    return {each["file"]: each for each in map(json.loads, infer(*command, "--json").splitlines())}


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--preset timm",
        "--preset caffe",
        "--preset nsfwjs",
        "--preset nudenet",
        "--fit contain --fill 10,20,30 --filter lanczos --scale 0.01",
        "--resize 21x19 --fit cover --crop-rounding down --filter hamming",
    ],
)
def test_the_file_carries_its_labels_and_preprocessing(tmp_path, source, pictures, output, flags):
    report_of(source, output, pictures, *flags.split())
    picture = MODELS / "cat.jpg"
    infer("inspect", source, picture, "--save-input", tmp_path / "before.npy", *flags.split())
    infer("inspect", output, picture, "--save-input", tmp_path / "after.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "after.npy"), np.load(tmp_path / "before.npy"))
    predictions = results(output, picture)[str(picture)]["predictions"]
    assert {each["index"]: each["label"] for each in predictions} == dict(enumerate(LABELS))


def test_the_report_says_what_the_two_files_do_on_the_pictures_kept_aside(tmp_path, source, output):
    """Calibration takes 6 of the pictures, and so the report must be right about all the rest."""
    pictures = write_pictures(tmp_path / "pictures", 106)
    flags = (pictures, *PLAIN, "--calibration-pictures", 6)
    report = report_of(source, output, *flags)
    assert report["pictures"] == {"calibration": 6, "aside": 100}
    assert report["changed_verdicts"] is None
    assert report["bytes"]["int8"] == output.stat().st_size
    assert min(report["median_ms"].values()) > 0

    def scores(*command):
        ranked = (each["predictions"] for each in results(*command).values())
        return np.array([[p["score"] for p in sorted(r, key=lambda p: p["index"])] for r in ranked])

    before, after = scores(source, pictures, *PLAIN), scores(output, pictures)
    drifts = np.sort(np.abs(before - after).sum(axis=1) / 2)
    assert drifts[:100].mean() <= report["drift"] <= drifts[6:].mean()
    differing = (before.argmax(axis=1) != after.argmax(axis=1)).sum()
    assert differing - 6 <= round(100 * (1 - report["agreement"])) <= differing


def test_the_report_names_each_verdict_that_changes(tmp_path, source, output):
    """The threshold goes between a picture's two scores. Few pictures are not kept aside."""
    pictures = write_pictures(tmp_path / "pic\ntures", 60)
    flags = (pictures, *PLAIN, "--calibration-pictures", 6, "--unsafe", "dog")
    assert report_of(source, output, *flags, "--review", 0, "--block", 1)["changed_verdicts"] == []

    def judged(model, *policy):
        return results("moderate", model, pictures, *PLAIN, "--unsafe", "dog", *policy)

    first = str(pictures / "0.png")
    middle = (judged(source)[first]["score"] + judged(output)[first]["score"]) / 2
    policy = ("--review", middle, "--block", 1)
    before, after = judged(source, *policy), judged(output, *policy)
    expected = [
        {"file": file, "fp32": before[file]["verdict"], "int8": after[file]["verdict"]}
        for file in sorted(before)
        if before[file]["verdict"] != after[file]["verdict"]
    ]
    changes = report_of(source, output, *flags, *policy)["changed_verdicts"]
    assert changes[0] == expected[0]
    assert all(change in expected for change in changes)
    text = attempt(source, *flags, *policy, "--output", output).stdout
    assert f"{len(changes)} of 54 change" in text
    assert "pic\\x0atures/0.png" in text


def test_the_file_depends_on_nothing_but_the_pictures(tmp_path, source, pictures, output):
    report_of(source, output, pictures, "--threads", 1)
    first = output.read_bytes()
    moved = pictures.rename(tmp_path / "moved")
    report_of(source, output, *sorted(moved.iterdir(), reverse=True), "--threads", 3)
    assert output.read_bytes() == first


def test_bad_pictures_are_reported_and_lose_nothing(tmp_path, source, pictures, output):
    clean = report_of(source, output, pictures)
    first = output.read_bytes()
    output.unlink()
    (pictures / "cut.png").write_bytes((pictures / "0.png").read_bytes()[:90])
    (pictures / "notes.txt").write_text("No picture.")
    (tmp_path / "empty").mkdir()
    result = attempt(source, pictures, tmp_path / "empty", "missing", "-o", output, "--json")
    assert result.returncode == 1
    report = json.loads(result.stdout)
    assert {each["file"]: each["code"] for each in report["errors"]} == {
        str(pictures / "cut.png"): "bad_image",
        str(tmp_path / "empty"): "io_error",
        "missing": "io_error",
    }
    assert all(each["message"] in result.stderr for each in report["errors"])
    assert "not being pictures: 1" in result.stderr
    assert (output.read_bytes(), report["pictures"]) == (first, clean["pictures"])


def test_a_picture_counts_once_however_often_it_comes(source, pictures, output):
    with (pictures / "0.png").open("rb") as piped:
        result = attempt(source, pictures, pictures, "-", "-o", output, "--json", stdin=piped)
    assert json.loads(result.stdout)["pictures"] == {"calibration": 18, "aside": 6}
    assert "duplicates: 25" in result.stderr


def test_only_a_bounded_sample_of_many_pictures_is_read(tmp_path, source, output):
    report = report_of(source, output, write_pictures(tmp_path / "many", 1300))
    assert report["pictures"] == {"calibration": 200, "aside": 1000}


def test_progress_shows_on_a_terminal(source, pictures, output):
    ours, theirs = pty.openpty()
    command = [PROGRAM, "quantize", source, pictures, "-o", output, "--device", "cpu"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=theirs):
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):  # Which is how a terminal ends.
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    for stage in (b"Reading pictures", b"Finding ranges", b"Choosing scales", b"Comparing"):
        assert stage in shown
    assert "Comparing" not in attempt(source, pictures, "-o", output).stderr


def test_too_few_pictures(tmp_path, source, output):
    message = refusal(source, output, write_pictures(tmp_path / "few", 7))
    assert "at least 8 different pictures, and found 7" in message
    assert not output.exists()


def test_models_that_cannot_be_quantised(tmp_path, source, pictures, output):
    report_of(source, output, pictures)
    again = tmp_path / "again.onnx"
    assert "quantised already" in refusal(output, again, pictures)
    dynamic = """levels, step, zero = DynamicQuantizeLinear(x)
        rounded = DequantizeLinear(levels, step, zero) map = Conv(rounded, w0)"""
    onnx.save(classifier(dynamic, w0=(8, 3, 3, 3)), source)
    assert "quantised already" in refusal(source, again, pictures)
    onnx.save(classifier("map = Pad(x, pads)", pads=np.array([0, 0, 0, 0, 0, 5, 0, 0])), source)
    assert "nothing to quantise" in refusal(source, again, pictures)
    onnx.save(two_layers(w0=np.full((8, 3, 3, 3), 3e38, np.float32)), source)
    assert "NaN or infinite" in refusal(source, again, pictures)
    assert not again.exists()


def test_bad_usage_is_refused(tmp_path, source, pictures, output):
    assert "No such file" in refusal(source, tmp_path / "missing/int8.onnx", pictures)
    assert "no plain file" in refusal(source, pictures, pictures)
    assert "is empty" in refusal(source, "", pictures)
    assert "unknown label" in refusal(source, output, pictures, "--unsafe", "yeti")
    assert "from 0 to 1" in refusal(source, output, pictures, "--max-drift", "nan")
