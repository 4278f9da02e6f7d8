"""--censor and --draw."""

import json

import infer
import numpy as np
import pytest
from heads import answer, answers, noise, pixels, refusal, yolo
from PIL import Image
from serving import run
from toys import GREEN, RED

CAT = np.s_[32:64, 32:96]
DOG = np.s_[48:112, 176:208]


@pytest.fixture
def detector(tmp_path):
    return yolo(tmp_path / "model", [[16, 28, 16, 8, 0.9, 0, 0], [48, 36, 8, 16, 0, 0.6, 0]])


@pytest.fixture
def photo(tmp_path):
    return noise(tmp_path / "in/photo.png", 256, 128)


def censor(detector, *words):
    return run("moderate", detector, "--unsafe", "cat", "--json", *words)


def test_only_the_offending_box_changes_and_nothing_is_left_of_it(tmp_path, detector, photo):
    result = json.loads(censor(detector, photo, "--censor", tmp_path / "out").stdout)
    assert (result["verdict"], result["censored"]) == ("block", str(tmp_path / "out/photo.png"))
    before, after = pixels(photo), pixels(result["censored"])
    assert np.abs(np.diff(after[CAT], axis=1)).max() <= 1
    before[CAT] = after[CAT]
    np.testing.assert_array_equal(after, before)

    moderator = infer.Moderator(infer.Model.load(detector, device="cpu"), unsafe=["cat"])
    np.testing.assert_array_equal(moderator.censor(photo), after)


def test_a_copy_is_upright_and_keeps_nothing_but_pixels(tmp_path, detector):
    exif = Image.Exif()
    exif[0x0112], exif[0x010E] = 6, "secret"
    original = noise(tmp_path / "in/a.JPG", 128, 256, exif=exif, comment="secret", xmp=b"secret")
    censor(detector, original, "--censor", tmp_path / "out")
    copy = tmp_path / "out/a.JPG"
    assert (Image.open(copy).format, Image.open(copy).size) == ("JPEG", (256, 128))
    assert b"secret" not in copy.read_bytes()
    assert pixels(copy)[CAT][8:-8, 8:-8].std() < 8 < pixels(copy)[DOG].std()


def test_a_classifiers_copy_is_blurred_whole_or_not_at_all(tmp_path, model):
    for name, colour in (("red", RED), ("green", GREEN)):
        speckled = Image.new("RGB", (64, 64), colour)
        speckled.putpixel((9, 9), (255, 255, 255))
        speckled.save(tmp_path / f"{name}.png")
        answer("moderate", model, tmp_path / f"{name}.png", "--censor", tmp_path / "out")
    assert pixels(tmp_path / "out/red.png")[9, 9].tolist() == list(RED)
    assert pixels(tmp_path / "out/green.png")[9, 9].tolist() == [255] * 3


@pytest.mark.parametrize("kind", ["gif", "tiff"])
def test_a_copy_shows_the_frame_that_decided_and_heeds_only(tmp_path, model, kind):
    green, red = Image.new("RGB", (64, 64), GREEN), Image.new("RGB", (64, 64), RED)
    red.putpixel((9, 9), (255, 255, 255))
    (tmp_path / "in").mkdir()
    green.save(tmp_path / "in/good.png")
    green.save(tmp_path / f"in/late.{kind}", save_all=True, append_images=[red, green])
    flags = "--censor", tmp_path / "out", "--draw", tmp_path / "drawn", "--only", "block"
    result = answer("moderate", model, tmp_path / "in", *flags)
    assert [path.name for path in tmp_path.glob("[od]*/*")] == ["late.png"] * 2
    assert (pixels(result["censored"]) == RED).all()
    assert pixels(result["drawn"])[40, 32].tolist() == list(RED)


def test_each_picture_gets_a_name_of_its_own(tmp_path, detector):
    for name in ("in/a.png", "in/a.webp", "in/sub/a.png", "other/a.png"):
        noise(tmp_path / name, 32, 32)
    results = answers(detector, tmp_path / "in", tmp_path / "other", "--draw", tmp_path / "out")
    names = ["a.png", "a-2.png", "sub/a.png", "a-3.png"]
    assert [each["drawn"] for each in results] == [str(tmp_path / "out" / n) for n in names]


@pytest.mark.parametrize("flag", ["--censor", "--draw"])
def test_no_original_is_replaced(tmp_path, detector, photo, flag):
    contents = photo.read_bytes()
    (tmp_path / "link").symlink_to(photo.parent)
    (tmp_path / "links").mkdir()
    (tmp_path / "links/photo.png").symlink_to(photo)
    for given, folder in ((photo, "in"), (photo, "link"), (tmp_path / "links", "in")):
        done = censor(detector, given, flag, tmp_path / folder, "--overwrite")
        assert (done.returncode, "is an input" in done.stderr) == (2, True)
    for folder in ("in", "link/copies"):
        assert "lies within" in censor(detector, photo.parent, flag, tmp_path / folder).stderr
    assert (photo.read_bytes(), list(photo.parent.iterdir())) == (contents, [photo])


@pytest.mark.parametrize("command", [[], ["moderate", "--unsafe", "cat"]])
def test_drawing_outlines_every_box(tmp_path, detector, photo, command):
    drawn = answer(*command, detector, photo, "--draw", tmp_path / "out")["drawn"]
    expected = np.zeros((128, 256), bool)
    for box in (CAT, DOG):
        expected[box] = True
        expected[box][2:-2, 2:-2] = False
    np.testing.assert_array_equal((pixels(drawn) != pixels(photo)).any(axis=2), expected)


def test_a_flag_that_cannot_apply_is_refused(tmp_path, model, detector, photo):
    assert "--draw is for boxes" in refusal(model, photo, "--draw", tmp_path / "out")
    assert "masks and pictures" in refusal(detector, photo, "--output-dir", tmp_path / "out")
    both = ["--censor", tmp_path / "out", "--draw", tmp_path / "out/"]
    assert "a folder each" in censor(detector, photo, *both).stderr
    assert not (tmp_path / "out").exists()
