"""Scores mean what the model means."""

import json

import numpy as np
import pytest
from heads import PLAIN, answer, giving, node, refusal, save
from PIL import Image
from toys import scores_in

COLOUR = (255, 102, 0)
LOGITS = np.array(COLOUR) / 255 * 4 - 1
SOFTMAX = np.exp(LOGITS) / np.exp(LOGITS).sum()
SIGMOID = 1 / (1 + np.exp(-LOGITS))
NAMES = {"id2label": {0: "red", 1: "green", 2: "blue"}}
TAILS = {
    "logits": ([node("Identity", ["z"], ["y"])], SOFTMAX),
    "log-softmax": ([node("LogSoftmax", ["z"], ["y"])], SOFTMAX),
    "softmax": ([node("Softmax", ["z"], ["y"])], SOFTMAX),
    "sigmoid": ([node("Sigmoid", ["z"], ["y"])], SIGMOID),
    "spelled softmax": (
        [
            node("Exp", ["z"], ["e"]),
            node("ReduceSum", ["e", "axis"], ["sum"]),
            node("Div", ["e", "sum"], ["y"]),
        ],
        SOFTMAX,
    ),
    "spelled sigmoid": (
        [
            node("Neg", ["z"], ["n"]),
            node("Exp", ["n"], ["e"]),
            node("Add", ["e", "one"], ["sum"]),
            node("Div", ["one", "sum"], ["y"]),
        ],
        SIGMOID,
    ),
    "exp of log-softmax": ([node("LogSoftmax", ["z"], ["l"]), node("Exp", ["l"], ["y"])], SOFTMAX),
    "mean": (
        [node("Softmax", ["z"], ["a"]), node("Sigmoid", ["z"], ["b"]), node("Mean", "ab", ["y"])],
        (SOFTMAX + SIGMOID) / 2,
    ),
    "half of a sum": (
        [
            node("Softmax", ["z"], ["a"]),
            node("Softmax", ["z"], ["b"]),
            node("Add", "ab", ["sum"]),
            node("Div", ["sum", "two"], ["y"]),
        ],
        SOFTMAX,
    ),
    "quantised": (
        [node("Softmax", ["z"], ["a"]), node("QuantizeLinear", ["a", "step"], ["y"])],
        np.round(SOFTMAX * 256) / 256,
    ),
}


@pytest.fixture
def photo(tmp_path):
    Image.new("RGB", (8, 8), COLOUR).save(tmp_path / "photo.png")
    return tmp_path / "photo.png"


def ending_in(folder, tail, outputs=("y",), **config):
    head = [
        node("ReduceMean", ["x"], ["m"], axes=[2, 3], keepdims=0),
        node("Gemm", ["m", "w", "bias"], ["z"]),
    ]
    numbers = {"w": np.eye(3) * 4, "bias": [-1] * 3, "one": 1, "two": 2, "step": 1 / 256}
    weights = {name: np.float32(value) for name, value in numbers.items()} | {"axis": [1]}
    return save(folder, head + tail, outputs, weights=weights, config=NAMES | config)


def scores(*words):
    found = scores_in(answer(*words, *PLAIN))
    return pytest.approx([found[name] for name in ("red", "green", "blue")], abs=1e-5)


@pytest.mark.parametrize("name", TAILS)
def test_final_scores_get_nothing_more(tmp_path, photo, name):
    tail, expected = TAILS[name]
    assert list(expected) == scores(ending_in(tmp_path, tail), photo)


def test_the_configuration_and_a_flag_settle_logits(tmp_path, photo):
    model = ending_in(tmp_path, TAILS["logits"][0], problem_type="multi_label_classification")
    assert list(SIGMOID) == scores(model, photo)
    assert list(SOFTMAX) == scores(model, photo, "--scores", "softmax")
    assert list(LOGITS) == scores(model, photo, "--scores", "final")
    assert list(scores_in(answer(model, photo, *PLAIN, "--min-score", "0.5"))) == ["red", "green"]
    lone = giving(tmp_path / "lone", {"y": [[-1]]})
    assert answer(lone, photo)["predictions"][0]["score"] == pytest.approx(SIGMOID[2])


def test_the_output_that_fits_is_found_or_named(tmp_path, photo):
    tail = [node("ArgMax", ["z"], ["best"], axis=1), node("Concat", "zz", ["wide"], axis=1)]
    tail += [node("Sigmoid", ["z"], ["y"])]
    model = ending_in(tmp_path, tail, ["best", "wide", "y", "z"])
    assert list(SIGMOID) == scores(model, photo)
    assert list(SOFTMAX) == scores(model, photo, "--output-name", "z")
    assert "'best', 'wide', 'y', 'z'" in refusal(model, photo, "--output-name", "q")


def test_rules_add_exclusive_scores_and_take_the_best_of_independent_ones(tmp_path, photo):
    def score(tail, *flags):
        model = ending_in(tmp_path, TAILS[tail][0])
        return pytest.approx(answer("moderate", model, photo, *PLAIN, *flags)["score"], abs=1e-5)

    def policy(version, **more):
        rule = {"labels": ["green", "blue"], "block": 1} | more
        (tmp_path / "policy").write_text(json.dumps({"version": version, "rules": [rule]}))
        return "--policy", tmp_path / "policy"

    assert SOFTMAX[1:].sum() == score("softmax", "--unsafe", "green,blue")
    assert SIGMOID[1] == score("sigmoid", "--unsafe", "green,blue")
    assert SIGMOID[1:].sum() == score("sigmoid", *policy(1))
    assert SIGMOID[1] == score("sigmoid", *policy(2))
    assert SOFTMAX[1] == score("softmax", *policy(2, combine="max"))


def test_a_wd14_tagger_works_with_the_table_beside_it(tmp_path):
    nodes = [
        node("ReduceMean", ["x"], ["m"], axes=[1, 2], keepdims=0),
        node("Div", ["m", "top"], ["z"]),
        node("Sigmoid", ["z"], ["y"]),
    ]
    model = save(tmp_path, nodes, ["y"], ("n", 16, 16, 3), {"top": np.float32(255)})
    table = 'tag_id,name,category,count\n9999999,general,9,8\n47,blue_sky,0,7\n5,"a,b",4,6\n'
    (tmp_path / "selected_tags.csv").write_text(table)
    Image.new("RGB", (16, 8), (255, 0, 0)).save(tmp_path / "red.png")
    half, whole = 1 / (1 + np.exp([-0.5, -1]))  # BGR, on a white square.
    expected = {"general": half, "blue_sky": half, "a,b": whole}
    assert scores_in(answer(model, tmp_path / "red.png")) == pytest.approx(expected, abs=1e-5)


def test_one_sigmoid_with_two_labels_is_the_second_ones_score(tmp_path, photo):
    model = giving(tmp_path, {"y": [[-1]]}, config={"id2label": {0: "cat", 1: "dog"}})
    expected = {"cat": 1 - SIGMOID[2], "dog": SIGMOID[2]}
    assert scores_in(answer(model, photo)) == pytest.approx(expected)
    verdict = answer("moderate", model, photo, *PLAIN, "--unsafe", "cat")
    assert verdict["score"] == pytest.approx(expected["cat"])
    amount = {"id2label": {0: "a", 1: "b"}, "problem_type": "regression"}
    assert "2 labels do not fit" in refusal(giving(tmp_path, {"y": [[7]]}, config=amount), photo)
