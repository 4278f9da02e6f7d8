"""Clips that FFmpeg's own program makes."""

import json
from collections import Counter
from contextlib import suppress

import pytest
from clips import CODECS, clip, ffmpeg
from PIL import Image
from serving import run
from shortage import Shortage
from toys import GREEN, RED


@pytest.fixture
def moderate(model):
    return lambda *words: json.loads(run("moderate", model, *words, "--json").stdout)


@pytest.mark.parametrize("suffix", CODECS)
def test_one_bad_frame_blocks_and_gives_its_time(moderate, tmp_path, suffix):
    result = moderate(clip(tmp_path / f"bad.{suffix}", "eq(n,67)"))
    assert result["verdict"] == "block"
    assert (result["frames"]["worst"], result["frames"]["seconds"]) == (67, pytest.approx(2.68))
    good = moderate(clip(tmp_path / f"good.{suffix}"))
    assert (good["verdict"], good["frames"]["total"], good["views"]) == ("allow", 100, 1)
    assert good["frames"]["seen"] >= 8


def test_a_slow_fade_is_caught_without_a_change_of_scene(moderate, tmp_path):
    level = "255*max(0,1-abs(T-10)/10)"
    source = f"color=black:32x32:25:20,format=gbrp,geq=r='{level}':g='255-{level}':b=0"
    ffmpeg("-f", "lavfi", "-i", source, tmp_path / "fade.mp4")
    result = moderate(tmp_path / "fade.mp4", "--unsafe=porn", "--block=0.995")
    assert (result["verdict"], result["frames"]["seconds"]) == ("block", pytest.approx(9.5, abs=1))


def test_a_second_track_is_seen(moderate, tmp_path):
    inputs = ["-i", clip(tmp_path / "a.mp4"), "-i", clip(tmp_path / "b.mp4", "1")]
    ffmpeg(*inputs, "-map", "0", "-map", "1", "-c", "copy", tmp_path / "both.mkv")
    assert moderate(tmp_path / "both.mkv")["verdict"] == "block"


def test_frames_are_upright(model, tmp_path):
    source = "color=lime:64x32:25:1,drawbox=w=32:c=red:t=fill"
    ffmpeg("-f", "lavfi", "-i", source, tmp_path / "flat.mp4")
    ffmpeg("-i", tmp_path / "flat.mp4", "-c", "copy", tmp_path / "turned.mp4")
    stored = (tmp_path / "turned.mp4").read_bytes()
    at = stored.index(b"tkhd") + 44
    quarter_turn = b"".join(n.to_bytes(4, signed=True) for n in [0, 65536, 0, -65536, 0])
    (tmp_path / "turned.mp4").write_bytes(stored[:at] + quarter_turn + stored[at + 20 :])
    run("inspect", model, tmp_path / "turned.mp4", "--save-input", tmp_path / "seen.png")
    ffmpeg("-i", tmp_path / "turned.mp4", "-frames:v", "1", "-s", "16x16", tmp_path / "shown.png")
    for name in ("seen.png", "shown.png"):
        image = Image.open(tmp_path / name).convert("RGB")
        assert image.getpixel((8, 2)) == pytest.approx(RED, abs=8)
        assert image.getpixel((8, 13)) == pytest.approx(GREEN, abs=8)


@pytest.mark.parametrize("suffix", ["mp4", "webm", "avi"])
def test_a_cut_clip_is_never_allowed(moderate, tmp_path, suffix):
    whole = clip(tmp_path / f"whole.{suffix}", "0", 4, "-movflags", "faststart").read_bytes()
    for share in (0.1, 0.4, 0.7, 0.9):
        (tmp_path / "cut").write_bytes(whole[: int(share * len(whole))])
        assert moderate(tmp_path / "cut")["verdict"] == "review", share


@pytest.mark.parametrize(
    ("flag", "cause"), [("--max-duration=3", "3 seconds"), ("--max-pixels=3000", "3000 pixels")]
)
def test_limits_refuse_before_a_frame_is_judged(moderate, tmp_path, flag, cause):
    result = moderate(clip(tmp_path / "clip.mp4"), flag)
    assert (result["error"]["code"], result["frames"]["seen"]) == ("limit_exceeded", 0)
    assert cause in result["error"]["message"]


@pytest.mark.parametrize("table", [b"stss", b"stco"])
def test_an_absurd_count_is_damage_and_no_shortage(moderate, tmp_path, table):
    path = clip(tmp_path / "clip.mp4")
    data = path.read_bytes()
    count = data.rindex(table) + 8
    path.write_bytes(data[:count] + (700_000_000).to_bytes(4) + data[count + 4 :])
    result = moderate(path)
    assert (result["verdict"], result["error"]["code"]) == ("review", "bad_image")


def test_a_playlist_is_not_followed(moderate, tmp_path):
    red = clip(tmp_path / "red.mp4", "1")
    (tmp_path / "list.mp4").write_text(f"ffconcat version 1.0\nfile {red.name}\n")
    assert moderate(tmp_path / "list.mp4", "--decoders=in_process")["error"]["code"] == "bad_image"


def test_the_server_and_the_library_agree_with_the_command(server, moderate, tmp_path):
    bad = clip(tmp_path / "bad.mp4", "between(t,2,3)")
    assert moderate(bad, "--decoders=in_process") == moderate(bad)
    assert server.moderate(bad.read_bytes()).result == moderate(bad) | {"file": "-"}


def test_a_failed_allocation_loses_no_frame(start, model, tmp_path):
    """FFmpeg would drop one, and report success."""
    shortage = Shortage(tmp_path)
    server = start(model, env=shortage.env)
    video = clip(tmp_path / "clip.mp4", "eq(n,3)", 0.2).read_bytes()
    outcomes = Counter()
    for number in range(300, 3000, 5):
        with shortage.at(number, persists=False), suppress(ConnectionError):
            body = server.moderate(video).body
            assert b'"block"' in body or b"out_of_memory" in body
            assert b'"allow"' not in body
            outcomes["refused" if b"out_of_memory" in body else "blocked"] += 1
        assert server.moderate(video).result["verdict"] == "block"
    assert outcomes["refused"] > 0
    assert outcomes.total() > 500  # Of 540. A fault in the network's own code drops the request.
