"""Detectors without metadata are told apart by their graphs, or refused."""

import numpy as np
import onnx
import pytest
from heads import PLAIN, ULTRALYTICS, answer, found, giving, node, noise, refusal, save
from serving import run

# A picture of 256x128 is stretched to an input of 64 by 96. Its grids have 96, 24 and 6 cells.
WIDTH, HEIGHT, CELLS = 96, 64, 126
CENTRES = np.array([[24, 24, 24, 16], [72, 40, 12, 32]])
CORNERS = np.c_[CENTRES[:, :2] - CENTRES[:, 2:] / 2, CENTRES[:, :2] + CENTRES[:, 2:] / 2]
SIDES = np.array([WIDTH, HEIGHT] * 2)
SCORES = np.array([[0.9, 0.01, 0.01], [0.01, 0.6, 0.01]])
FOUND = [("cat", 0.9, [32, 32, 64, 32]), ("dog", 0.6, [176, 48, 32, 64])]


def placed(rows, count=CELLS, places=(0, 1), rest=0.0):
    table = np.full((1, count, np.shape(rows)[1]), float(rest))
    table[0, list(places)] = rows
    return table


class Toy:
    """Builds a graph whose outputs are the same for every picture."""

    def __init__(self):
        self.nodes = [node("ReduceMean", ["x"], ["mean"], axes=[2, 3], keepdims=0)]
        self.weights = {}

    def constant(self, value):
        self.weights[name := f"c{len(self.weights)}"] = value
        return name

    def step(self, op, *inputs, **attributes):
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        self.nodes.append(node(op, names, [f"v{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def layer(self, table):
        """Straight from a layer, as offsets and logits are."""
        table = np.float32(table)
        flat = self.step("Gemm", "mean", np.zeros((3, table.size), np.float32), table.ravel())
        return self.step("Reshape", flat, np.int64(table.shape))

    def decoded(self, table, op="Add"):
        """With an anchor for each row."""
        anchors = np.ones(np.shape(table), np.float32)
        return self.step(op, anchors, self.layer(table - 1 if op == "Add" else 1 - table))

    def scores(self, table):
        table = np.clip(table, 1e-4, 1 - 1e-7)
        return self.step("Sigmoid", self.layer(np.log(table / (1 - table))))

    def joined(self, *parts):
        return self.step("Concat", *parts, axis=-1)

    def transposed(self, table):
        return self.step("Transpose", table, perm=[0, 2, 1])

    def save(self, folder, outputs):
        named = (
            outputs if isinstance(outputs, dict) else dict(zip("123456789", outputs, strict=False))
        )
        self.nodes += [node("Identity", [value], [name]) for name, value in named.items()]
        return save(folder, self.nodes, named, (1, 3, HEIGHT, WIDTH), self.weights)


def v8(toy, boxes=CENTRES, *more):
    return toy.joined(toy.decoded(placed(boxes)), toy.scores(placed(SCORES)), *more)


def v5(toy, boxes=CENTRES, count=3 * CELLS):
    scores = placed(np.c_[[1, 0.8], SCORES / [[1], [0.8]]], count)
    return toy.joined(toy.decoded(placed(boxes, count)), toy.scores(scores))


def yolox(toy):
    """The cat is at stride 8, in column 2 of row 2, and the dog at stride 32, in the last cell."""
    places = (2 * 12 + 2, CELLS - 1)
    strides = np.array([[8], [32]])
    offsets = np.c_[CENTRES[:, :2] / strides - [[2, 2], [2, 1]], np.log(CENTRES[:, 2:] / strides)]
    scores = toy.scores(placed(np.c_[[1, 1], SCORES], places=places))
    return toy.joined(toy.layer(placed(offsets, places=places)), scores)


def corners(toy, boxes=CORNERS):
    table = placed(boxes)
    return toy.joined(toy.decoded(table[..., :2], "Sub"), toy.decoded(table[..., 2:]))


def softmax(toy):
    shares = placed(np.c_[1 - SCORES.sum(1), SCORES], rest=1e-9)
    shares[0, 2:, 0] = 1
    return toy.step("Softmax", toy.layer(np.log(shares)))


FORMS = {
    "v8": lambda t: [t.transposed(v8(t))],
    "v8 in rows": lambda t: [v8(t)],
    "v8 from 0 to 1": lambda t: [t.transposed(v8(t, CENTRES / SIDES))],
    "v8 with masks": lambda t: [t.transposed(v8(t, CENTRES, t.layer(np.full((1, CELLS, 8), 9))))],
    "v8 with corners": lambda t: [t.transposed(t.joined(corners(t), t.scores(placed(SCORES))))],
    "v5": lambda t: [v5(t)],
    "v5 from 0 to 1": lambda t: [v5(t, CENTRES / SIDES)],
    "decoded YOLOX": lambda t: [v5(t, count=CELLS)],
    "YOLOX": lambda t: [yolox(t)],
    "YOLO-NAS": lambda t: [corners(t), t.scores(placed(SCORES))],
    "PP-YOLOE": lambda t: [t.transposed(t.scores(placed(SCORES))), corners(t)],
    "SSD": lambda t: [softmax(t), corners(t, CORNERS / SIDES)],
    "RF-DETR": lambda t: {
        "dets": t.scores(placed(CENTRES / SIDES)),
        "labels": t.layer(placed(np.log(SCORES / (1 - SCORES)), rest=-9)),
    },
    "TensorFlow": lambda t: {
        "detection_boxes:0": t.layer(placed((CORNERS / SIDES)[:, [1, 0, 3, 2]], 3)),
        "detection_classes:0": t.layer([[0, 1, 0]]),
        "detection_scores:0": t.layer([[0.9, 0.6, 0]]),
        "num_detections:0": t.layer([2]),
    },
}


@pytest.fixture
def words(tmp_path):
    (tmp_path / "names.txt").write_text("cat\ndog\nbird\n")
    return noise(tmp_path / "photo.png", 256, 128), *PLAIN, "--labels", tmp_path / "names.txt"


def built(folder, outputs_of):
    toy = Toy()
    return toy.save(folder, outputs_of(toy))


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_its_boxes(tmp_path, words, form):
    assert found(answer(built(tmp_path, FORMS[form]), *words)) == FOUND


@pytest.mark.parametrize("form", ["v8", "v8 in rows", "v5", "YOLOX", "YOLO-NAS"])
def test_the_graph_shows_the_number_of_classes(tmp_path, words, form):
    numbered = [(str(index), *rest) for index, (_, *rest) in enumerate(FOUND)]
    assert found(answer(built(tmp_path, FORMS[form]), *words[:-2])) == numbered


def test_a_form_brings_its_own_preprocessing(tmp_path):
    text = run("inspect", built(tmp_path, FORMS["YOLOX"])).stdout
    assert "pad and stretch to 64x96 (opencv), fill 114,114,114, BGR 0..255" in text


@pytest.mark.parametrize("key_points", [False, True])
@pytest.mark.parametrize("batch", [(), (1,)])
def test_scrfd(tmp_path, words, key_points, batch):
    """The face is the second anchor of column 1 in row 1, at stride 16."""
    toy, row = Toy(), 2 * (6 + 1) + 1
    scores, distances = ([np.zeros((*batch, 2 * n, w)) for n in (96, 24, 6)] for w in (1, 4))
    scores[1][..., row, :] = 0.9
    distances[1][..., row, :] = (CORNERS[0] - 16) * [-1, -1, 1, 1] / 16
    outputs = [*map(toy.scores, scores), *map(toy.layer, distances)]
    outputs += [toy.layer(np.zeros((*batch, 2 * n, 10))) for n in (96, 24, 6) if key_points]
    assert found(answer(toy.save(tmp_path, outputs), *words[:-2])) == [("0", *FOUND[0][1:])]


def test_rt_detrs_own_export_gets_the_sizes_that_it_multiplies_by(tmp_path, words):
    toy = Toy()
    sides = toy.step("Cast", toy.joined("orig_target_sizes", "orig_target_sizes"), to=1)
    outputs = {
        "labels": toy.step("Cast", toy.layer([[0, 1]]), to=onnx.TensorProto.INT64),
        "boxes": toy.step("Mul", toy.layer([CORNERS / SIDES]), sides),
        "scores": toy.scores([[0.9, 0.6]]),
    }
    model = onnx.load(path := toy.save(tmp_path, outputs))
    model.graph.input.append(onnx.helper.make_tensor_value_info("orig_target_sizes", 7, [1, 2]))
    onnx.save(model, path)
    assert found(answer(path, *words)) == FOUND


def test_turned_boxes_compete_by_their_own_shapes(tmp_path):
    """Two thin boxes cross, with the same upright box. A third lies on the first."""
    rows = [
        [32, 32, 40, 4, score, 0, 0, angle]
        for score, angle in [(0.9, 0.785), (0.8, -0.785), (0.7, 0.79)]
    ]
    table = placed(rows, places=range(3)).transpose(0, 2, 1)
    model = giving(tmp_path, {"output0": table}, metadata=ULTRALYTICS | {"task": "obb"})
    boxes = found(answer(model, noise(tmp_path / "photo.png", 64, 64)))
    assert boxes == [("cat", 0.9, [16, 16, 32, 32]), ("cat", 0.8, [16, 16, 32, 32])]


UNKNOWN = {
    "RetinaFace": lambda t: [t.layer(placed(CENTRES)), softmax(t), t.layer(np.ones((1, CELLS, 8)))],
    "offsets on unknown grids": lambda t: [
        t.joined(t.layer(np.ones((1, 100, 4))), t.scores(np.ones((1, 100, 4)))),
    ],
    "logits": lambda t: [t.joined(t.decoded(placed(CENTRES)), t.layer(placed(SCORES)))],
    "bare levels": lambda t: [t.layer(np.ones((1, 24, 64 // s, 96 // s))) for s in (8, 16, 32)],
}


@pytest.mark.parametrize("flags", [[], ["--task", "boxes"], ["--preset", "yolo"]])
@pytest.mark.parametrize("form", UNKNOWN)
def test_an_unknown_form_is_an_error_that_shows_the_outputs(tmp_path, words, form, flags):
    assert "output '1' is float32" in refusal(built(tmp_path, UNKNOWN[form]), *words, *flags)


def test_numbers_that_contradict_the_form_give_no_boxes(tmp_path, words):
    centres = np.tile([48, 32, 8, 8], (1, CELLS, 1))
    model = built(tmp_path, lambda t: [t.decoded(centres), t.scores(placed(SCORES))])
    assert "many boxes end before they start" in run(model, *words).stderr
    logits = built(tmp_path, lambda t: [t.decoded(placed(np.c_[CENTRES, 9 * SCORES]))])
    assert "not from 0 to 1" in run(logits, *words, "--task", "boxes").stderr
