"""Decoding against Pillow, and preprocessing against Pillow and OpenCV."""

import json
import resource
import struct
import subprocess
import zlib
from pathlib import Path

import cv2
import numpy as np
import onnx
import onnxruntime
import pillow_heif
import pytest
from onnx import TensorProto, helper
from PIL import Image, ImageOps
from support import MODELS, PROGRAM, infer, output_of

pillow_heif.register_heif_opener()

CAT = Image.open(MODELS / "cat.jpg").convert("RGB")
IMAGENET = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
ORIENTATION = 0x0112
FORMATS = ["JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "AVIF", "HEIF"]
# Versions of their libraries turn YUV into RGB in different ways, most of all at sharp edges.
MEAN_ERROR = {"AVIF": 1.5, "HEIF": 1.5}


@pytest.fixture
def model(tmp_path):
    """A classifier that takes pictures of any size."""
    graph = helper.make_graph(
        [helper.make_node("GlobalAveragePool", ["x"], ["y"])],
        "means",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 3, "h", "w"])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [1, 3, 1, 1])],
    )
    path = tmp_path / "model.onnx"
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


def saved(model, picture, kind="PNG", **options):
    path = model.with_name("picture")
    picture.save(path, kind, **options)
    return path


def seen(model, path, *flags):
    """The model's input, with its channels last."""
    infer(
        "inspect", model, path, "--save-input", model.with_name("seen.npy"), "--overwrite", *flags
    )
    return np.load(model.with_name("seen.npy"))[0].transpose(1, 2, 0)


def shown(path):
    """As in a viewer: upright, and over white."""
    with Image.open(path) as stored:
        picture = ImageOps.exif_transpose(stored)
    if picture.mode == "I;16":
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    white = Image.new("RGBA", picture.size, "white")
    return Image.alpha_composite(white, picture.convert("RGBA")).convert("RGB")


def assert_shown_alike(model, path, kind):
    expected = np.asarray(shown(path))
    size = "{}x{}".format(*expected.shape)
    error = np.abs(seen(model, path, "--preset", "nsfwjs", "--scale", 1, "--size", size) - expected)
    assert error.mean() <= MEAN_ERROR[kind] if kind in MEAN_ERROR else error.max() <= 1


def refusal(model, path, *flags):
    """The picture's error, under a cap of 1 GB on the address space."""
    result = subprocess.run(
        [PROGRAM, model, path, "--json", "--quiet", "--device=cpu", "--threads=1", *flags],
        capture_output=True,
        check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9)),
    )
    assert (result.returncode, result.stderr) == (1, b"")
    return json.loads(result.stdout)["error"]


def small(mode="RGB"):
    picture = CAT.resize((67, 45))
    if mode == "I;16":
        return Image.fromarray(np.asarray(picture.convert("L")).astype(np.uint16) * 257)
    if mode.endswith("A"):
        picture.putalpha(Image.linear_gradient("L").resize(picture.size))
    return picture.convert(mode)


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        *(("JPEG", mode, {}) for mode in ["L", "CMYK"]),
        *(("JPEG", "RGB", {"subsampling": way, "progressive": way > 0}) for way in range(3)),
        ("JPEG", "RGB", {"keep_rgb": True}),
        ("MPO", "RGB", {"save_all": True, "append_images": [CAT]}),
        *(("PNG", mode, {}) for mode in ["1", "P", "LA", "RGBA", "I;16"]),
        ("GIF", "P", {"interlace": False}),
        ("GIF", "P", {"transparency": 90}),
        ("WEBP", "RGB", {}),
        ("WEBP", "RGBA", {}),
        ("WEBP", "RGBA", {"lossless": True}),
        *(("BMP", mode, {}) for mode in ["1", "L", "P", "RGB"]),
        *(("TIFF", mode, {}) for mode in ["1", "L", "LA", "P", "RGBA", "CMYK", "I;16"]),
        *(("TIFF", "RGB", {"compression": way}) for way in ["tiff_lzw", "tiff_deflate", "jpeg"]),
        ("TIFF", "1", {"compression": "group4"}),
        ("TIFF", "RGB", {"big_tiff": True}),
        *((kind, mode, {}) for kind in ["AVIF", "HEIF"] for mode in ["L", "RGB", "RGBA"]),
        ("AVIF", "RGBA", {"alpha_premultiplied": True}),
        ("HEIF", "I;16", {}),
    ],
)
def test_pictures_show_as_in_a_viewer(model, kind, mode, options):
    assert_shown_alike(model, saved(model, small(mode), kind, **options), kind)


