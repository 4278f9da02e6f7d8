"""Masks and pictures, against ONNX Runtime on the whole picture at once."""

import infer
import numpy as np
import onnx
import onnxruntime
import pytest
from heads import FLOAT, PLAIN, answer, node, noise, pixels, refusal, save
from PIL import Image
from serving import run

FREE = (1, 3, "h", "w")
VALUES = ("--mean", "0", "--std", "1")


def kernel(*shape):
    weights = np.random.default_rng(sum(shape)).uniform(-0.5, 1, shape)
    return np.float32(weights / weights[0].sum())


def conv(source, weights, result, **more):
    return node("Conv", [source, weights], [result], pads=[1] * 4, **more)


def upscaler(folder, shape=FREE):
    nodes = [conv("x", "a", "1"), node("Relu", ["1"], ["2"]), conv("2", "b", "3")]
    nodes += [node("DepthToSpace", ["3"], ["y"], blocksize=2, mode="CRD")]
    return save(folder, nodes, ["y"], shape, {"a": kernel(8, 3, 3, 3), "b": kernel(12, 8, 3, 3)})


def u_net(folder, channels, last="Identity"):
    """Its sides must be multiples of 4."""
    nodes = [conv("x", "a", "1", strides=[2, 2]), conv("1", "a", "2", strides=[2, 2])]
    nodes += [node("Resize", ["2", "", "four"], ["3"]), node("Concat", ["3", "x"], ["4"], axis=1)]
    nodes += [conv("4", "b", "5"), node(last, ["5"], ["y"])]
    weights = {"a": kernel(3, 3, 3, 3), "b": kernel(channels, 6, 3, 3)}
    return save(folder, nodes, ["y"], FREE, weights | {"four": np.float32([1, 1, 4, 4])})


def reference(model, levels, multiple=1):
    height, width, _ = levels.shape
    padded = np.pad(levels, ((0, -height % multiple), (0, -width % multiple), (0, 0)), "reflect")
    tensor = np.float32(padded / 255).transpose(2, 0, 1)[None]
    output = onnxruntime.InferenceSession(model).run(None, {"x": tensor})[0][0].transpose(1, 2, 0)
    scale = len(output) // len(padded)
    return output[: height * scale, : width * scale]


def written(model, photo, *flags):
    result = answer(model, photo, "--output-dir", photo.parent / "out", "--overwrite", *flags)
    assert result == {"file": str(photo), "device": "cpu", "output": result["output"]}
    assert result["output"] == str(photo.parent / "out" / f"{photo.stem}.png")
    return pixels(result["output"])


@pytest.mark.parametrize("size", [(37, 23), (1, 1), (2101, 1090)])
@pytest.mark.parametrize("network", ["upscaler", "u-net"])
def test_a_picture_comes_at_the_models_scale_without_seams(tmp_path, network, size):
    photo = noise(tmp_path / "photo.bmp", *size)
    model = upscaler(tmp_path) if network == "upscaler" else u_net(tmp_path, 3)
    expected = reference(model, pixels(photo), 1 if network == "upscaler" else 4)
    np.testing.assert_allclose(written(model, photo), 255 * expected.clip(0, 1), atol=0.51)


def test_a_model_of_fixed_size_works_in_tiles_too(tmp_path):
    photo = noise(tmp_path / "photo.bmp", 150, 100)
    expected = 255 * reference(upscaler(tmp_path), pixels(photo)).clip(0, 1)
    tiled = written(upscaler(tmp_path, (1, 3, 32, 32)), photo)
    np.testing.assert_allclose(tiled, expected, atol=0.51)


def test_a_mask_has_classes_or_levels(tmp_path):
    photo = noise(tmp_path / "photo.bmp", 70, 45)
    logits = reference(u_net(tmp_path, 5), pixels(photo), 4)
    assert (written(u_net(tmp_path, 5), photo, *VALUES) == logits.argmax(2)).mean() > 0.999
    levels = 255 * reference(u_net(tmp_path, 1, "Sigmoid"), pixels(photo), 4)[..., 0]
    for last in ("Sigmoid", "Identity"):
        mask = written(u_net(tmp_path, 1, last), photo, *VALUES)
        np.testing.assert_allclose(mask, levels, atol=0.51)

    predictor = infer.Predictor(infer.Model.load(tmp_path / "model.onnx"), mean=0, std=1)
    assert predictor.task == "mask"
    np.testing.assert_array_equal(predictor.predict(photo).image, mask)


