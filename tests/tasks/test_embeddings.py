"""Embeddings, beside scores and alone."""

import csv
import io
import json

import infer
import numpy as np
import pytest
from heads import PLAIN, answer, giving, node, refusal, save
from serving import run
from toys import AMBER, picture

MEANS = pytest.approx([200 / 255, 200 / 255, 0, 0, 0, 0, 0, 0], abs=1e-5)


@pytest.fixture
def photo(tmp_path):
    (tmp_path / "photo.png").write_bytes(picture(AMBER))
    return tmp_path / "photo.png"


def test_the_vector_before_the_classifier_comes_with_the_scores(model, photo, start):
    plain = answer(model, photo)
    assert "embedding" not in plain
    for words in ([model, photo, "--embedding"], [model, "--embedding", photo]):
        assert answer(*words) == plain | {"embedding": MEANS}
    assert answer("moderate", model, photo, "--embedding")["embedding"] == MEANS
    row = next(csv.DictReader(io.StringIO(run(model, photo, "--csv", "--embedding").stdout)))
    assert json.loads(row["embedding"]) == MEANS
    assert start(model, "--embedding").moderate(picture(AMBER)).result["embedding"] == MEANS
    loaded = infer.Model.load(model, device="cpu", embedding="auto")
    assert infer.Predictor(loaded).predict(photo).embedding.tolist() == MEANS
    assert infer.Moderator(loaded).moderate(photo)["embedding"] == MEANS


def test_any_tensor_can_be_named(model, photo):
    assert answer(model, photo, "--embedding", "pooled")["embedding"] == MEANS
    assert len(answer(model, photo, "--embedding=map")["embedding"]) == 8 * 16 * 16
    assert "no node computes a tensor named 'q'" in refusal(model, photo, "--embedding", "q")


def test_a_model_that_only_embeds_makes_up_no_classes(tmp_path, photo):
    weights = np.random.default_rng(0).normal(size=(64, 3, 1, 1)).astype(np.float32)
    nodes = [
        node("Conv", ["x", "w"], ["map"]),
        node("GlobalAveragePool", ["map"], ["pooled"]),
        node("Flatten", ["pooled"], ["y"]),
    ]
    expected = pytest.approx(weights[..., 0, 0] @ AMBER / 255, abs=1e-4)
    result = answer(save(tmp_path, nodes, ["y"], weights={"w": weights}), photo, *PLAIN)
    assert result == {"file": str(photo), "device": "cpu", "embedding": expected}
    assert "embedding [" in run(tmp_path / "model.onnx", photo).stdout
    assert answer(tmp_path / "model.onnx", photo, "--task", "classes")["predictions"]


def test_hugging_faces_outputs_are_known_by_name(tmp_path, photo):
    tokens = {"last_hidden_state": [[[1, 2], [3, 4], [5, 6]]]}
    assert answer(giving(tmp_path, tokens), photo)["embedding"] == [1, 2]
    both = giving(tmp_path, tokens | {"image_embeds": [[7, 8, 9]]})
    assert answer(both, photo)["embedding"] == [7, 8, 9]


@pytest.mark.parametrize("width", [128, 512, 768])
def test_an_unlabelled_list_of_a_usual_width_is_an_embedding(tmp_path, photo, width):
    model = giving(tmp_path, {"683": [range(width)]})
    assert answer(model, photo)["embedding"] == list(range(width))
    assert "--task classes" in run(model, photo).stderr
    assert "embedding" in refusal("moderate", model, photo, *PLAIN, "--unsafe", "0")
    assert answer(model, photo, "--task", "classes")["predictions"][0]["index"] == width - 1
    assert answer(giving(tmp_path, {"logits": [range(width)]}), photo)["predictions"]
