"""The catalogue's trained models, against ONNX Runtime and Pillow."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image
from support import MODELS, infer, output_of, run

CAT = MODELS / "cat.jpg"
DOMESTIC_CATS = range(281, 286)  # In ImageNet's order, from tabby to Egyptian cat.
NAMES = ["mobilenetv2", "inceptionv3", "resnet50"]  # tools/bench/run checks the rest.


def preprocess(picture, recipe):
    """timm's evaluation transform, for a square crop."""
    side = recipe["size"][0]
    short = int(side / recipe["crop_fraction"])
    width, height = (short * length // min(picture.size) for length in picture.size)
    left, top = round((width - side) / 2), round((height - side) / 2)
    picture = picture.resize((width, height), Image.Resampling[recipe["filter"].upper()])
    pixels = np.asarray(picture.crop((left, top, left + side, top + side)))
    normalised = (pixels * recipe["scale"] - recipe["mean"]) / recipe["deviation"]
    return normalised.transpose(2, 0, 1).astype(np.float32)


@pytest.fixture(scope="module", params=NAMES)
def model(request):
    return Path(output_of(MODELS / "download", request.param).strip())


@pytest.fixture(scope="module")
def pictures(model):
    """The cat, mirrored and on its side too, so that a mix-up within a batch shows."""
    (entry,) = onnx.load(model, load_external_data=False).metadata_props
    recipe = json.loads(entry.value)["preprocessing"]
    with Image.open(CAT) as cat:
        turns = (Image.Transpose.FLIP_LEFT_RIGHT, Image.Transpose.ROTATE_90)
        views = [cat, *map(cat.transpose, turns)]
        return np.ascontiguousarray([preprocess(view, recipe) for view in views])


@pytest.fixture(scope="module")
def expected(model, pictures):
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    return session.run(None, {"image": pictures})[0]


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("kernels", ["auto", "eigen"])
def test_logits_match_onnx_runtime(model, pictures, expected, kernels, batch, tmp_path):
    logits = run(model, pictures[:batch], tmp_path, "--kernels", kernels)
    assert logits.shape == expected[:batch].shape
    for actual, wanted in zip(logits, expected[:batch], strict=True):
        assert np.abs(actual - wanted).max() <= 1e-4 * np.abs(wanted).max()


def test_the_cat_is_a_cat(model):
    best = json.loads(infer(model, CAT, "--json"))["predictions"][0]
    assert best["index"] in DOMESTIC_CATS
    assert "cat" in best["label"]


def test_scores_match_pillow_and_onnx_runtime(model, expected):
    predictions = json.loads(infer(model, CAT, "--json", "--top", 0, "--precision=fp32"))[
        "predictions"
    ]
    scores = [each["score"] for each in sorted(predictions, key=lambda each: each["index"])]
    weights = np.exp(expected[0].astype(np.float64))
    np.testing.assert_allclose(scores, weights / weights.sum(), rtol=1e-3)


@pytest.mark.parametrize("kernels", ["auto", "eigen"])
def test_arena_is_within_a_tenth_of_the_peak_of_live_bytes(model, kernels):
    plan = json.loads(infer("inspect", model, "--json", "--kernels", kernels))["plan"]
    assert 0 < plan["peak_live_bytes"] <= plan["arena_bytes"] <= 1.1 * plan["peak_live_bytes"]
