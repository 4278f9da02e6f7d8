"""What the command does differently on Windows."""

import json
import shutil
import subprocess
import sys
from contextlib import closing

import pytest
from hub import Hub, stem_only
from PIL import Image, ImageCms
from serving import ROOT, run
from toys import GREEN, RED, colour_model, picture

NAMES = ["cafe.png", "café кот.png", "猫 🐈.png"]


@pytest.fixture
def album(tmp_path):
    (folder := tmp_path / "アルバム").mkdir()
    for name in NAMES:
        (folder / name).write_bytes(picture(RED))
    return folder


def rows(*words, **options):
    done = run(*words, "--json", **options)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_names_may_be_in_any_script(album, tmp_path):
    moved = colour_model(tmp_path / "модель")
    results = rows("moderate", moved, album, "--censor", copies := tmp_path / "κόπιες")
    assert [(each["file"], each["verdict"]) for each in results] == [
        (str(album / name), "block") for name in NAMES
    ]
    assert len(list(copies.iterdir())) == len(NAMES)


def test_wildcards_are_expanded(model, album):
    assert [each["file"] for each in rows(model, "caf*.png", cwd=album)] == NAMES[:2]
    assert [each["file"] for each in rows(model, album / "猫*")] == [str(album / NAMES[2])]


def test_a_picture_on_standard_input_keeps_its_bytes(model, album):
    """A PNG starts with the bytes that text mode would change."""
    with (album / NAMES[0]).open("rb") as file:
        assert rows("moderate", model, "-", stdin=file)[0]["verdict"] == "block"


@pytest.mark.parametrize("decoders", ["confined", "in_process"])
def test_every_bundled_codec(model, tmp_path, decoders):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    for kind in "bmp", "gif", "jpg", "png", "tiff", "webp":
        Image.new("RGB", (40, 30), GREEN).save(tmp_path / f"green.{kind}", icc_profile=profile)
    results = rows(model, tmp_path, "--srgb", "--decoders", decoders)
    assert [each["predictions"][0]["label"] for each in results] == ["neutral"] * 6


def test_a_video_is_never_allowed_unseen(model, tmp_path):
    (clip := tmp_path / "clip.mp4").write_bytes(b"\0\0\0\x18ftypisom" + bytes(64))
    result = json.loads(run("moderate", model, clip, "--json").stdout)
    assert result["verdict"] == "review"
    assert "video" in result["error"]["message"]


def test_a_file_is_replaced_only_with_overwrite(model, album, tmp_path):
    words = "moderate", model, album / NAMES[0], "--censor", tmp_path / "out"
    (copy,) = (each["censored"] for each in rows(*words))
    shutil.copy(ROOT / "LICENSE", copy)
    assert "--overwrite" in run(*words).stderr
    rows(*words, "--overwrite")
    assert Image.open(copy).size == (24, 24)


def test_a_model_by_name_is_stored_in_the_local_application_data(album, tmp_path):
    with closing(Hub()) as hub:
        hub.publish("toys/colours", stem_only())
        local = tmp_path / "Données"
        variables = {"HF_ENDPOINT": hub.url, "LOCALAPPDATA": str(local), "XDG_CACHE_HOME": ""}
        online = rows("hf:toys/colours", album, env=variables)
    assert online[0]["predictions"][0]["label"] == "red"
    assert rows("hf:toys/colours", album, env=variables) == online
    assert list((local / "infer").rglob("*.safetensors"))


def test_the_wheel_runs_the_command_and_passes_its_status_on():
    done = subprocess.run([sys.executable, "-m", "infer", "gone.onnx", "x"], capture_output=True)
    assert done.returncode == run("gone.onnx", "x").returncode != 0
