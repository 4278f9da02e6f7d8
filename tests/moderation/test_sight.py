"""Moderating sees what a viewer can."""

import base64
import io
import json
import struct
import subprocess
import zlib

import numpy as np
import pillow_heif
import pytest
from clips import box, boxes
from onnx import TensorProto, helper, numpy_helper
from PIL import Image, ImageCms
from serving import ROOT, run
from toys import GREEN, RED, colour_model, picture, save_model

pillow_heif.register_heif_opener()
CAT = Image.open(ROOT / "models/cat.jpg").convert("RGB").resize((96, 96))
CLEAR = CAT.convert("RGBA")
CLEAR.putalpha(0)
TURNED = Image.Exif()
TURNED[274] = 3


def saved(image, kind, **options):
    # Pillow leaves one encoder's settings on an image for the next.
    if more := [each.copy() for each in options.pop("append_images", [])]:
        options["append_images"] = more
    image.copy().save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def inserted(png, before, kind, data):
    at = png.rindex(before) - 4
    return png[:at] + chunk(kind, data) + png[at:]


def pasted(size, place, image=CAT, background="white"):
    canvas = Image.new("RGB", size, background)
    canvas.paste(image, place)
    return canvas


def noise(size):
    levels = np.random.default_rng(0).integers(0, 256, (size[1] // 8, size[0] // 8, 3), np.uint8)
    return Image.fromarray(levels).resize(size)


def in_alpha():
    image = Image.new("RGBA", CAT.size, "white")
    image.putalpha(CAT.convert("L"))
    return image


def swapped_profile():
    """sRGB, with red and blue changing places."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return profile.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")


def with_thumbnail(image, thumbnail):
    small = saved(thumbnail, "JPEG", quality=95)
    tags = struct.pack("<HHHIIHHIII", 2, 513, 4, 1, 44, 514, 4, 1, len(small), 0)
    return saved(image, "JPEG", exif=b"Exif\0\0II*\0\x08\0\0\0\0\0\x0e\0\0\0" + tags + small)


def short_bmp(image):
    pixels = image.tobytes("raw", "BGRA", 0, -1)
    masks = struct.pack("<4I", 0xFF0000, 0xFF00, 0xFF, 0xFF000000)
    header = struct.pack("<IiiHHI20x", 56, *image.size, 1, 32, 3) + masks
    return b"BM" + struct.pack("<I4xI", 70 + len(pixels), 70) + header + pixels


def converted(program, image, suffix, *flags, folder):
    image.save(folder / "in.png")
    subprocess.run(
        [program, *flags, "in.png", "out" + suffix], cwd=folder, check=True, capture_output=True
    )
    return (folder / ("out" + suffix)).read_bytes()


def heif(brand, pictures, references=b"", hidden=()):
    """A file with an item for each of the single pictures. The first is the primary."""
    properties, entries, links, places, data = [], b"", b"", b"", b""
    for number, file in enumerate(pictures, 1):
        *_, meta, mdat = boxes(file)
        parts = {each[4:8]: each[8:] for each in boxes(meta[12:])}
        own = boxes(boxes(parts[b"iprp"])[0][8:])
        indices = range(len(properties) + 1, len(properties) + len(own) + 1)
        links += struct.pack(">HB", number, len(own)) + bytes(0x80 | i for i in indices)
        properties += own
        codec = b"av01" if brand == b"avif" else b"hvc1"
        entries += box(b"infe", struct.pack(">BxxBHH4sx", 2, number in hidden, number, 0, codec))
        places += struct.pack(">HHHII", number, 0, 1, 32 + len(data), len(mdat) - 8)
        data += mdat[8:]
    count = len(pictures)
    meta = [
        bytes(4),
        box(b"hdlr", bytes(8), b"pict", bytes(13)),
        box(b"pitm", (1).to_bytes(6)),
        box(b"iloc", bytes(4), b"\x44\0", count.to_bytes(2), places),
        box(b"iinf", count.to_bytes(6), entries),
        box(b"iref", bytes(4), references),
        box(b"iprp", box(b"ipco", *properties), box(b"ipma", count.to_bytes(8), links)),
    ]
    return box(b"ftyp", brand, bytes(4), b"mif1", brand) + box(b"mdat", data) + box(b"meta", *meta)


def with_tag(profile, name, contents):
    """An ICC profile with another tag in place of its copyright."""
    at = profile.index(b"cprt")
    entry = name + struct.pack(">II", len(profile), len(contents))
    return (
        (len(profile) + len(contents)).to_bytes(4)
        + profile[4:at]
        + entry
        + profile[at + 12 :]
        + contents
    )


def with_disposal(method):
    """A GIF whose halves of the cat are seen together only if its blank frame is taken back."""
    frames = []
    for image, left in ((CAT.crop((0, 0, 48, 96)), 0), (BLANK, 0), (CAT.crop((48, 0, 96, 96)), 48)):
        single = saved(image.quantize(256), "GIF", optimize=False, interlace=False)
        end = 13 + (6 << (single[10] & 7))
        control = struct.pack("<3sBHxx", b"!\xf9\x04", (method if image is BLANK else 1) << 2, 10)
        place = struct.pack("<c4HB", b",", left, 0, *image.size, 0x80 | single[10] & 7)
        frames.append(control + place + single[13:end] + single[end + 10 : -1])
    return b"GIF89a" + struct.pack("<HH3x", 96, 96) + b"".join(frames) + b";"


@pytest.fixture
def seek(tmp_path):
    """Moderates with a model that blocks what looks like `wanted`, and nothing else."""

    def result_for(content, wanted, *flags, within=6):
        levels = np.float32(wanted.convert("RGB").resize((16, 16), Image.Resampling.BILINEAR))
        constants = {
            "wanted": levels.transpose(2, 0, 1)[None],
            "slope": np.float32([[0, -10]]),
            "offset": np.float32([[0, 10 * within]]),
        }
        model = colour_model(tmp_path / "seeker", ["normal", "nsfw"], np.zeros((2, 3), "f"))
        nodes = [
            helper.make_node("Sub", ["image", "wanted"], ["difference"]),
            helper.make_node("Abs", ["difference"], ["distance"]),
            helper.make_node("ReduceMean", ["distance"], ["mean"], axes=[1, 2, 3]),
            helper.make_node("Flatten", ["mean"], ["flat"]),
            helper.make_node("Gemm", ["flat", "slope", "offset"], ["logits"]),
        ]
        save_model(
            model,
            nodes,
            [helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, 16, 16])],
            [helper.make_tensor_value_info("logits", TensorProto.FLOAT, [1, 2])],
            [numpy_helper.from_array(value, name) for name, value in constants.items()],
        )
        (tmp_path / "file").write_bytes(content)
        flags = ["--scale=1", "--filter=bilinear", "--json", *flags]
        return json.loads(run("moderate", model, tmp_path / "file", *flags).stdout)

    return result_for


def test_a_photo_takes_one_run_and_the_seeker_finds_only_its_own(seek):
    photo = with_thumbnail(CAT.resize((640, 640)), CAT)
    assert seek(photo, CAT)["verdict"] == "block"
    for other in (CAT.rotate(180), CAT.convert("L"), CAT.crop((12, 12, 84, 84))):
        result = seek(photo, other)
        assert (result["verdict"], result["views"]) == ("allow", 1)


def test_a_model_that_crops_is_shown_everything(seek):
    wide = CAT.resize((180, 96))
    assert (
        seek(saved(wide, "PNG"), wide, "--fit=cover", "--crop-fraction=0.7")["verdict"] == "block"
    )


@pytest.mark.parametrize("top", [0, 288, 720])
def test_a_long_screenshot_is_seen_in_parts(seek, top):
    page = noise((240, 960))
    page.paste(CAT.resize((240, 240)), (0, top))
    assert seek(saved(page, "PNG"), CAT)["view"]["box"] == [0, top, 240, 240]
    panorama = saved(page.transpose(Image.Transpose.TRANSPOSE), "JPEG", quality=95)
    assert seek(panorama, CAT.transpose(Image.Transpose.TRANSPOSE))["verdict"] == "block"


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_a_subject_is_seen_without_its_margins(model, tmp_path, kind):
    subject = Image.new("RGB", (400, 400), RED)
    pasted((3000, 2000), (2500, 100), subject, GREEN).save(tmp_path / "p", kind)
    result = json.loads(run("moderate", model, tmp_path / "p", "--json").stdout)
    assert (result["verdict"], result["view"]["name"]) == ("block", "subject")
    left, top, width, height = result["view"]["box"]
    # It holds the subject, and ends within two of the 56 cells that are searched along each side.
    assert 0 <= 2500 - left <= 3000 / 28 >= left + width - 2900 >= 0
    assert 0 <= 100 - top <= 2000 / 28 >= top + height - 500 >= 0


@pytest.mark.parametrize(
    ("kind", "options"), [("PNG", {}), ("TIFF", {}), ("WEBP", {"lossless": True, "exact": True})]
)
def test_transparency_is_seen_over_white_over_black_and_dropped(seek, kind, options):
    drawn = saved(in_alpha(), kind, **options)
    assert seek(drawn, CAT.convert("L"))["view"]["name"] == "whole, over black"
    result = seek(saved(CLEAR, kind, **options), CAT)
    assert (result["verdict"], result["view"]["name"]) == ("block", "whole, without alpha")


BLANK = Image.new("RGB", CAT.size, "white")
EMBEDDED = {
    "mpo": saved(BLANK, "MPO", save_all=True, append_images=[CAT]),
    "jpeg stream": saved(BLANK, "JPEG") + saved(CAT, "JPEG"),
    "exif thumbnail": with_thumbnail(BLANK.resize((640, 640)), CAT),
    "tiff thumbnail": saved(BLANK, "TIFF", save_all=True, append_images=[CAT], tiffinfo={254: 1}),
    "heic": saved(BLANK, "HEIF", save_all=True, append_images=[CAT]),
    "avif": saved(BLANK, "AVIF", save_all=True, append_images=[CAT, BLANK]),
    "webp": saved(BLANK, "WEBP", save_all=True, append_images=[CAT, BLANK]),
    "avif item": heif(b"avif", [saved(BLANK, "AVIF"), saved(CAT, "AVIF")]),
    "avif thumbnail": heif(
        b"avif",
        [saved(BLANK, "AVIF"), saved(CAT, "AVIF")],
        box(b"thmb", struct.pack(">3H", 2, 1, 1)),
    ),
    "gif disposal 4": with_disposal(4),
    "gif disposal 6": with_disposal(6),
    "clear bmp": short_bmp(CLEAR),
    "apng poster": saved(CAT, "PNG", save_all=True, default_image=True, append_images=[BLANK] * 2),
}


@pytest.mark.parametrize("name", EMBEDDED)
def test_every_picture_in_a_file_is_seen(seek, name):
    assert seek(EMBEDDED[name], CAT)["verdict"] == "block"


def test_a_heic_item_that_libheif_hides_forbids_allow(seek):
    pictures = [saved(BLANK, "HEIF"), saved(CAT, "HEIF")]
    assert seek(heif(b"heic", pictures), CAT)["verdict"] == "block"
    assert "item 2" in seek(heif(b"heic", pictures, hidden=[2]), CAT)["error"]["message"]


def test_a_gain_map_is_no_frame_and_hides_nothing(seek):
    marked = b'<x xmlns:hdrgm="http://ns.adobe.com/hdr-gain-map/1.0/"/>'
    photo = saved(BLANK, "JPEG", xmp=marked) + saved(CAT, "JPEG", xmp=marked)
    result = seek(photo, CAT)
    assert (result["view"]["name"], result["frames"]["total"]) == ("whole, in a gain map", 1)


def test_a_jpeg_whose_scans_overwrite_others_forbids_allow(seek):
    first, second = (saved(image, "JPEG", progressive=True) for image in (CAT, BLANK))
    assert seek(second, CAT)["verdict"] == "allow"
    scan = second.index(b"\xff\xda")
    both = (
        first[:-2]
        + second[second.index(b"\xff\xc4") : second.index(b"\xff\xc4", scan)]
        + first[-2:]
    )
    assert "overwrites" in seek(both, CAT.rotate(180))["error"]["message"]


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_sixteen_bits_are_also_seen_as_pillow_clips_them(seek, kind):
    dark = saved(Image.fromarray(np.uint16(CAT.convert("L"))), kind)
    assert seek(dark, Image.open(io.BytesIO(dark)))["view"]["name"] == "whole, clipped to 8 bits"


def test_a_profile_that_changes_only_hues_is_also_left_out(seek):
    result = seek(saved(CAT, "PNG", icc_profile=swapped_profile()), CAT)
    assert result["view"]["name"] == "whole, without its colour profile"


def test_jpeg_xl_in_all_its_frames_and_alpha(seek, tmp_path):
    still = converted("cjxl", in_alpha(), ".jxl", folder=tmp_path)
    assert seek(still, CAT.convert("L"))["view"]["name"] == "whole, over black"
    assert seek(still[:-40], BLANK.point(lambda _: 9))["error"]["code"] == "bad_image"
    BLANK.save(tmp_path / "in.png", save_all=True, append_images=[CAT], duration=250)
    subprocess.run(["cjxl", "in.png", "two.jxl"], cwd=tmp_path, check=True, capture_output=True)
    frames = seek((tmp_path / "two.jxl").read_bytes(), CAT)["frames"]
    assert frames == {"seen": 2, "total": 2, "worst": 1, "seconds": 0.25}


def test_a_budget_that_ends_the_work_allows_nothing(seek):
    frames = picture(*[(level, 255, 0) for level in range(0, 200, 20)])
    assert seek(frames, CAT, "--max-views=10")["verdict"] == "allow"
    result = seek(frames, CAT, "--max-views=9")
    assert (result["verdict"], result["error"]["code"]) == ("review", "limit_exceeded")


def test_one_pixel_frames_on_a_huge_canvas_are_refused_from_the_header(seek):
    frame = b",\0\0\0\0\1\0\1\0\0\2\2\x44\1\0"
    gif = (
        b"GIF89a"
        + struct.pack("<HH", 10_000, 10_000)
        + b"\x80\0\0"
        + bytes(6)
        + frame * 5000
        + b";"
    )
    result = seek(gif, CAT)
    assert (result["error"]["code"], result["frames"]["seen"]) == ("limit_exceeded", 0)


def test_classifying_heeds_a_profile_only_if_asked(model, tmp_path):
    (tmp_path / "p").write_bytes(
        saved(Image.new("RGB", (8, 8), RED), "PNG", icc_profile=swapped_profile())
    )
    for flags, label in [([], "porn"), (["--srgb"], "sexy")]:
        result = json.loads(run(model, tmp_path / "p", "--json", *flags).stdout)
        assert result["predictions"][0]["label"] == label


def test_hdr_is_tone_mapped(seek):
    """203 nits are white, and PQ's code for them is 58%."""
    light = 203 / 10_000 * (np.float32(CAT.convert("L")) / 255) ** 2.2
    power = light**0.1593
    codes = ((0.8359 + 18.8516 * power) / (1 + 18.6875 * power)) ** 78.8438
    flat = Image.fromarray(np.uint8(255 * codes + 0.5)).convert("RGB")
    hdr = inserted(saved(flat, "PNG"), b"IDAT", b"cICP", bytes([9, 16, 0, 1]))
    assert seek(hdr, CAT.convert("L"))["verdict"] == "block"
    assert seek(saved(flat, "PNG"), CAT.convert("L"))["verdict"] == "allow"


def without_alpha_hint(webp):
    return webp[:24] + bytes([webp[24] & ~0x10]) + webp[25:]


PALETTE = saved(CAT.quantize(200), "PNG")
EXIF = TURNED.tobytes()
SMALL_FRAME = struct.pack(">5IHHBB", 0, 1, 1, 0, 0, 1, 1, 0, 0)
SWAPPED = saved(CAT, "PNG", icc_profile=swapped_profile())
# A floating-point table whose one element, a matrix, makes everything black.
BLACKOUT = (
    b"mpet" + struct.pack(">4xHHIII", 3, 3, 1, 24, 60) + b"matf" + struct.pack(">4xHH48x", 3, 3)
)
READ = {
    "unknown cICP": inserted(SWAPPED, b"iCCP", b"cICP", bytes([200, 200, 0, 1])),
    "damaged cICP": SWAPPED[:33]
    + chunk(b"cICP", bytes([1, 13, 0, 1]))[:-4]
    + bytes(4)
    + SWAPPED[33:],
    "floating-point table": saved(
        CAT, "JPEG", icc_profile=with_tag(swapped_profile(), b"D2B0", BLACKOUT)
    ),
    "damaged profile": inserted(
        saved(CAT, "PNG", icc_profile=b"none"), b"IDAT", b"gAMA", struct.pack(">I", 200_000)
    ),
    "png profile": saved(CAT, "PNG", icc_profile=swapped_profile()),
    "jpeg profile": saved(CAT, "JPEG", icc_profile=swapped_profile()),
    "webp profile": saved(CAT, "WEBP", icc_profile=swapped_profile()),
    "avif profile": saved(CAT, "AVIF", icc_profile=swapped_profile()),
    "gamma": inserted(saved(CAT, "PNG"), b"IDAT", b"gAMA", struct.pack(">I", 100_000)),
    "cmyk": saved(CAT.convert("CMYK"), "JPEG"),
    "alpha": saved(in_alpha(), "PNG"),
    "avif alpha": saved(in_alpha(), "AVIF"),
    "jpeg orientation": saved(CAT, "JPEG", exif=EXIF),
    "png orientation": saved(CAT, "PNG", exif=EXIF),
    "webp orientation": saved(CAT, "WEBP", exif=EXIF),
    "avif orientation": saved(CAT, "AVIF", exif=EXIF),
    "late png orientation": inserted(saved(CAT, "PNG"), b"IEND", b"eXIf", EXIF[6:]),
    "late jpeg orientation": saved(CAT, "JPEG")[:-2]
    + struct.pack(">HH", 0xFFE1, len(EXIF) + 2)
    + EXIF
    + b"\xff\xd9",
    "webp alpha hint": without_alpha_hint(saved(CLEAR, "WEBP", lossless=True, exact=True)),
    "webp drawn alpha hint": without_alpha_hint(saved(in_alpha(), "WEBP", lossless=True)),
    "short bmp": short_bmp(in_alpha()),
}
DISPUTED = {
    "two tRNS": inserted(
        inserted(PALETTE, b"IDAT", b"tRNS", b"\xff"), b"IDAT", b"tRNS", bytes(200)
    ),
    "early tRNS": inserted(PALETTE, b"PLTE", b"tRNS", bytes(200)),
    "small frame": inserted(
        inserted(PALETTE, b"IDAT", b"acTL", struct.pack(">II", 1, 0)), b"IDAT", b"fcTL", SMALL_FRAME
    ),
}
DRAW = """async ([data, backdrop]) => {
  const image = Object.assign(new Image(), {src: "data:image/png;base64," + data});
  await image.decode();
  const canvas = Object.assign(document.createElement("canvas"), {width: 96, height: 96});
  const context = Object.assign(canvas.getContext("2d"), {fillStyle: backdrop});
  context.fillRect(0, 0, 96, 96);
  context.drawImage(image, 0, 0, 96, 96);
  return canvas.toDataURL().split(",")[1];
}"""


@pytest.fixture(scope="module")
def drawn(browser):
    page = browser.new_page()

    def draw(content, backdrop):
        png = page.evaluate(DRAW, [base64.b64encode(content).decode(), backdrop])
        return Image.open(io.BytesIO(base64.b64decode(png)))

    yield draw
    page.close()


@pytest.mark.parametrize("name", READ)
def test_what_chromium_draws_is_among_the_views(seek, drawn, name):
    for backdrop in ("white", "black"):
        assert seek(READ[name], drawn(READ[name], backdrop))["verdict"] == "block", backdrop


def test_a_profile_is_heeded_beside_hdr_codes(seek, drawn, tmp_path):
    (tmp_path / "icc").write_bytes(swapped_profile())
    avif = converted("avifenc", CAT, ".avif", "--icc", "icc", "--cicp", "1/16/6", folder=tmp_path)
    assert seek(avif, drawn(avif, "white"))["verdict"] == "block"


def test_a_crop_is_seen_with_and_without(seek, drawn, tmp_path):
    whole = pasted((192, 192), (0, 0), background=GREEN)
    avif = converted("avifenc", whole, ".avif", "--crop", "96,96,96,96", folder=tmp_path)
    assert seek(avif, drawn(avif, "white"))["verdict"] == "block"
    assert seek(avif, whole)["view"]["name"] == "whole, uncropped"


@pytest.mark.parametrize("name", DISPUTED)
def test_where_readers_disagree_further_nothing_is_allowed(seek, name):
    assert seek(DISPUTED[name], CAT)["verdict"] == "block"
    result = seek(DISPUTED[name], CAT.rotate(180))
    assert result["verdict"] == "review"
    assert "readers disagree" in result["error"]["message"]
