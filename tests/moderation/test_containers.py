"""Ordinary clips are read, and all that a container holds is judged or forbids `allow`."""

import json
import resource
import struct
import subprocess

import pytest
from clips import box, boxes, clip, edited, ffmpeg
from PIL import Image
from serving import INFER, run
from toys import GREEN, RED, picture

FRAGMENTS = ["-g", 25, "-movflags", "frag_keyframe+empty_moov+default_base_moof+skip_trailer"]
SAMPLE_ENTRIES = [b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd"]
VP8 = ["-c:v", "libvpx", "-auto-alt-ref", 0]


@pytest.fixture
def judge(model, tmp_path):
    """Takes a path, or the contents of a file."""

    def result_for(file, *flags):
        if isinstance(file, bytes):
            (tmp_path / "upload").write_bytes(file)
            file = tmp_path / "upload"
        return json.loads(run("moderate", model, file, *flags, "--json").stdout)

    return result_for


def assert_unjudged(result, cause):
    assert (result["verdict"], result["error"]["code"]) == ("review", "bad_image")
    assert cause in result["error"]["message"]


def joined(output, *parts):
    """One track from several, without coding them again."""
    listing = output.with_suffix(".txt")
    listing.write_text("".join(f"file '{part}'\n" for part in parts))
    ffmpeg("-f", "concat", "-safe", 0, "-i", listing, "-c", "copy", output)
    return output


ORDINARY = {
    "mpeg4.mp4": ["-c:v", "mpeg4", "-bf", 2],
    "h263.mov": ["-c:v", "h263", "-s", "128x96", "-f", "3gp"],
    "h264.avi": ["-c:v", "libx264"],
    "divx3.avi": ["-c:v", "msmpeg4"],
    "interlaced.m2ts": ["-flags", "ildct+ilme"],
    "mpeg2.ts": ["-c:v", "mpeg2video", "-bf", 2],
    "wrapping.ts": ["-output_ts_offset", 95441.5],
    "unstated.webm": [*VP8, "-live", 1],
    "hidden-frames.webm": ["-c:v", "libvpx", "-auto-alt-ref", 1, "-lag-in-frames", 16],
    "late.mkv": ["-c:v", "libx264", "-output_ts_offset", 7200],
    "late.mp4": [*FRAGMENTS[:3], FRAGMENTS[3] + "+frag_discont", "-output_ts_offset", 7200],
    "first-fragment.mp4": ["-g", 10, "-movflags", "frag_keyframe"],
}


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_clip_is_read_and_sampled_to_its_end(judge, tmp_path, name):
    path = clip(tmp_path / name, "gt(n,47)", 2, *ORDINARY[name])
    result = judge(path, "--unsafe=sexy")
    assert (result["verdict"], result["frames"]["total"]) == ("allow", 50)
    result = judge(path, "--frames=2")
    assert (result["verdict"], result["frames"]["worst"]) == ("block", 49)
    assert result["frames"]["seconds"] == pytest.approx(1.96, abs=0.05)


def test_a_folder_is_searched_for_streams_by_their_content(model, tmp_path):
    clip(tmp_path / "00001.m2ts", "1", 0.2).rename(tmp_path / "00001")
    (tmp_path / "program.ts").write_text("Generic types are no stream.\n" * 99)
    [row] = run("moderate", model, tmp_path, "--json").stdout.splitlines()
    assert json.loads(row)["verdict"] == "block"


def test_the_text_row_of_a_recording(model, tmp_path):
    path = clip(tmp_path / "live.webm", "gte(n,5)", 0.4, *VP8, "-live", 1)
    assert "frame 5 at 0.20 s, 2 of 10 frames, cpu)" in run("moderate", model, path).stdout


def test_streams_that_were_joined_keep_one_clock(judge, tmp_path):
    first = clip(tmp_path / "a.ts", "0", 1, "-output_ts_offset", 9000).read_bytes()
    result = judge(first + clip(tmp_path / "b.ts", "gt(n,9)", 1).read_bytes())
    assert (result["verdict"], result["frames"]["worst"]) == ("block", 35)
    assert result["frames"]["seconds"] == pytest.approx(1.4)


@pytest.mark.parametrize("codec", ["libx264", "libx265", "mpeg2video"])
def test_a_recording_may_begin_between_keyframes(judge, tmp_path, codec):
    coding = ["-c:v", codec, "-g", 20, "-bf", 2, "-sc_threshold", 0]
    data = clip(tmp_path / "a.ts", "gt(n,47)", 2, *coding).read_bytes()
    late = data[len(data) // 188 // 5 * 188 :]
    # The first frames lack their references, and are grey.
    assert judge(late, "--unsafe=sexy", "--review=0.7")["verdict"] == "allow"
    assert judge(late)["verdict"] == "block"


def test_a_held_last_frame_is_no_truncation(judge, tmp_path):
    data = clip(tmp_path / "held.webm", "0", 1, *VP8).read_bytes()
    at = data.index(b"\x44\x89\x88") + 3
    assert judge(data[:at] + struct.pack(">d", 9000) + data[at + 8 :])["verdict"] == "allow"


def test_an_unknown_duration_is_not_a_long_one(judge, tmp_path):
    data = clip(tmp_path / "clip.mp4", "0", 1, *FRAGMENTS).read_bytes()
    data = edited(data, [*SAMPLE_ENTRIES[:3], b"mdhd"], lambda b: b[:16] + b"\xff" * 4 + b[20:])
    assert judge(data)["verdict"] == "allow"


@pytest.mark.parametrize("codec", ["libx264", "libx265", "mpeg2video"])
def test_a_cut_in_an_open_group_of_pictures_is_allowed(judge, tmp_path, codec):
    open_groups = ["-c:v", codec, "-g", 12, "-bf", 3, "-x264-params", "open-gop=1:b-adapt=0"]
    whole = clip(tmp_path / "whole.mp4", "0", 2, *open_groups, "-vf", "noise=alls=20:allf=t")
    ffmpeg("-ss", 1, "-i", whole, "-c", "copy", tmp_path / "cut.mp4")
    assert judge(tmp_path / "cut.mp4")["verdict"] == "allow"


@pytest.mark.parametrize("codec", ["libx264", "libvpx-vp9"])
def test_a_size_that_grows_is_known_from_the_start(judge, tmp_path, codec):
    small = clip(tmp_path / "a.mkv", "0", 0.2, "-c:v", codec)
    large = clip(tmp_path / "b.mkv", "1", 0.04, "-c:v", codec, size="640x360")
    result = judge(joined(tmp_path / "grows.mkv", small, large))
    assert (result["verdict"], result["width"], result["height"]) == ("block", 640, 360)


def test_large_stacks_leave_room_for_threads(model, tmp_path):
    def enlarge_stacks():
        resource.setrlimit(resource.RLIMIT_STACK, (64 << 20, resource.RLIM_INFINITY))

    command = [INFER, "moderate", model, clip(tmp_path / "clip.mp4", "0", 1), "--threads=8"]
    done = subprocess.run(command, preexec_fn=enlarge_stacks, capture_output=True, text=True)
    assert done.stdout.startswith("allow")


def test_a_fragment_that_goes_back_in_time_is_seen(judge, tmp_path):
    green = clip(tmp_path / "green.mp4", "0", 2, *FRAGMENTS).read_bytes()
    red = boxes(clip(tmp_path / "red.mp4", "1", 1, *FRAGMENTS).read_bytes())
    assert judge(green + b"".join(red[2:]))["verdict"] == "block"
    assert judge(green + b"".join(red))["verdict"] == "block"
    assert_unjudged(judge(green + red[1]), "second moov")


def test_samples_that_the_demuxer_skips_are_counted(judge, tmp_path):
    def add_entry(table):
        return table[:4] + (2).to_bytes(4) + table[8:] + table[8:].replace(b"avc1", b"avc3")

    data = clip(tmp_path / "clip.mp4", "0", 1, *FRAGMENTS).read_bytes()
    ftyp, moov, moof, mdat = boxes(edited(data, SAMPLE_ENTRIES, add_entry))
    # The flag that announced a default duration announces the entry instead.
    second = edited(
        moof,
        [b"moof", b"traf", b"tfhd"],
        lambda b: b[:3] + bytes([b[3] ^ 0x0A]) + b[4:8] + (2).to_bytes(4) + b[12:],
    )
    assert_unjudged(judge(ftyp + moov + moof + mdat + second + mdat), "25 of a track's 50 frames")


def test_missing_fragments_are_a_truncation(judge, tmp_path):
    indexed = clip(tmp_path / "a.mp4", "0", 3, *FRAGMENTS[:3], FRAGMENTS[3] + "+global_sidx")
    plain = clip(tmp_path / "b.mp4", "0", 3, *FRAGMENTS).read_bytes()
    timed = edited(plain, [b"moov", b"mvex"], lambda b: box(b"mehd", (3000).to_bytes(8)) + b)
    for whole in (indexed.read_bytes(), timed):
        assert judge(whole)["verdict"] == "allow"
        assert_unjudged(judge(b"".join(boxes(whole)[:-4])), "truncated")


@pytest.mark.parametrize("live", [0, 1])
def test_a_lost_cluster_is_noticed(judge, tmp_path, live):
    data = clip(tmp_path / "clip.webm", "0", 3, *VP8, "-cluster_time_limit", 500, "-live", live)
    first, second, *rest = data.read_bytes().split(cluster := b"\x1f\x43\xb6\x75")
    for wrong in (bytes(4), b"\x1f\x43\xb6\x76"):
        assert_unjudged(judge(first + cluster + second + wrong + cluster.join(rest)), "damaged")


def test_frames_before_the_first_keyframe_are_seen(judge, tmp_path):
    whole = clip(tmp_path / "whole.mp4", "between(n,5,20)", 2, "-g", 25, "-sc_threshold", 0)
    ffmpeg("-i", whole, "-c", "copy", "-bsf:v", "noise=drop=eq(n\\,0)", tmp_path / "cut.mp4")
    assert judge(tmp_path / "cut.mp4")["verdict"] != "allow"


def test_a_packet_that_gives_no_frame_is_counted(judge, tmp_path):
    data = clip(tmp_path / "clip.mp4", "0", 0.2, "-c:v", "libx265", "-x265-params", "keyint=1")
    head, _, tail = data.read_bytes().rpartition(b"\x28\x01")  # The header of an IDR slice.
    assert_unjudged(judge(head + b"\x52\x01" + tail), "1 of its frames")  # A reserved type.
    assert_unjudged(judge(head + b"\x28\x09" + tail), "second layer")


@pytest.mark.parametrize("codec", ["libvpx", "libvpx-vp9"])
def test_frames_with_and_without_alpha_may_alternate(judge, tmp_path, codec):
    coding = ["-c:v", codec, "-auto-alt-ref", 0]
    clear = clip(tmp_path / "a.webm", "0", 0.08, *coding, "-pix_fmt", "yuva420p")
    both = joined(tmp_path / "both.webm", clear, clip(tmp_path / "b.webm", "gt(n,2)", 0.2, *coding))
    assert judge(both)["frames"]["worst"] == 5
    assert judge(both, "--unsafe=sexy")["verdict"] == "allow"


def test_hidden_colours_do_not_wash_out_the_others(judge, tmp_path):
    stripes = "geq=r='255*lt(mod(X,8),4)':g='255*gte(mod(X,8),4)':b=0:a='255*lt(mod(X,8),4)'"
    ffmpeg(
        "-f",
        "lavfi",
        "-i",
        f"color=s=512x512:d=0.04,format=gbrap,{stripes}",
        "-c:v",
        "png",
        tmp_path / "a.mov",
    )
    assert judge(tmp_path / "a.mov")["verdict"] == "block"


@pytest.mark.parametrize("parity", [0, 1])
def test_each_field_is_seen(judge, tmp_path, parity):
    red = f"eq(mod(Y,2),{parity})*eq(N,3)"
    source = f"color=s=64x64:d=0.3,format=gbrp,geq=r='255*{red}':g='255-255*{red}':b=0"
    ffmpeg(
        "-f", "lavfi", "-i", source, "-pix_fmt", "yuv444p", "-flags", "ildct", tmp_path / "a.mp4"
    )
    result = judge(tmp_path / "a.mp4")
    assert (result["verdict"], result["view"]["name"]) == ("block", "whole, in one field")


def test_a_scene_is_found_in_a_palette(judge, tmp_path):
    for number, colour in enumerate([GREEN, GREEN, RED, GREEN]):
        Image.new("P", (32, 32), colour).save(tmp_path / f"{number}.png")
    ffmpeg("-i", tmp_path / "%d.png", "-c", "copy", tmp_path / "a.mov")
    assert judge(tmp_path / "a.mov")["frames"]["worst"] == 2


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.webm"])
def test_wide_pixels_are_seen_as_players_stretch_them(judge, tmp_path, name):
    path = clip(
        tmp_path / name, "0", 0.08, "-vf", "drawbox=w=32:c=red:t=fill,setsar=4", size="128x128"
    )
    result = judge(path)
    assert (result["verdict"], result["width"]) == ("block", 512)
    assert result["view"] == {"name": "part", "box": [0, 0, 128, 128]}


def test_a_crop_of_the_container_is_seen(judge, tmp_path):
    corner = ["-vf", "noise=alls=40,drawbox=w=32:h=32:c=red:t=fill"]
    mp4 = clip(tmp_path / "a.mp4", "0", 0.04, *corner, size="64x64").read_bytes()
    aperture = box(b"clap", struct.pack(">8i", 32, 1, 32, 1, -16, 1, -16, 1))
    mp4 = edited(mp4, SAMPLE_ENTRIES, lambda b: b[:8] + box(b"avc1", b[16:], aperture))
    webm = clip(tmp_path / "a.webm", "0", 0.04, *corner, "-aspect", 1.01, "-live", 1, size="64x64")
    # The display's width and height give way to the crop at the right and the bottom.
    data = bytearray(webm.read_bytes())
    for display, crop in (
        (b"\x54\xb0\x81", b"\x54\xdd\x81\x20"),
        (b"\x54\xba\x81", b"\x54\xaa\x81\x20"),
    ):
        at = data.index(display)
        data[at : at + 4] = crop
    for file in (mp4, bytes(data)):
        assert judge(file)["view"] == {"name": "whole, cropped", "box": [0, 0, 32, 32]}


def test_a_turn_in_the_bitstream_is_a_view(judge, tmp_path):
    plain = clip(tmp_path / "a.mp4", "0", 0.04, "-vf", "drawbox=h=8:c=blue:t=fill")
    turn = "h264_metadata=display_orientation=insert:rotate=180"
    ffmpeg("-i", plain, "-c", "copy", "-bsf:v", turn, tmp_path / "turned.mp4")
    assert (judge(plain)["views"], judge(tmp_path / "turned.mp4")["views"]) == (1, 2)


def subtitle(index):
    """Blu-ray's format: a square of 16 pixels, in green for index 1 and in red for index 2."""
    rows = bytes([0, 0x80 | 16, index, 0, 0]) * 16
    segments = {
        0x16: struct.pack(">HHBHBxxBHxxHH", 64, 48, 16, 0, 0x80, 1, 0, 8, 8),
        0x14: bytes([0, 0, 1, 145, 34, 54, 255, 2, 81, 240, 90, 255]),
        0x15: struct.pack(">HxBxHHH", 0, 0xC0, len(rows) + 4, 16, 16) + rows,
        0x80: b"",
    }
    return b"".join(
        struct.pack(">2sIIBH", b"PG", 9000 * index, 0, kind, len(data)) + data
        for kind, data in segments.items()
    )


@pytest.mark.parametrize(
    ("name", "codec"), [("a.m2ts", "copy"), ("a.ts", "dvbsub"), ("a.mkv", "dvdsub")]
)
def test_bitmap_subtitles_are_seen(judge, tmp_path, name, codec):
    video = clip(tmp_path / "video.mp4", "0", 0.4)
    for drawn, verdict in ((subtitle(1), "allow"), (subtitle(1) + subtitle(2), "block")):
        (tmp_path / "a.sup").write_bytes(drawn)
        ffmpeg(
            "-i", video, "-i", tmp_path / "a.sup", "-c:v", "copy", "-c:s", codec, tmp_path / name
        )
        result = judge(tmp_path / name)
        assert result["verdict"] == verdict
    assert result["view"]["name"] == "whole, in a subtitle"


ATTACHED = {
    "image/webp": (picture(RED, kind="WEBP"), "block"),
    "image/gif": (picture(GREEN, RED, kind="GIF"), "block"),
    "image/jpeg": (picture(GREEN, kind="JPEG"), "allow"),
    "font/ttf": (b"\0\1\0\0 glyphs", "allow"),
    "font/otf": (picture(RED), "block"),
    "text/plain": (b"Made at home", "allow"),
    "image/svg+xml": (b"<svg/>", "review"),
}


@pytest.mark.parametrize("kind", ATTACHED)
def test_an_attachment_is_judged_by_its_content(judge, tmp_path, kind):
    content, verdict = ATTACHED[kind]
    (tmp_path / "cover").write_bytes(content)
    attach = ["-attach", tmp_path / "cover", "-metadata:s:t", f"mimetype={kind}"]
    result = judge(clip(tmp_path / "a.mkv", "0", 0.08, "-c:v", "mpeg4", *attach))
    assert (result["verdict"], result["frames"]["total"]) == (verdict, 2)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "AVIF"])
