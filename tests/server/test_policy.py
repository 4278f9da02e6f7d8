"""Verdicts, from the server and from the command."""

import csv
import io
import json

import numpy as np
import pytest
from serving import ROOT, run
from toys import AMBER, BLUE, GREEN, RED, WEIGHTS, colour_model, picture, scores_in, scores_of

SHARED = ROOT.parent / "shared"
RULE = {"name": "calm", "labels": ["Neutral"], "block": 0.5}


@pytest.fixture
def moderate(model, tmp_path):
    def offline(content, *flags, model=model):
        (tmp_path / "picture").write_bytes(content)
        return json.loads(run("moderate", model, tmp_path / "picture", "--json", *flags).stdout)

    return offline


def greens(count):
    return [(0, 255 - i % 2, 0) for i in range(count)]


@pytest.mark.parametrize(
    ("colour", "verdict", "rule", "labels"),
    [
        (GREEN, "allow", None, ["porn", "hentai"]),
        (AMBER, "review", "explicit", ["porn", "hentai"]),
        (BLUE, "review", "suggestive", ["sexy"]),
        (RED, "block", "explicit", ["porn", "hentai"]),
    ],
)
def test_the_default_for_the_five_classes(server, moderate, colour, verdict, rule, labels):
    result = server.moderate(picture(colour)).result
    assert (result["verdict"], result["rule"]) == (verdict, rule)
    assert result["score"] == pytest.approx(sum(map(scores_of(colour).get, labels)), rel=1e-4)
    assert result["frames"] == {"seen": 1, "total": 1, "worst": 0, "seconds": 0}
    assert (result["view"], result["views"]) == ({"name": "whole", "box": [0, 0, 24, 24]}, 1)
    assert moderate(picture(colour)) | {"file": "-"} == result


@pytest.mark.parametrize("labels", [["normal", "nsfw"], ["SFW", "NSFW"]])
def test_the_default_for_two_classes(moderate, tmp_path, labels):
    model = colour_model(tmp_path / "two", labels, WEIGHTS[2:4])
    verdicts = [moderate(picture(c), model=model)["verdict"] for c in (GREEN, AMBER, RED)]
    assert verdicts == ["allow", "review", "block"]


def test_a_threshold_fires_from_its_own_value_on(moderate):
    score = moderate(picture(AMBER))["score"]
    above = np.nextafter(np.float32(score), np.float32(1))
    assert moderate(picture(AMBER), "--block", str(score))["verdict"] == "block"
    assert moderate(picture(AMBER), "--block", str(above))["verdict"] == "review"
    assert moderate(picture(AMBER), "--review", str(above))["verdict"] == "allow"
    assert moderate(picture(GREEN), "--block", "0")["verdict"] == "block"


def test_a_label_named_twice_counts_once(moderate):
    result = moderate(picture(AMBER), "--unsafe", "neutral, drawing", "--unsafe", "NEUTRAL")
    expected = scores_of(AMBER)["neutral"] + scores_of(AMBER)["drawing"]
    assert (result["rule"], result["score"]) == ("unsafe", pytest.approx(expected, rel=1e-4))


@pytest.mark.parametrize("kind", ["GIF", "PNG"])
def test_an_animation_is_judged_by_its_worst_frame(server, kind):
    result = server.moderate(picture(GREEN, BLUE, RED, AMBER, GREEN, kind=kind)).result
    assert result["verdict"] == "block"
    assert result["frames"].items() >= {"seen": 3, "total": 5, "worst": 2}.items()
    assert scores_in(result) == pytest.approx(scores_of(RED), rel=1e-4)
    assert result["rule_scores"]["suggestive"] == pytest.approx(scores_of(BLUE)["sexy"], rel=1e-4)


def test_no_frame_hides_unless_sampling_is_asked_for(moderate):
    hidden = picture(*greens(17), RED, *greens(22))
    result = moderate(hidden)
    assert (result["verdict"], result["frames"]["worst"], result["views"]) == ("block", 17, 2)
    assert moderate(hidden, "--frames", "16")["frames"]["seen"] == 16
    assert moderate(picture(*greens(39), RED), "--frames", "2")["verdict"] == "block"


