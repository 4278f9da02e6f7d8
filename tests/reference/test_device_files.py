"""TIFF as scanners, microscopes and editors write it, and PNG and HEIC as Apple's devices do."""

import struct
import zlib

import numpy as np
import pillow_heif
import pytest
import tifffile
from heads import PLAIN, answer, giving, refusal
from PIL import Image, ImageCms

RGB = np.random.default_rng(0).integers(0, 256, (37, 53, 3), np.uint8)
GREY = RGB[..., 0]
AS_RGB = np.dstack([GREY] * 3)
ALPHA = RGB[::-1, :, 1:2]
OVER_WHITE = 255 - (255.0 - RGB) * ALPHA / 255
LAYOUTS = {
    "strips": {"rowsperstrip": 5},
    "tiles": {"tile": (16, 32)},
    "deflated": {"compression": "zlib", "byteorder": ">"},
    "big": {"bigtiff": True, "tile": (48, 16), "byteorder": ">"},
}
rgb = {"photometric": "rgb"}
# The samples, how they are tagged, and what a viewer shows.
KINDS = {
    "grey16": (np.uint16(GREY) * 257, {}, AS_RGB),
    "grey32": (np.uint32(GREY) * 0x01010101, {}, AS_RGB),
    "inverted": (255 - GREY, {"photometric": "miniswhite"}, AS_RGB),
    "bits": (GREY > 127, {"photometric": "minisblack"}, (AS_RGB > 127) * 255),
    "rgb16": (np.uint16(RGB) * 257, rgb, RGB),
    "planes": (RGB.transpose(2, 0, 1), rgb | {"planarconfig": "separate"}, RGB),
    "half": (np.float16(RGB / 255), rgb, RGB),
    "float": (np.float32(RGB / 255), rgb, RGB),
    "double": (GREY / 255, {}, AS_RGB),
    "float levels": (np.float32(RGB), rgb, RGB),
    "counts": (np.float32(GREY) * 40, {}, AS_RGB / GREY.max() * 255),
    "palette": (GREY, {"colormap": np.uint16([range(256)] * 3)[:, ::-1] * 257}, 255 - AS_RGB),
    "spare channel": (np.dstack([RGB, ALPHA]), rgb | {"extrasamples": [0]}, RGB),
    "alpha": (np.dstack([RGB, ALPHA]), rgb | {"extrasamples": [2]}, OVER_WHITE),
    "multiplied alpha": (
        np.uint16(np.dstack([RGB * (ALPHA / 255), ALPHA]) * 257),
        rgb | {"extrasamples": [1]},
        OVER_WHITE,
    ),
    "alpha and a mask": (np.dstack([RGB, ALPHA, GREY]), rgb | {"extrasamples": [2, 0]}, OVER_WHITE),
    "cmyk16": (
        np.uint16(np.dstack([255 - RGB, 0 * GREY])) * 257,
        {"photometric": "separated"},
        RGB,
    ),
}


@pytest.fixture
def model(tmp_path):
    return giving(tmp_path, {"y": [[0, 1]]}, shape=(1, 3, 37, 53))


def seen(model, path):
    answer("inspect", model, path, "--save-input", model.with_name("seen.npy"), *PLAIN)
    return 255 * np.load(model.with_name("seen.npy"))[0].transpose(1, 2, 0)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kind", KINDS)
def test_tiff(tmp_path, model, kind, layout):
    samples, tags, expected = KINDS[kind]
    tifffile.imwrite(tmp_path / "a.tif", samples, **tags, **LAYOUTS[layout])
    np.testing.assert_allclose(seen(model, tmp_path / "a.tif"), expected, atol=1.01)


def test_tiff_in_lab(tmp_path, model):
    profiles = [ImageCms.createProfile(name) for name in ("sRGB", "LAB")]
    lab = ImageCms.profileToProfile(Image.fromarray(RGB), *profiles, outputMode="LAB")
    exact = ImageCms.Flags.NOOPTIMIZE
    lab.save(tmp_path / "a.tif", icc_profile=None)
    expected = ImageCms.profileToProfile(lab, *profiles[::-1], outputMode="RGB", flags=exact)
    assert np.abs(seen(model, tmp_path / "a.tif") - expected).mean() < 0.5


def test_a_tiff_that_is_no_picture_says_why(tmp_path, model):
    path, saving = tmp_path / "a.tif", ("--save-input", tmp_path / "seen.npy")
    tifffile.imwrite(path, RGB, extratags=[(50706, "B", 4, (1, 4, 0, 0), True)])
    assert "camera raw" in refusal("inspect", model, path, *saving)
    tifffile.imwrite(path, np.complex64(GREY))
    assert "of format 6" in refusal("inspect", model, path, *saving)


def png(pixels, pack, first=b""):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = struct.pack(">IIBBBBB", 53, 37, 8, 6, 0, 0, 0)
    rows = pack(b"".join(b"\0" + row.tobytes() for row in np.uint8(pixels)))
    chunks = [first, b"IHDR" + header, b"IDAT" + rows[:99], b"IDAT" + rows[99:], b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, filter(None, chunks)))


def test_xcodes_png(tmp_path, model):
    multiplied = np.dstack([np.round(RGB[..., ::-1] * (ALPHA / 255)), ALPHA])
    contents = png(multiplied, lambda rows: zlib.compress(rows)[2:-4], b"CgBI\x50\0\x20\x06")
    (tmp_path / "a.png").write_bytes(contents)
    np.testing.assert_allclose(seen(model, tmp_path / "a.png"), OVER_WHITE, atol=1.01)


def test_a_png_that_understates_its_window(tmp_path, model):
    repeating = RGB[np.arange(37) % 9]
    opaque = np.dstack([repeating, GREY | 255])
    (tmp_path / "a.png").write_bytes(png(opaque, lambda r: b"\x08\x1d" + zlib.compress(r)[2:]))
    np.testing.assert_allclose(seen(model, tmp_path / "a.png"), repeating, atol=0.01)


def test_a_heic_whose_metadata_describes_two_pictures(tmp_path, model):
    """As from iOS 18. Two references of 14 bytes become one of 16, and one of 12 to nothing."""
    exif = Image.Exif()
    exif[0x010F] = "maker"
    flat = Image.new("RGB", (53, 37), (200, 40, 90))
    pillow_heif.from_pillow(flat).save(tmp_path / "a.heic", exif=exif.tobytes(), xmp=b"<x/>")
    expected = seen(model, tmp_path / "a.heic")
    contents = bytearray((tmp_path / "a.heic").read_bytes())
    at = contents.index(b"cdsc") - 4
    assert contents[at + 18 : at + 22] == b"cdsc"
    source, _, target = struct.unpack_from(">HHH", contents, at + 8)
    (other,) = struct.unpack_from(">H", contents, at + 22)
    both = struct.pack(">I4s4H", 16, b"cdsc", source, 2, target, other)
    contents[at : at + 28] = both + struct.pack(">I4sHH", 12, b"none", other, 0)
    (tmp_path / "a.heic").write_bytes(contents)
    np.testing.assert_array_equal(seen(model, tmp_path / "a.heic"), expected)