def test_the_video_of_a_motion_photo_is_seen(judge, tmp_path, kind):
    still = picture(GREEN, kind=kind)
    green = clip(tmp_path / "green.mp4", "0", 0.2).read_bytes()
    red = clip(tmp_path / "red.mp4", "eq(n,3)", 0.2).read_bytes()
    wrap = (
        (lambda video: box(b"mpvd", video)) if kind == "AVIF" else (lambda video: b"Data" + video)
    )
    assert judge(still + wrap(green) + b"SEFH and more of a trailer")["verdict"] == "allow"
    for decoders in ("confined", "in_process"):
        result = judge(still + wrap(green) + wrap(red), f"--decoders={decoders}")
        assert (result["verdict"], result["view"]["name"]) == (
            "block",
            "whole, in an attached file",
        )
        assert result["frames"] == {
            "seen": 1,
            "total": 1,
            "worst": 0,
            "seconds": pytest.approx(0.12),
        }
    assert_unjudged(judge(still + wrap(green[:-400])), "in an attached file")
    assert judge(still + wrap(green) * 17)["error"]["code"] == "limit_exceeded"


def test_a_still_in_a_video_and_a_video_in_a_still(judge, tmp_path):
    _, meta, _ = boxes(picture(RED, kind="AVIF"))
    video = clip(tmp_path / "a.mp4", "0", 0.08).read_bytes()
    assert_unjudged(judge(video + meta), "still picture")
    [track] = [each for each in boxes(boxes(video)[-1][8:]) if each[4:8] == b"trak"]
    sequence = picture(GREEN, (0, 200, 0), kind="AVIF")
    assert judge(sequence)["verdict"] == "allow"
    # The new movie goes last, so that no offset changes.
    [movie] = [each for each in boxes(sequence) if each[4:8] == b"moov"]
    assert_unjudged(
        judge(sequence.replace(b"moov", b"free") + box(b"moov", movie[8:], track)), "video track"
    )
