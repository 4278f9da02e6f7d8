"""Detectors, in each form and through each front end."""

import csv
import io

import infer
import matplotlib.cbook
import nudenet
import numpy as np
import onnx
import pytest
from heads import ULTRALYTICS, answer, found, giving, noise, pixels, yolo
from PIL import Image, ImageOps
from serving import run

# In a picture of 256x128, whose letterbox of 64x64 has 16 rows above it.
CAT = [16, 28, 16, 8, 0.9, 0.1, 0]
DOG = [48, 36, 8, 16, 0, 0.6, 0]
FOUND = [("cat", 0.9, [32, 32, 64, 32]), ("dog's", 0.6, [176, 48, 32, 64])]
CORNERS = [[8, 24, 24, 32, 0.9, 0], [44, 28, 52, 44, 0.6, 1], [0, 0, 0, 0, 0, 0]]
SHARES = [[0.25, 0.375, 0.25, 0.25], [0.75, 0.625, 0.125, 0.5], [0.5, 0.5, 1, 1]]
SCORES = np.array([[0.9, 0.01, 0.01], [0.01, 0.6, 0.01], [0.01, 0.01, 0.01]])
NAMES = {"id2label": {0: "cat", 1: "dog's", 2: "bird"}}


@pytest.fixture
def photo(tmp_path):
    return noise(tmp_path / "in/photo.png", 256, 128)


def rows(folder, table, **metadata):
    return giving(folder, {"output0": [table]}, metadata=ULTRALYTICS | metadata)


def queries(folder, logits, kind, processor):
    return giving(
        folder,
        {"logits": [logits], "pred_boxes": [SHARES]},
        shape=(1, 3, "h", "w"),
        config=NAMES | {"model_type": kind},
        preprocessor_config={"image_processor_type": processor},
    )


