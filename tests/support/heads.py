"""Toy networks for each task, and the command's answers for them."""

import json

import numpy as np
import onnx
from onnx import helper, numpy_helper
from PIL import Image
from serving import run

FLOAT = onnx.TensorProto.FLOAT
PLAIN = ("--mean", "0", "--std", "1", "--fit", "stretch")
node = helper.make_node


def save(folder, nodes, outputs, shape=(1, 3, 64, 64), weights=None, metadata=None, **files):
    """Its input is "x". `files` are JSON files to write beside it."""
    folder.mkdir(parents=True, exist_ok=True)
    graph = helper.make_graph(
        nodes,
        "toy",
        [helper.make_tensor_value_info("x", FLOAT, shape)],
        [onnx.ValueInfoProto(name=name) for name in outputs],
        [numpy_helper.from_array(np.asarray(v), name) for name, v in (weights or {}).items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, metadata or {})
    onnx.save(model, folder / "model.onnx")
    for name, contents in files.items():
        (folder / f"{name}.json").write_text(json.dumps(contents))
    return folder / "model.onnx"


def giving(folder, outputs, **more):
    """A model whose outputs are the same for every picture."""
    nodes = [node("ReduceMean", ["x"], ["mean"], keepdims=0), node("Mul", ["mean", "0"], ["none"])]
    nodes += [node("Add", [f"{name}!", "none"], [name]) for name in outputs]
    weights = {f"{name}!": np.float32(value) for name, value in outputs.items()}
    return save(folder, nodes, outputs, weights=weights | {"0": np.float32(0)}, **more)


ULTRALYTICS = {"task": "detect", "stride": "32", "imgsz": "[64, 64]"}
ULTRALYTICS["names"] = "{0: 'cat', 1: \"dog's\", 2: 'bird'}"


def yolo(folder, anchors, **metadata):
    """Each anchor is a centre, a size and three scores."""
    columns = np.pad(np.float32(anchors), ((0, 20 - len(anchors)), (0, 0))).T
    return giving(folder, {"output0": [columns]}, metadata=ULTRALYTICS | metadata)


def noise(path, width, height, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    levels = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
    Image.fromarray(levels).save(path, **options)
    return path


def pixels(path):
    with Image.open(path) as picture:
        return np.int32(picture)


def answers(*words):
    done = run(*words, "--json")
    assert done.returncode == 0, done.stderr + done.stdout
    return [json.loads(line) for line in done.stdout.splitlines()]


def answer(*words):
    (only,) = answers(*words)
    return only


def found(result):
    assert "predictions" not in result
    return [(d["label"], round(d["score"], 4), d["box"]) for d in result["detections"]]


def refusal(*words):
    done = run(*words)
    assert done.returncode == 2, done.stdout
    return done.stderr
