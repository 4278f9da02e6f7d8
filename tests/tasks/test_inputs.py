"""What a model's processor or graph says of its input is done, or refused."""

import infer
import numpy as np
import pytest
from heads import node, noise, refusal, save
from PIL import Image

FREE = (1, 3, "h", "w")
MEANS = [node("ReduceMean", ["x"], ["y"], axes=[2, 3], keepdims=0)]
RAW = {"do_normalize": False, "do_rescale": False, "resample": 3}
BICUBIC = Image.Resampling.BICUBIC


def prepared(model, image):
    predictor = infer.Predictor(infer.Model.load(model, device="cpu"))
    return predictor.prepare(image)[0].transpose(1, 2, 0)


def photo(folder, width, height):
    return Image.open(noise(folder / "photo.png", width, height))


@pytest.mark.parametrize(
    ("size", "keeps_shape", "expected"),
    [
        ((200, 120), True, (112, 70)),
        ((30, 50), True, (42, 70)),
        ((60, 100), True, (70, 112)),
        ((200, 120), False, (70, 70)),
    ],
)
def test_dpt_scales_as_little_as_it_can(tmp_path, size, keeps_shape, expected):
    config = RAW | {"image_processor_type": "DPTImageProcessor", "size": 68}
    config |= {"ensure_multiple_of": 14, "keep_aspect_ratio": keeps_shape}
    image = photo(tmp_path, *size)
    model = save(tmp_path, MEANS, ["y"], FREE, preprocessor_config=config)
    np.testing.assert_array_equal(prepared(model, image), image.resize(expected, BICUBIC))


def test_a_crop_past_the_picture_pads_with_black(tmp_path):
    config = RAW | {"size": {"shortest_edge": 24}, "crop_size": 32}
    image = photo(tmp_path, 96, 48)
    expected = image.resize((48, 24), BICUBIC).crop((8, -4, 40, 28))
    model = save(tmp_path, MEANS, ["y"], FREE, preprocessor_config=config)
    np.testing.assert_array_equal(prepared(model, image), expected)


@pytest.mark.parametrize(
    ("mode", "size", "box"),
    [
        ("squash", (16, 16), (0, 0, 16, 16)),
        ("shortest", (32, 16), (8, 0, 24, 16)),
        ("longest", (16, 8), (0, -4, 16, 12)),
    ],
)
@pytest.mark.parametrize("is_nested", [False, True])
def test_open_clips_files(tmp_path, mode, size, box, is_nested):
    config = {"size": [16, 16], "mean": [0.5] * 3, "std": [0.5] * 3, "resize_mode": mode}
    files = {"preprocess_cfg": config}
    model = save(
        tmp_path, MEANS, ["y"], FREE, **({"open_clip_config": files} if is_nested else files)
    )
    image = photo(tmp_path, 64, 32)
    expected = np.float32(image.resize(size, BICUBIC).crop(box)) / 127.5 - 1
    np.testing.assert_allclose(prepared(model, image), expected, atol=1e-6)


def test_a_step_that_infer_lacks_is_refused_by_its_key(tmp_path):
    model = save(tmp_path, MEANS, ["y"], FREE, preprocessor_config={"do_align_long_axis": True})
    assert "do_align_long_axis" in refusal(model, noise(tmp_path / "photo.png", 8, 8))


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("order", [1, -1])
def test_a_mean_picture_shows_the_range_and_the_order(tmp_path, channels_last, order):
    mean = np.float32(np.random.default_rng(0).normal([123, 117, 104][::order], 9, (1, 8, 8, 3)))
    mean = mean if channels_last else mean.transpose(0, 3, 1, 2)
    nodes = [node("Sub", ["x", "mean"], ["z"]), node("Flatten", ["z"], ["y"])]
    model = infer.Model.load(save(tmp_path, nodes, ["y"], mean.shape, {"mean": mean}), device="cpu")
    values = infer.Predictor(model).prepare(Image.new("RGB", (8, 8), (200, 100, 50)))
    assert list(values[0, 0, 0] if channels_last else values[0, :, 0, 0]) == [200, 100, 50][::order]
