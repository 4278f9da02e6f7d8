"""One verdict from several models, and rules that choose their labels, sizes and views."""

import csv
import hashlib
import json

import infer
import numpy as np
import pytest
from heads import PLAIN, answer, answers, node, refusal, save
from PIL import Image
from serving import run
from toys import AMBER, BLUE, GREEN, RED, WEIGHTS, colour_model, picture, scores_of

FIRST = {"name": "first", "labels": ["porn"], "review": 0.2, "block": 0.8, "model": "colours"}
SECOND = FIRST | {"name": "second", "model": "other", "confirms": "first"}
MAGENTA = (255, 0, 200)


def policy(folder, *rules, **more):
    (folder / "policy.json").write_text(json.dumps({"version": 2, "rules": rules} | more))
    return "--policy", folder / "policy.json"


def files(folder, *colours, size=(24, 24)):
    for number, colour in enumerate(colours):
        (folder / f"{number}.png").write_bytes(picture(colour, size=size))
    return [folder / f"{number}.png" for number in range(len(colours))]


def test_a_second_opinion_sees_only_what_is_flagged_and_may_only_soften(model, start, tmp_path):
    other = colour_model(tmp_path / "other", weights=WEIGHTS[[0, 1, 2, 4, 3]])  # It fears blue.
    flags = policy(tmp_path, FIRST, SECOND)
    paths = files(tmp_path, BLUE, RED, MAGENTA, (120, 0, 255), (255, 0, 255))
    results = answers("moderate", model, *paths, "--model", other, *flags)
    assert [(r["verdict"], r["views"], list(r["rule_scores"])) for r in results] == [
        ("allow", 1, ["first"]),
        ("allow", 2, ["first", "second"]),
        ("allow", 2, ["first", "second"]),
        ("allow", 1, ["first"]),
        ("review", 2, ["first", "second"]),
    ]
    server = start(model, other, *flags)
    loaded = {"colours": infer.Model.load(model), "other": infer.Model.load(other)}
    moderator = infer.Moderator(loaded, policy=flags[1])
    for path, result in zip(paths, results, strict=True):
        assert server.moderate(path.read_bytes()).result == result | {"file": "-"}
        assert moderator.moderate(path)["rule_scores"] == pytest.approx(result["rule_scores"])
        assert result["model_digest"] == loaded[result["model"]].digest


def test_a_rule_may_be_for_one_size_but_every_size_needs_one(model, tmp_path):
    small = {"name": "small", "labels": ["porn"], "block": 0.3, "max_size": 47}
    large = {"name": "large", "labels": ["porn"], "block": 0.9, "min_size": 48}
    for side, rule in (47, "small"), (48, None):
        (path,) = files(tmp_path, AMBER, size=(60, side))
        assert answer("moderate", model, path, *policy(tmp_path, small, large))["rule"] == rule
    assert "shorter side is 48" in refusal("moderate", model, path, *policy(tmp_path, small))


@pytest.mark.parametrize("labels", [[3, 4], ["#3-4"], ["#3", "s*"], ["P?RN", "*y", "porn"]])
def test_labels_go_by_number_or_pattern_and_count_once(model, tmp_path, labels):
    flags = policy(tmp_path, {"labels": labels, "review": 0.5})
    scores = scores_of((90, 90, 90))
    result = answer("moderate", model, *files(tmp_path, (90, 90, 90)), *flags)
    assert result["score"] == pytest.approx(scores["porn"] + scores["sexy"], abs=1e-4)


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ([FIRST | {"labels": ["#5"]}], "unknown label"),
        ([FIRST | {"labels": ["x*"]}], "unknown label"),
        ([FIRST | {"model": "absent"}], "unknown model"),
        ([FIRST | {"confirms": "first"}], "confirm"),
        ([FIRST | {"confirms": "absent"}], "confirm"),
    ],
)
def test_a_rule_that_could_never_fire_is_an_error(model, tmp_path, rules, cause):
    assert cause in refusal("moderate", model, *files(tmp_path, RED), *policy(tmp_path, *rules))


def test_turns_find_what_lies_on_its_side(tmp_path):
    top_over_bottom = np.float32([[[1], [0]], [[0], [1]]]).reshape(2, 2) * 9
    nodes = [node("AveragePool", ["x"], ["halves"], kernel_shape=[32, 64], strides=[32, 64])]
    nodes += [node("ReduceMean", ["halves"], ["two"], axes=[1, 3], keepdims=0)]
    nodes += [node("MatMul", ["two", "w"], ["y"])]
    labels = {"id2label": {0: "nsfw", 1: "sfw"}}
    model = save(tmp_path, nodes, ["y"], weights={"w": top_over_bottom}, config=labels)
    image = Image.new("L", (80, 64))
    image.paste(255, (0, 0, 40, 64))
    image.save(path := tmp_path / "left.png")
    flags = "moderate", model, path, *PLAIN, "--review", "0.7"
    assert answer(*flags)["verdict"] == "allow"
    turned = answer(*flags, "--turns")
    assert (turned["verdict"], turned["view"]["name"]) == ("block", "whole, turned by 90 degrees")


def test_a_result_names_its_picture_model_and_policy(model, tmp_path):
    (path,) = files(tmp_path, AMBER, size=(30, 20))
    result = answer("moderate", model, path)
    assert result["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()
    assert result["model_digest"] == hashlib.sha256(model.read_bytes()).hexdigest()
    assert (result["format"].lower(), result["width"], result["height"]) == ("png", 30, 20)
    same, other = (answer("moderate", model, path, "--block", x) for x in ("0.8", "0.7"))
    assert same["policy_digest"] == result["policy_digest"] != other["policy_digest"]
    (row,) = csv.DictReader(run("moderate", model, path, "--csv").stdout.splitlines())
    for key in "sha256", "format", "width", "height", "model_digest", "policy_digest":
        assert row[key] == str(result[key])
    assert {r: float(row[f"score_{r}"]) for r in result["rule_scores"]} == result["rule_scores"]


def test_an_audit_takes_a_list_filters_its_rows_and_counts_them_all(model, tmp_path):
    paths = files(tmp_path, GREEN, AMBER, RED)
    for end in "\n", "\r\n", "\0":
        listed = "\ufeff" + "".join(f"{path}{end}" for path in paths)
        done = run("moderate", model, "--files-from", "-", "--only", "review,block", input=listed)
        assert [line.split()[0] for line in done.stdout.splitlines()] == ["review", "block"]
        assert done.stderr.endswith("3 files: 1 allow, 1 review, 1 block; 0 with errors\n")
    statuses = [
        [run("moderate", model, path, "--fail-on", level).returncode for path in (*paths, "gone")]
        for level in ("review", "block")
    ]
    assert statuses == [[0, 5, 5, 5], [0, 0, 5, 1]]
    nothing = run("moderate", model, "--files-from", "-", "--fail-on", "review", input="")
    assert (nothing.returncode, "nothing to judge" in nothing.stderr) == (2, True)