@pytest.mark.parametrize("kind", ["WEBP", "TIFF", "AVIF", "HEIF"])
def test_pictures_are_turned_upright(model, kind):
    for orientation in range(2, 9):
        exif = Image.Exif()
        exif[ORIENTATION] = orientation
        path = saved(model, small(), kind, exif=exif.tobytes(), compression="tiff_lzw")
        assert shown(path).size == ((45, 67) if orientation >= 5 else (67, 45))
        assert_shown_alike(model, path, kind)


@pytest.mark.parametrize("kind", ["PNG", "GIF", "WEBP", "TIFF", "AVIF", "HEIF"])
def test_animations_give_their_first_frame_and_count_the_rest(model, kind):
    rest = [small().rotate(90), small().rotate(180)]
    path = saved(model, small(), kind, save_all=True, append_images=rest)
    assert_shown_alike(model, path, kind)
    infer(model, path, "--max-frames", 3)
    assert "past the limit of 2 frames" in refusal(model, path, "--max-frames=2")["message"]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_file_that_is_cut_short_or_too_large_is_refused(model, kind):
    path = saved(model, CAT.resize((128, 96)), kind)
    assert "128x96 is past the limit" in refusal(model, path, "--max-pixels=12287")["message"]
    whole = path.read_bytes()
    for length in [40, len(whole) // 2, len(whole) - 20]:
        path.write_bytes(whole[:length])
        error = refusal(model, path)
        assert error["code"] == "bad_image"
        assert "truncated" in error["message"] or length == 40


def png_chunk(body):
    return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))


def test_bombs_are_refused_from_their_headers(model):
    """None of them could be decoded under the cap."""
    jpeg = saved(model, small(), "JPEG", progressive=True, subsampling=0).read_bytes()
    size = jpeg.index(b"\xff\xc2") + 5
    jpeg = jpeg[:size] + struct.pack(">2H", 14000, 14000) + jpeg[size + 4 : -2]
    png = b"\x89PNG\r\n\x1a\n" + png_chunk(struct.pack(">4s2I2B3x", b"IHDR", 14000, 14000, 8, 2))
    gif = b"GIF89a" + struct.pack("<2H3x", 14000, 14000)
    dot = b"," + struct.pack("<4Hx", 0, 0, 1, 1) + b"\2\2\x44\1\0"
    for bomb, cause in [
        (jpeg + jpeg[jpeg.rindex(b"\xff\xda") :] * 30, "40 scans"),
        (jpeg + jpeg[jpeg.rindex(b"\xff\xda") :] * 300, "256 scans"),
        (png + png_chunk(struct.pack(">4s2I", b"acTL", 11, 0)), "11 frames of 14000x14000"),
        (gif + dot * 11, "11 frames of 14000x14000"),
        (gif + dot * 1_000_000, "10000 frames"),
    ]:
        model.with_name("bomb").write_bytes(bomb)
        error = refusal(model, model.with_name("bomb"))
        assert error["code"] == "limit_exceeded"
        assert cause in error["message"]


def test_codecs_are_loaded_only_for_their_own_pictures(model, monkeypatch):
    monkeypatch.setenv("LD_DEBUG", "files")
    for kind, wanted in [("JPEG", []), ("GIF", ["libgif"])]:
        command = [PROGRAM, model, saved(model, small(), kind), "--device=cpu"]
        command.append("--decoders=in_process")
        log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        libraries = ["libgif", "libwebp", "libtiff", "libavif", "libheif"]
        assert [name for name in libraries if name in log] == wanted


def resized(picture, size, resample=Image.Resampling.BILINEAR):
    """Across and then down, as Pillow 12 does it. Pillow 13 may choose the other order."""
    return picture.resize((size[0], picture.height), resample).resize(size, resample)


