"""Pictures and small classifiers for `infer quantize`, and a look inside what it writes."""

import json
import subprocess

import numpy as np
import onnx
import onnxruntime
from graphs import parse
from PIL import Image
from support import PROGRAM

SIDE = 16
PLAIN = ("--fit", "stretch", "--mean", "0.5", "--std", "0.25")
HEAD = "pooled = GlobalAveragePool(map) flat = Flatten(pooled) y = Gemm(flat, head, offsets)"


def pixels(seed):
    """Blotches around one colour, so that pictures differ in their means too."""
    random = np.random.default_rng(seed)
    coarse = random.uniform(0, 160, 3) + random.uniform(0, 95, (4, 4, 3))
    return Image.fromarray(coarse.astype(np.uint8)).resize((SIDE, SIDE), Image.Resampling.BICUBIC)


def write_pictures(folder, count):
    folder.mkdir(exist_ok=True)
    for seed in range(count):
        pixels(seed).save(folder / f"{seed}.png")
    return folder


def unseen_inputs(count=8):
    """As the flags PLAIN prepare them."""
    batch = np.stack([np.asarray(pixels(1000 + seed), np.float32) for seed in range(count)])
    return (batch.transpose(0, 3, 1, 2) / 255 - 0.5) * 4


def weights(**shapes):
    """Of a size that keeps a signal's own. A tuple is a shape; anything else stays as it is."""
    random = np.random.default_rng(0)
    return {
        name: (random.standard_normal(shape) / np.sqrt(np.prod(shape[1:]))).astype(np.float32)
        if isinstance(shape, tuple)
        else shape
        for name, shape in shapes.items()
    }


def classifier(body, opset=18, head=HEAD, x=f"float[n, 3, {SIDE}, {SIDE}] x", **shapes):
    """`body` makes a `map` of 8 channels from `x`, and `head` makes 5 scores of that."""
    text = f"classifier ({x}) => (float[n, 5] y) {{ {body} {head} }}"
    constants = weights(**{"head": (8, 5), "offsets": np.zeros(5, np.float32), **shapes})
    return parse(text, opset, **constants)


def attempt(model, *arguments, **options):
    command = [PROGRAM, "quantize", model, *arguments, "--device", "cpu"]
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=300, check=False, **options
    )


def quantize(folder, model, pictures, *flags, preprocessing=PLAIN):
    """The new file, which ONNX's checker has passed, and the report."""
    onnx.save(model, folder / "float.onnx")
    output = folder / "int8.onnx"
    result = attempt(
        folder / "float.onnx",
        pictures,
        "-o",
        output,
        "--overwrite",
        "--json",
        *preprocessing,
        *flags,
    )
    assert result.returncode == 0, result.stderr
    onnx.checker.check_model(output, full_check=True)
    return output, json.loads(result.stdout)


def reference(path, array):
    """ONNX Runtime's first output, with none of its rewrites."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(path, options)
    return session.run(None, {session.get_inputs()[0].name: array})[0]


class Contents:
    """A file's graph, to be walked by the names of its values."""

    def __init__(self, path):
        graph = onnx.load(path).graph
        self.nodes = list(graph.node)
        self.constants = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
        self.source = {output: node for node in graph.node for output in node.output}

    def of_type(self, op):
        return [node for node in self.nodes if node.op_type == op]

    def readers(self, value):
        return [node for node in self.nodes if value in node.input]

    def dequantized(self, value):
        """The integers (if they are constant), scale and zero point behind `value`."""
        node = self.source[value]
        assert node.op_type == "DequantizeLinear"
        return [self.constants.get(name) for name in node.input]

    def grid(self, value):
        """The scale and zero point of the only reader of `value`, which quantises it."""
        (node,) = self.readers(value)
        assert node.op_type == "QuantizeLinear"
        return [self.constants[name].item() for name in node.input[1:]]