FORMS = {
    "v8": lambda f: yolo(f, [DOG, CAT]),
    "segment": lambda f: yolo(f, [[*DOG, 9, 9], [*CAT, 9, 9]], task="segment"),
    "v5": lambda f: giving(
        f,
        {"output0": [[[*CAT[:4], 1, *CAT[4:]], [*DOG[:4], 0.8, 0, 0.75, 0], [0] * 8]]},
        metadata={"stride": "32", "names": ULTRALYTICS["names"]},
    ),
    "end to end": lambda f: rows(f, CORNERS, end2end="True"),
    "v10": lambda f: rows(f, CORNERS),
    "Ultralytics' RT-DETR": lambda f: rows(
        f, np.c_[SHARES, [0.9, 0.6, 0.01], [0, 1, 2]], head="RTDETRDecoder"
    ),
    "its older form": lambda f: rows(f, np.c_[SHARES, SCORES], description="Ultralytics rt-detr-l"),
    "DETR": lambda f: queries(
        f, np.log(np.c_[SCORES, 1 - SCORES.sum(1)]), "detr", "DetrImageProcessor"
    ),
    "RT-DETR": lambda f: queries(
        f, np.log(SCORES / (1 - SCORES)), "rt_detr", "RTDetrImageProcessor"
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_boxes_in_the_pictures_pixels(tmp_path, photo, form):
    assert found(answer(FORMS[form](tmp_path / "model"), photo)) == FOUND


def test_boxes_are_in_the_upright_picture_however_far_a_jpeg_shrinks(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    turned = noise(tmp_path / "turned.jpg", 1280, 2560, exif=exif)
    assert found(answer(yolo(tmp_path, [CAT]), turned)) == [("cat", 0.9, [320, 320, 640, 320])]


def test_thresholds(tmp_path, photo):
    twin, other_class = [17, 28, 16, 8, 0.8, 0, 0], [16, 28, 16, 8, 0, 0, 0.7]
    overhanging, faint = [0, 16, 16, 16, 0.3, 0, 0], [40, 40, 4, 4, 0, 0.2, 0]
    model = yolo(tmp_path, [faint, overhanging, other_class, twin, CAT])

    def scores(*flags):
        return [score for _, score, _ in found(answer(model, photo, *flags))]

    assert scores() == [0.9, 0.7, 0.3]
    assert scores("--overlap", "0.9") == [0.9, 0.8, 0.7, 0.3]
    assert scores("--min-score", "0.1") == [0.9, 0.7, 0.3, 0.2]
    assert scores("--min-score", "0.95") == []
    assert found(answer(model, photo))[2][2] == [0, 0, 32, 32]


def test_text_and_csv(tmp_path, photo):
    model = yolo(tmp_path, [CAT, DOG])
    assert "cat  (64x32 at 32,32)" in run(model, photo).stdout
    assert "nothing found" in run(model, photo, "--min-score", "1").stdout
    first, second, bad = csv.DictReader(io.StringIO(run(model, photo, model, "--csv").stdout))
    assert [second[k] for k in ("rank", "label", "left", "height")] == ["2", "dog's", "176", "64"]
    assert (first["device"], bad["error"], bad["height"]) == ("cpu", "bad_image", "")
    (empty,) = csv.DictReader(io.StringIO(run(model, photo, "--csv", "--min-score", "1").stdout))
    assert (empty["file"], empty["rank"], empty["height"]) == (str(photo), "", "")


def test_the_server_and_python(tmp_path, photo, start):
    model = yolo(tmp_path, [CAT, DOG])
    server = start(model, "--unsafe", "cat")
    assert found(server.call("/v1/classify", photo.read_bytes()).result) == FOUND
    verdict = server.moderate(photo.read_bytes()).result
    assert (verdict["verdict"], found(verdict)) == ("block", FOUND)
    assert (server.model()["task"], server.model()["policy"]["version"]) == ("boxes", 2)

    loaded = infer.Model.load(model, device="cpu")
    predictor = infer.Predictor(loaded, min_score=0.7)
    cat = infer.Detection(0, "cat", pytest.approx(0.9), (32, 32, 64, 32))
    assert (predictor.task, predictor.predict(photo).detections) == ("boxes", [cat])
    good, bad = predictor.predict_batch([np.uint8(pixels(photo)), b"junk"])
    assert (good.detections, bad.code) == ([cat], "bad_image")
    assert found(infer.Moderator(loaded, unsafe=["cat"]).moderate(photo)) == FOUND
    with pytest.raises(infer.Error, match="one float32 score a class"):
        infer.Classifier(loaded)


def test_a_rule_takes_the_best_box_and_sees_below_the_least_score(tmp_path, photo):
    model = yolo(tmp_path, [[*CAT[:4], 0.22, 0, 0], DOG, [8, 40, 4, 4, 0, 0.5, 0]])
    both = answer("moderate", model, photo, "--unsafe", "cat,dog's")
    assert (both["verdict"], both["score"]) == ("review", 0.6)
    assert answer("moderate", model, photo, "--unsafe", "cat")["verdict"] == "review"
    assert answer("moderate", model, photo, "--unsafe", "bird")["score"] == 0


NUDENET = nudenet.__path__[0] + "/320n.onnx"


def portrait():
    return Image.open(matplotlib.cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))


@pytest.mark.parametrize("kind", ["jpg", "png"])
@pytest.mark.parametrize("size", [(512, 600), (1500, 700), (200, 400), (2400, 2800)])
def test_nudenet_gives_its_packages_boxes(tmp_path, size, kind):
    path = tmp_path / f"portrait.{kind}"
    ImageOps.pad(portrait(), size, centering=(0.2, 0.7)).save(path, compress_level=1)
    expected = nudenet.NudeDetector().detect(str(path))
    ours = answer(NUDENET, path, "--preset", "nudenet")["detections"]
    assert expected
    assert [each["label"] for each in ours] == [each["class"] for each in expected]
    for own, theirs in zip(ours, expected, strict=True):
        assert own["score"] == pytest.approx(theirs["score"], abs=0.02)
        assert own["box"] == pytest.approx(theirs["box"], abs=3)


def test_nudenets_classes_have_a_policy_that_allows_a_face(tmp_path):
    portrait().save(tmp_path / "face.jpg")
    result = answer("moderate", NUDENET, tmp_path / "face.jpg")
    assert (result["verdict"], list(result["rule_scores"])) == ("allow", ["exposed"])
    assert result["detections"][0]["label"].startswith("FACE")

    names = {p.key: p.value for p in onnx.load(NUDENET).metadata_props}["names"]
    for index in range(18):
        anchor = np.r_[32, 32, 9, 9, np.eye(18)[index] * 0.9]
        toy = yolo(tmp_path, [anchor] * 20, names=names)
        verdict = answer("moderate", toy, tmp_path / "face.jpg")["verdict"]
        assert verdict == ("block" if index in (2, 3, 4, 6, 14) else "allow")
