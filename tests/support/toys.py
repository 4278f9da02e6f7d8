"""A toy network whose scores follow from a picture's mean colour, and pictures for it."""

import io
import json

import numpy as np
import onnx
from onnx import helper, numpy_helper
from PIL import Image

LABELS = ["drawing", "hentai", "neutral", "porn", "sexy"]
WEIGHTS = np.array([[0, 0, 0], [2, 0, 0], [0, 8, 0], [8, 0, 0], [0, 0, 8]], np.float32)
GREEN, AMBER, BLUE, RED = (0, 255, 0), (200, 200, 0), (0, 0, 255), (255, 0, 0)


def scores_of(colour):
    exponentials = np.exp(WEIGHTS @ np.array(colour) / 255)
    return dict(zip(LABELS, exponentials / exponentials.sum(), strict=True))


def scores_in(result):
    return {each["label"]: each["score"] for each in result["predictions"]}


def save_model(path, nodes, inputs, outputs, weights=()):
    path.parent.mkdir(parents=True, exist_ok=True)
    graph = helper.make_graph(nodes, "test", inputs, outputs, weights)
    opsets = [helper.make_opsetid("", 13)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    return path


def counting_model(path):
    """Counts up to its input, one iteration at a time, so a run takes as long as a test likes."""
    text = """<ir_version: 8, opset_import: ["": 13]> g (int64[1,1] n) => (int64[1] y)
        <int64[1] zero = {0}, int64[1] one = {1}> {
          y = Loop(n, "", zero) <body = b (int64 i, bool go, int64[1] v) => (bool on, int64[1] w)
            { on = Identity(go)  w = Add(v, one) }> }"""
    onnx.save(onnx.parser.parse_model(text), path)
    return path


def colour_model(folder, labels=LABELS, weights=WEIGHTS):
    kernel = np.zeros((8, 3, 3, 3), np.float32)
    kernel[range(3), range(3), 1, 1] = 1
    matrix = np.pad(weights.T, ((0, 5), (0, 0)))
    path = save_model(
        folder / "model.onnx",
        [
            helper.make_node("Conv", ["image", "kernel"], ["map"], pads=[1] * 4),
            helper.make_node("GlobalAveragePool", ["map"], ["pooled"]),
            helper.make_node("Flatten", ["pooled"], ["mean"]),
            helper.make_node("MatMul", ["mean", "matrix"], ["logits"]),
        ],
        [helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, ["n", 3, "h", "w"])],
        [helper.make_tensor_value_info("logits", onnx.TensorProto.FLOAT, ["n", len(labels)])],
        [numpy_helper.from_array(kernel, "kernel"), numpy_helper.from_array(matrix, "matrix")],
    )
    (folder / "config.json").write_text(json.dumps({"id2label": dict(enumerate(labels))}))
    recipe = {"size": {"height": 16, "width": 16}, "do_normalize": False, "do_center_crop": False}
    (folder / "preprocessor_config.json").write_text(json.dumps(recipe))
    return path


def picture(*colours, size=(24, 24), kind="PNG"):
    """One frame for each colour. Neighbours must differ, or Pillow merges them."""
    first, *rest = (Image.new("RGB", size, colour) for colour in colours)
    file = io.BytesIO()
    first.save(file, kind, **({"save_all": True, "append_images": rest} if rest else {}))
    return file.getvalue()


def animation(frames, size=(24, 24)):
    """Harmless, and no frame is like any of the 32 before it."""
    colours = [(i % 8 * 10, 255, i // 8 % 8 * 10) for i in range(frames)]
    return picture(*colours, size=size, kind="GIF")