@pytest.mark.parametrize("kind", ["GIF", "PNG"])
def test_a_cut_animation_is_never_allowed(server, kind):
    whole = picture(*greens(40), kind=kind)
    assert server.moderate(whole).result["verdict"] == "allow"
    for length in range(len(whole) // 2, len(whole) - 20, 7):
        # Cut between two records, a GIF is a sound and shorter one.
        if kind != "GIF" or whole[length] not in b"!,":
            assert server.moderate(whole[:length]).result["verdict"] == "review", length


def test_a_broken_frame_between_the_samples_is_never_allowed(moderate):
    damaged = bytearray(picture(*greens(40)))
    damaged[damaged.index(b"fdAT") + 12] ^= 0xFF
    assert moderate(damaged, "--frames", "2")["rule"] == "on_error"
    assert moderate(damaged, "--on-error", "block")["verdict"] == "block"


def test_scores_that_are_not_numbers_are_never_allowed(start, tmp_path):
    reply = start(colour_model(tmp_path / "nan", weights=WEIGHTS * np.nan)).moderate(picture(GREEN))
    assert (reply.status, reply.result["error"]["code"]) == (500, "bad_output")
    assert reply.result["verdict"] == "review"


def test_a_file_sets_the_policy_and_status_gives_it_back(start, model, tmp_path, moderate):
    policy = {"version": 1, "rules": [RULE], "on_error": "block", "frames": 3}
    file = tmp_path / "policy.json"
    file.write_text("\ufeff// Ours\r\n" + json.dumps(policy, indent=2).replace("\n", "\r\n"))
    server = start(model, "--policy", file)
    assert server.model()["policy"] == policy
    assert server.moderate(picture(GREEN)).result["rule"] == "calm"
    assert server.moderate(picture(RED)).result["verdict"] == "allow"
    assert server.moderate(b"junk").result["verdict"] == "block"
    assert moderate(picture(GREEN), "--policy", file, "--block", "1")["verdict"] == "allow"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "the file is empty"),
        ("{", "not valid JSON"),
        ({"rules": [RULE]}, '"version": 1'),
        ({"version": 3}, "version is 3"),
        ({"version": 1, "rules": [RULE | {"combine": "max"}]}, 'unknown key, "combine"'),
        ({"version": 1, "rule": [RULE]}, 'unknown key, "rule"'),
        ({"version": 1, "rules": []}, "at least one"),
        ({"version": 1, "rules": [RULE, RULE]}, "two rules"),
        ({"version": 1, "rules": [RULE | {"block": 80}]}, "from 0 to 1, not 80"),
        ({"version": 1, "rules": [RULE | {"block": "0,5"}]}, "from 0 to 1"),
        ({"version": 1, "rules": [RULE | {"review": 0.9}]}, "which is lower"),
        ({"version": 1, "rules": [RULE | {"labels": ["gore"]}]}, "unknown label, 'gore'"),
        ({"version": 1, "rules": [{"labels": ["porn"]}]}, "threshold"),
        ({"version": 1, "on_error": "allow"}, '"review" or "block"'),
        ({"version": 1, "frames": 1.5}, "a count"),
        ('{"version": 1, "frames": 1, "frames": 2}', "twice"),
    ],
)
def test_a_faulty_file_stops_the_start(model, tmp_path, text, cause):
    (tmp_path / "policy").write_text(text if isinstance(text, str) else json.dumps(text))
    done = run("serve", model, "--port", "0", "--policy", tmp_path / "policy")
    assert done.returncode == 2
    assert cause in done.stderr


@pytest.mark.parametrize(
    "flags", ["--unsafe=gore", "--block=nan", "--review=20", "--on-error=allow", "--policy=absent"]
)
def test_a_faulty_flag_stops_the_start(model, flags):
    done = run("serve", model, "--port", "0", flags)
    assert done.returncode == 2
    assert flags.partition("=")[2] in done.stderr


def test_each_model_takes_the_rules_that_fit_it(start, model, tmp_path):
    pets = colour_model(tmp_path / "pets", ["dog", "tabby, tabby cat"], WEIGHTS[2:4])
    server = start(model, pets, "--unsafe", "tabby")
    assert server.call("/v1/moderate?model=pets", picture(RED)).result["rule"] == "unsafe"
    assert server.moderate(picture(RED)).result["rule"] == "explicit"

    assert "--unsafe" in start(pets).moderate(picture(RED)).json["error"]["message"]
    assert "--unsafe" in run("moderate", pets, ROOT / "models/cat.jpg").stderr
    assert "--unsafe" in run("serve", pets, "--port", "0", "--block", "0.5").stderr


def test_the_command_moderates_a_folder(model, tmp_path):
    files = {"=a.png": picture(RED), "b.png": b"junk", "c.png": picture(GREEN, AMBER)}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    done = run("moderate", model, *files, "--csv", cwd=tmp_path)
    rows = list(csv.DictReader(io.StringIO(done.stdout.removeprefix("\ufeff"))))
    assert done.returncode == 1
    assert [(row["file"], row["verdict"], row["rule"], row["frames_seen"]) for row in rows] == [
        ("'=a.png", "block", "explicit", "1"),
        ("b.png", "review", "on_error", "0"),
        ("c.png", "review", "explicit", "2"),
    ]
    lines = run("moderate", model, tmp_path).stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["block", "review", "review"]


@pytest.mark.skipif(not (SHARED / "models").exists(), reason="needs the trained models")
def test_trained_models_on_awkward_pictures(start):
    files = sorted(file for file in (SHARED / "images").iterdir() if file.suffix != ".json")
    models = sorted((SHARED / "models").glob("*/model.onnx"))
    server = start(*models)
    for model, chosen in zip(models, [files[:3], files], strict=True):
        lines = run("moderate", model, *chosen, "--json").stdout.splitlines()
        for file, line in zip(chosen, map(json.loads, lines), strict=True):
            result = server.call(
                f"/v1/moderate?model={model.parent.name}", file.read_bytes()
            ).result
            assert (result["verdict"], result["score"]) == (line["verdict"], line["score"])
            assert "error" not in result or result["verdict"] == "review"
    assert server.moderate((SHARED / "images/cat.jpg").read_bytes()).result["verdict"] == "allow"