def as_timm(picture, side, crop_pct=0.875, resample=Image.Resampling.BICUBIC, crop_mode="center"):
    scaled = int(side / crop_pct)
    if crop_mode == "center":
        size = [scaled * length // min(picture.size) for length in picture.size]
    elif crop_mode == "border":
        size = [round(length / (max(picture.size) / scaled)) for length in picture.size]
    else:
        size = [scaled, scaled]
    canvas = Image.new("RGB", (side, side), tuple(round(255 * x) for x in IMAGENET["mean"]))
    corner = [(side - n) // 2 if n < side else -round((n - side) / 2) for n in size]
    canvas.paste(resized(picture, size, resample), corner)
    return (np.asarray(canvas) / 255 - IMAGENET["mean"]) / IMAGENET["std"]


def as_caffe(picture, side):
    margin = (256 - side) // 2
    pixels = np.asarray(resized(picture, (256, 256)))
    return pixels[margin : margin + side, margin : margin + side, ::-1] - np.array([104, 117, 123])


def as_nsfwjs(picture, side):
    pixels = np.asarray(picture) / 255
    for axis in (0, 1):
        stored = np.arange(pixels.shape[axis])
        wanted = np.linspace(0, stored[-1], side)
        weights = np.maximum(1 - np.abs(wanted[:, None] - stored), 0)
        pixels = np.moveaxis(np.tensordot(weights, pixels, (1, axis)), 0, axis)
    return pixels


def as_yolo(picture, side):
    width, height = (round(length * side / max(picture.size)) for length in picture.size)
    left, top = (side - width) // 2, (side - height) // 2
    canvas = np.full((side, side, 3), 114)
    canvas[top : top + height, left : left + width] = cv2.resize(
        np.asarray(picture), (width, height)
    )
    return canvas / 255


def squared(picture):
    canvas = Image.new("RGB", (max(picture.size),) * 2)
    canvas.paste(picture)
    return canvas


PIPELINES = {
    "--preset timm": as_timm,
    "--preset torchvision": lambda p, n: as_timm(p, n, resample=Image.Resampling.BILINEAR),
    "--preset keras": lambda p, n: np.asarray(resized(p, (n, n))) / 127.5 - 1,
    "--preset caffe": as_caffe,
    "--preset nsfwjs": as_nsfwjs,
    "--preset yolo": as_yolo,
    "--preset nudenet": lambda p, n: cv2.resize(np.asarray(squared(p)), (n, n))[..., ::-1] / 255,
    "--preset nsfwjs --filter linear": lambda p, n: cv2.resize(np.float32(p), (n, n)) / 255,
    "--preset nsfwjs --filter bicubic --fit pad": (
        lambda p, n: np.asarray(resized(squared(p), (n, n), Image.Resampling.BICUBIC)) / 255
    ),
}
SHAPES = [(451, 300), (97, 250), (30, 21), (254, 254)]


@pytest.mark.parametrize("flags", PIPELINES)
def test_presets_and_flags_give_the_usual_pipelines(model, flags):
    for shape in SHAPES:
        picture = CAT.resize(shape)
        actual = seen(model, saved(model, picture), *flags.split(), "--size", 127)
        np.testing.assert_allclose(actual, PIPELINES[flags](picture, 127), atol=2e-5, rtol=0)


@pytest.mark.parametrize("crop_mode", ["center", "squash", "border"])
def test_timm_crop_modes(model, crop_mode):
    config = {"input_size": [3, 64, 64], "crop_pct": 0.9, "crop_mode": crop_mode}
    model.with_name("config.json").write_text(json.dumps({"pretrained_cfg": config}))
    for shape in SHAPES:
        picture = CAT.resize(shape)
        expected = as_timm(picture, 64, 0.9, crop_mode=crop_mode)
        np.testing.assert_allclose(seen(model, saved(model, picture)), expected, atol=1e-6, rtol=0)


def test_a_trained_model_ranks_as_in_timm(tmp_path):
    model = Path(output_of(MODELS / "download", "mobilenetv2").strip())
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    CAT.crop((100, 0, 301, 300)).save(tmp_path / "tall.webp")
    CAT.convert("L").save(tmp_path / "grey.png")
    for path in [MODELS / "cat.jpg", tmp_path / "tall.webp", tmp_path / "grey.png"]:
        pixels = as_timm(shown(path), 224).transpose(2, 0, 1)[None].astype(np.float32)
        weights = np.exp(session.run(None, {"image": pixels})[0][0].astype(np.float64))
        best = np.argsort(-weights)[:5]
        predictions = json.loads(infer(model, path, "--json", "--precision=fp32"))["predictions"]
        assert [each["index"] for each in predictions] == list(best)
        scores = [each["score"] for each in predictions]
        np.testing.assert_allclose(scores, weights[best] / weights.sum(), atol=1e-4, rtol=0)
