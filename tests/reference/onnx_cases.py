"""ONNX's own test cases, from Debian's libonnx-testdata and from the onnx package."""

import os
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

DEBIAN_DATA = Path(os.environ.get("INFER_TEST_ONNX_DATA", "/usr/share/libonnx-testdata/data"))


@dataclass
class Case:
    name: str
    model: onnx.ModelProto
    inputs: list  # Serialised protos.
    outputs: list  # Arrays, or None for what is no tensor.


def _array(data):
    try:
        return numpy_helper.to_array(onnx.load_tensor_from_string(data))
    except Exception:  # A sequence or an optional, which no claimed case has.
        return None


def debian_cases(kind):
    for folder in sorted((DEBIAN_DATA / kind).iterdir()):

        def files(role, data=folder / "test_data_set_0"):
            count = len(list(data.glob(f"{role}_*.pb")))
            return [(data / f"{role}_{i}.pb").read_bytes() for i in range(count)]

        model = onnx.load(folder / "model.onnx")
        yield Case(folder.name, model, files("input"), [_array(f) for f in files("output")])


def _serialised(value):
    if isinstance(value, np.ndarray | np.generic):
        value = numpy_helper.from_array(np.asarray(value))
    return value.SerializeToString() if isinstance(value, onnx.TensorProto) else b""


def package_cases():
    """The package holds the code that makes its cases, for the newest opset."""
    from onnx.backend.test.case import node

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = node.collect_testcases(None)
    for case in cases:
        inputs, outputs = case.data_sets[0]
        expected = [_array(_serialised(output)) for output in outputs]
        yield Case(case.name, case.model, [_serialised(value) for value in inputs], expected)
