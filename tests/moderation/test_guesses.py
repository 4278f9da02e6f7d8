"""No verdict rests on a guess about the model."""

import infer
import numpy as np
import pytest
from heads import PLAIN, answer, giving, node, noise, refusal, save, yolo
from serving import run
from toys import RED, WEIGHTS, colour_model, picture, scores_in

NUDENET = (
    "FEMALE_GENITALIA_COVERED FACE_FEMALE BUTTOCKS_EXPOSED FEMALE_BREAST_EXPOSED "
    "FEMALE_GENITALIA_EXPOSED MALE_BREAST_EXPOSED ANUS_EXPOSED FEET_EXPOSED BELLY_COVERED "
    "FEET_COVERED ARMPITS_COVERED ARMPITS_EXPOSED FACE_MALE BELLY_EXPOSED MALE_GENITALIA_EXPOSED "
    "ANUS_COVERED FEMALE_BREAST_COVERED BUTTOCKS_COVERED"
)


@pytest.fixture
def red(tmp_path):
    (tmp_path / "red.png").write_bytes(picture(RED))
    return tmp_path / "red.png"


@pytest.fixture
def tagger(tmp_path):
    """It gives logits, and only a list of labels lies beside it."""
    model = giving(tmp_path / "tagger", {"y": [[3, 8]]})
    (model.parent / "labels.txt").write_text("nsfw\nsfw\n")
    return model


@pytest.mark.parametrize("preset", ["keras", "nsfwjs", "torchvision", "caffe", "wd14"])
def test_a_graph_that_rescales_its_input_never_gets_that_twice(tmp_path, red, preset):
    nodes = [node("Mul", ["x", "scale"], ["scaled"]), node("Add", ["scaled", "shift"], ["signed"])]
    nodes += [node("Conv", ["signed", "same"], ["map"])]
    nodes += [node("ReduceMean", ["map"], ["y"], axes=[2, 3], keepdims=0)]
    weights = {"scale": np.float32(1 / 127.5), "shift": np.float32(-1)}
    weights["same"] = np.eye(3, dtype=np.float32).reshape(3, 3, 1, 1)
    model = save(tmp_path, nodes, ["y"], weights=weights)
    result = answer(model, red, "--preset", preset, "--scores", "final", "--task", "classes")
    assert [p["score"] for p in result["predictions"]] == pytest.approx([1, -1, -1], abs=1e-5)


def test_a_preset_may_not_contradict_the_models_own_files(model, red):
    message = refusal("moderate", model, red, "--preset", "wd14")
    assert "--preset wd14 contradicts" in message
    assert "--mean" in message
    assert answer("moderate", model, red, "--preset", "nsfwjs")["verdict"] == "block"
    assert answer("moderate", model, red, "--preset", "keras", *PLAIN)["verdict"] == "block"
    assert run(model, red, "--preset", "wd14").returncode == 0


def test_logits_get_no_verdict_until_something_says_what_they_are(tagger, red):
    words = "moderate", tagger, red, *PLAIN
    assert "--scores softmax" in refusal(*words)
    with pytest.raises(infer.Error, match="sigmoid"):
        infer.Moderator(infer.Model.load(tagger), preset="timm")
    verdicts = [answer(*words, "--scores", kind)["verdict"] for kind in ("softmax", "sigmoid")]
    assert verdicts == ["allow", "block"]
    (tagger.parent / "config.json").write_text('{"id2label": {"0": "nsfw", "1": "sfw"}}')
    assert answer(*words)["verdict"] == "allow"


def test_quantizing_does_not_turn_a_guess_into_a_fact(tmp_path, red):
    model = colour_model(tmp_path / "m")
    (model.parent / "config.json").unlink()
    for side in range(20, 28):
        noise(tmp_path / f"noise/{side}.png", side, side)
    assert run("quantize", model, tmp_path / "noise", "-o", tmp_path / "int8.onnx").returncode == 0
    assert "--scores" in refusal("moderate", tmp_path / "int8.onnx", red, "--unsafe", "3")


def test_each_of_several_models_has_its_own_options(tmp_path, model, tagger, red, start):
    bare = colour_model(tmp_path / "bare", ["SFW", "NSFW"], WEIGHTS[2:4] / 8)
    (bare.parent / "preprocessor_config.json").unlink()

    def scores(*words):
        flags = "--review", "1", "--block", "1"
        return answer("moderate", *words, red, *flags)["rule_scores"]

    both = "--model", bare, model
    alone = scores(model) | scores("--preset", "keras", bare)
    assert "about the model 'bare'" in refusal("moderate", *both, red)
    assert scores("--preset", "keras", *both) == alone
    assert scores("--set", "bare.preset=keras", *both) == alone
    assert "contradicts" in refusal("moderate", *both, red, "--set", "colours.preset=caffe")
    assert "NAME is one of" in refusal("moderate", *both, red, "--set", "other.preset=keras")

    loaded = {"colours": infer.Model.load(model), "bare": infer.Model.load(bare)}
    moderator = infer.Moderator(loaded, set=["bare.preset=keras"], review=1, block=1)
    assert moderator.moderate(red)["rule_scores"] == pytest.approx(alone)
    server = start(model, tagger, "--set", "tagger.scores=sigmoid", "--set", "tagger.preset=timm")
    tags = scores_in(server.call("/v1/classify?model=tagger", picture(RED)).result)
    assert tags["nsfw"] == pytest.approx(0.9526, abs=1e-4)


def test_nudenet_is_known_by_its_labels(tmp_path, red):
    names = "{" + ", ".join(f"{i}: '{name}'" for i, name in enumerate(NUDENET.split())) + "}"
    face, other = np.zeros((2, 22))
    face[[0, 1, 2, 3, 5]], other[[0, 1, 2, 3, 16]] = (30, 30, 20, 20, 0.9), (31, 30, 20, 20, 0.8)
    model = yolo(tmp_path / "m", [face, other, *np.zeros((18, 22))], names=names)

    def seen(*flags):
        return answer("inspect", model, *flags)["classifier"]["preprocessing"]

    assert seen() == seen("--preset", "nudenet") != seen("--preset", "yolo")
    assert [found["label"] for found in answer(model, red)["detections"]] == ["FACE_FEMALE"]
