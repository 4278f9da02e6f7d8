"""Small models written as text, and running them on infer and on ONNX Runtime."""

import subprocess

import numpy as np
import onnx
import onnxruntime
from support import PROGRAM


def parse(text, opset=18, **weights):
    header = f'<ir_version: 10, opset_import: ["": {opset}, "my": 1]>'
    model = onnx.parser.parse_model(header + text)
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(array, name) for name, array in weights.items()
    )
    return model


def noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def attempt(folder, model, *inputs, flags=(), **options):
    """The finished `infer run`. The model is a ModelProto or the bytes of its file."""
    path = folder / "model.onnx"
    path.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
    files = [folder / f"input_{i}.npy" for i in range(len(inputs))]
    for file, array in zip(files, inputs, strict=True):
        np.save(file, array)
    command = [PROGRAM, "run", path, *files, "--output-dir", folder, "--device", "cpu", *flags]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=300, check=False, **options
    )


def outputs(folder, model, *inputs, flags=()):
    result = attempt(folder, model, *inputs, flags=flags)
    assert result.returncode == 0, result.stderr
    return [np.load(folder / f"output_{i}.npy") for i in range(len(model.graph.output))]


def refusal(folder, model, *inputs, **options):
    result = attempt(folder, model, *inputs, **options)
    assert result.returncode == 2, result.stderr
    return result.stderr


def assert_agrees(folder, model, *inputs, tolerance=1e-5, arranged=list):
    """With ONNX Runtime, whose rewrites are off, on both kinds of kernels."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    names = [each.name for each in session.get_inputs()]
    expected = session.run(None, dict(zip(names, inputs, strict=True)))
    for kernels in ("auto", "eigen"):
        actual = outputs(folder, model, *inputs, flags=["--kernels", kernels])
        for got, wanted in zip(arranged(actual), arranged(expected), strict=True):
            assert got.shape == wanted.shape
            np.testing.assert_allclose(got, wanted, rtol=0, atol=tolerance * np.abs(wanted).max())
