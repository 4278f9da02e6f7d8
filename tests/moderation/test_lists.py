"""Hashes, and the lists that remember decisions."""

import hashlib

import infer
import matplotlib.cbook
import numpy as np
import pdqhash
import pytest
from heads import answer, answers, refusal
from PIL import Image
from serving import ROOT, run
from toys import GREEN, RED, picture

CAT = ROOT / "models/cat.jpg"
FACE = matplotlib.cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)
NEVER = "--review", "1", "--block", "1"


def flipped(digits, bits):
    return f"{int(digits, 16) ^ sum(1 << int(bit) for bit in bits):064x}"


def rules(model, listed, *paths):
    return [r["rule"] for r in answers("moderate", model, *paths, "--block-list", listed, *NEVER)]


@pytest.fixture
def listed(tmp_path):
    (tmp_path / "list").write_text(run("hash", CAT).stdout)
    return tmp_path / "list"


@pytest.mark.parametrize("size", [(90, 70), (300, 451), (640, 480), (2400, 1700)])
@pytest.mark.parametrize("photo", [CAT, FACE])
def test_hashes_are_those_of_sha256sum_and_the_pdqhash_package(tmp_path, photo, size):
    Image.open(photo).resize(size).save(path := tmp_path / "photo.jpg")
    bits, quality = pdqhash.compute(np.asarray(Image.open(path)))
    ours = answer("hash", path)
    assert ours["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()
    assert (int(ours["pdq"], 16) ^ int("".join(map(str, bits)), 2)).bit_count() <= 10
    assert ours["quality"] == pytest.approx(quality, abs=5)


def test_a_copy_is_blocked_however_it_is_saved_sized_mirrored_or_turned(model, listed, tmp_path):
    cat = Image.open(CAT)
    copies = [cat, cat.resize((200, 133)), cat.resize((1800, 1200)), cat.convert("L")]
    copies += [cat.transpose(way) for way in Image.Transpose]
    for number, copy in enumerate(copies):
        copy.save(tmp_path / f"{number}.jpg", quality=40)
    Image.open(FACE).resize(cat.size).save(tmp_path / "late.gif", append_images=[cat])
    paths = [*tmp_path.glob("*.jpg"), tmp_path / "late.gif"]
    assert rules(model, listed, *paths, FACE) == ["block_list"] * 12 + [None]
    result = infer.Moderator(infer.Model.load(model), block_list=listed).moderate(paths[-1])
    assert (result["verdict"], result["frames"]["worst"]) == ("block", 1)
    assert result["match"]["hash"] == answer("hash", CAT)["pdq"]


def test_the_limit_is_31_bits_wherever_they_lie(model, listed, tmp_path):
    Image.open(CAT).rotate(180).save(turned := tmp_path / "turned.png")
    own, dice = answer("hash", CAT)["pdq"], np.random.default_rng(0)
    others = "".join(f"{dice.bytes(32).hex()}\n" for _ in range(5000))
    for bits in np.arange(0, 256, 8), np.arange(32), *(dice.permutation(256) for _ in range(4)):
        for count, rule in (31, "block_list"), (32, None):
            listed.write_text(others + flipped(own, bits[:count]))
            assert rules(model, listed, CAT, turned) == [rule, rule]


def test_a_plain_picture_matches_by_its_bytes_alone(model, listed, tmp_path):
    (one := tmp_path / "one.png").write_bytes(picture(GREEN))
    (other := tmp_path / "other.bmp").write_bytes(picture(GREEN, kind="BMP"))
    listed.write_text(run("hash", one).stdout + answer("hash", other)["pdq"])
    assert rules(model, listed, one, other) == ["block_list", None]


def test_the_allow_list_takes_no_look_alike_and_yields_to_the_block_list(model, listed, tmp_path):
    (copy := tmp_path / "copy.jpg").write_bytes(CAT.read_bytes() + b"\0")
    flags = "--allow-list", listed, "--review", "0", "--block", "0"
    own, alike = answers("moderate", model, CAT, copy, *flags)
    assert (own["verdict"], own["rule"], alike["verdict"]) == ("allow", "allow_list", "block")
    assert answer("moderate", model, CAT, *flags, "--block-list", listed)["rule"] == "block_list"
    (near := tmp_path / "near").write_text(answer("hash", CAT)["pdq"])
    assert answer("moderate", model, CAT, *flags, "--block-list", near)["rule"] == "allow_list"


def test_a_file_that_cannot_be_decoded_can_be_listed(model, start, listed, tmp_path):
    (cut := tmp_path / "cut.png").write_bytes(picture(RED)[:20])
    listed.write_text(run("hash", cut).stdout)
    assert (
        '"rule":"block_list"'
        in run("moderate", model, cut, "--json", "--block-list", listed).stdout
    )
    assert (
        start(model, "--block-list", listed).moderate(cut.read_bytes()).result["verdict"] == "block"
    )


def test_a_list_reads_as_people_save_it(model, listed):
    pdq = answer("hash", CAT)["pdq"]
    for text in (
        f"\ufeff# Ours\r\n\r\n {pdq.upper()} \r\n",
        f'hash,reason\n"{pdq}",spam\n',
        f"pdq {pdq}",
        run("hash", CAT, "--json").stdout,
    ):
        listed.write_text(text)
        assert rules(model, listed, CAT) == ["block_list"]
    for contents, cause in (
        (f"{pdq}\n{pdq[1:]}".encode(), "line 2"),
        (pdq.encode("utf-16"), "UTF-8"),
    ):
        listed.write_bytes(contents)
        assert cause in refusal("moderate", model, CAT, "--block-list", listed)


def test_an_animation_is_listed_by_its_scenes(model, listed, tmp_path):
    cat, face = Image.open(CAT), Image.open(FACE).resize(Image.open(CAT).size)
    frames = [cat.point(lambda level: level + 9), Image.new("RGB", cat.size), face, cat]
    cat.save(clip := tmp_path / "clip.png", append_images=frames, duration=500)
    assert [(s["frame"], s["seconds"]) for s in answer("hash", clip)["scenes"]] == [
        (0, 0),
        (3, 1.5),
    ]
    listed.write_text(run("hash", clip).stdout)
    assert rules(model, listed, CAT, FACE) == ["block_list"] * 2