@pytest.mark.parametrize("fit", ["stretch", "contain", "cover"])
def test_a_mask_has_the_size_of_the_upright_original(tmp_path, fit):
    nodes = [node("AveragePool", ["x"], ["y"], kernel_shape=[2, 2], strides=[2, 2])]
    model = save(tmp_path, nodes, ["y"], config={"id2label": {0: "red", 1: "green", 2: "blue"}})
    upright = Image.new("RGB", (600, 800), "blue")
    upright.paste("lime", (0, 0, 600, 200))
    exif = Image.Exif()
    exif[0x0112] = 6
    upright.rotate(90, expand=True).save(tmp_path / "photo.jpg", exif=exif)
    mask = written(model, tmp_path / "photo.jpg", *VALUES, "--fit", fit)
    assert mask.shape == (800, 600)
    assert (mask[:195] == 1).all()
    assert (mask[205:] == 2).all()


def test_it_asks_for_a_folder_and_spares_the_original(tmp_path, start):
    photo, model = noise(tmp_path / "photo.png", 8, 8), upscaler(tmp_path)
    assert "give --output-dir" in refusal(model, photo)
    assert "is an input" in refusal(model, photo, "--output-dir", tmp_path, "--overwrite")
    assert pixels(photo).shape == (8, 8, 3)
    assert "takes only tensors" in start(model).call("/v1/classify", b"x").json["error"]["message"]


@pytest.mark.parametrize(
    ("size", "flags", "cause"),
    [
        ((3000, 3000), ["--max-pixels", "9000000", "--max-tensor-size", "64M"], "on one tensor"),
        ((1, 600_000), [], "pixels a side"),
    ],
)
def test_what_would_pass_a_limit_is_refused_from_the_header(tmp_path, size, flags, cause):
    """Its pixels are damaged, so any attempt to decode them would give another error."""
    Image.new("L", size).save(path := tmp_path / "large.png")
    path.write_bytes((whole := path.read_bytes())[:100] + bytes(50) + whole[150:])
    nodes = [node("GlobalAveragePool", ["x"], ["mean"]), node("Mul", ["x", "mean"], ["gated"])]
    nodes += [node("Resize", ["gated", "", "two"], ["y"])]
    model = save(tmp_path, nodes, ["y"], FREE, {"two": np.float32([1, 1, 2, 2])})
    assert cause in run(model, path, "--output-dir", tmp_path / "out", *flags).stderr


def test_run_takes_a_picture_and_another_shape(tmp_path):
    photo = noise(tmp_path / "photo.png", 20, 12)
    expected = reference(upscaler(tmp_path), pixels(photo)).transpose(2, 0, 1)[None]

    def output(model, *words):
        return np.load(answer("run", model, *words, "--output-dir", tmp_path)["outputs"][0]["file"])

    np.testing.assert_allclose(output(upscaler(tmp_path), photo), expected, atol=1e-5)
    fixed = upscaler(tmp_path, (1, 3, 8, 8))
    assert output(fixed, photo).shape == (1, 3, 16, 16)
    np.testing.assert_allclose(output(fixed, photo, "--shape", "1x3x12x20"), expected, atol=1e-5)

    pair = onnx.load(save(tmp_path, [node("Add", ["x", "z"], ["y"])], ["y"], FREE))
    pair.graph.input.append(onnx.helper.make_tensor_value_info("z", FLOAT, [3, "h", "w"]))
    onnx.save(pair, tmp_path / "pair.onnx")
    twice = output(tmp_path / "pair.onnx", photo, f"z={photo}", *PLAIN)
    np.testing.assert_allclose(twice[0].transpose(1, 2, 0), pixels(photo) / 127.5, atol=1e-5)


@pytest.mark.parametrize("last", ["Relu", "Softplus", "Exp"])
def test_a_map_that_is_never_negative_is_depth(tmp_path, last):
    photo, model = noise(tmp_path / "photo.bmp", 40, 24), u_net(tmp_path, 1, last)
    depth = reference(model, pixels(photo))[..., 0]
    expected = 255 * (depth - depth.min()) / np.ptp(depth)
    np.testing.assert_allclose(written(model, photo, *VALUES), expected, atol=0.6)


def test_a_picture_keeps_its_transparency(tmp_path):
    levels = np.random.default_rng(0).integers(0, 256, (12, 20, 4), np.uint8)
    Image.fromarray(levels).save(photo := tmp_path / "photo.png")
    model = upscaler(tmp_path)
    result = written(model, photo)
    colours = 255 * reference(model, levels[..., :3]).clip(0, 1)
    np.testing.assert_allclose(result[..., :3], colours, atol=0.51)
    alpha = Image.fromarray(levels[..., 3]).resize((40, 24), Image.Resampling.BICUBIC)
    np.testing.assert_array_equal(result[..., 3], alpha)
    predictor = infer.Predictor(infer.Model.load(model, device="cpu"))
    swapped = levels[..., [2, 1, 0, 3]]
    np.testing.assert_array_equal(predictor.predict(swapped, order="bgr").image, result)
    assert predictor.predict(levels | np.uint8([0, 0, 0, 255])).image.shape == (24, 40, 3)
