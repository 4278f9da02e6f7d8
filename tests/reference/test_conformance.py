"""Every case of ONNX's that docs/operators.md claims passes, and the others are listed refusals."""

import re
import subprocess
from collections import Counter

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.numpy_helper import to_array
from onnx_cases import debian_cases, package_cases
from support import PROGRAM, ROOT

TABLE = (ROOT / "docs/operators.md").read_text().split("<!--")[1]
CLAIMED_OPERATORS = set(re.findall(r"`(\w+)`", TABLE))
CLAIMED_TYPES = {"float", "float16", "double", "int8", "uint8", "int32", "int64", "bool"}
CLAIMED_TYPES.add("bfloat16")
# The table's column of limits, as infer words them.
STATED_LIMITS = {
    "Attention": r"input \d|output \d|the attribute",
    "BatchNormalization": "training mode",
    "DequantizeLinear": "the attribute 'block_size'",
    "Dropout": "the mask output|training mode",
    "GridSample": "data of 5 axes",
    "QuantizeLinear": "the attribute 'block_size'",
    "Loop": "sequence",
    "ScatterElements": "the reduction 'mean'",
    "ScatterND": "the reduction 'mean'",
}
# Operators that the table gives for floats only.
FOR_FLOATS_ONLY = r"(float64|u?int\d+) data is not supported"
# Debian's copy expects what ONNX has since corrected. The package's cases of these names must pass.
CORRECTED = r"test_resize_downsample_scales_\w+_align_corners|test_\w+window_\w*expanded"
CORRECTED += r"|test_cast\w+BFLOAT16\w*"  # It stores those as uint16.
# Their expected results are written out to four decimals.
FOUR_DECIMALS = {"test_averagepool_2d_ceil_last_window_starts_on_pad"}
FOUR_DECIMALS |= {"test_roialign_aligned_false", "test_roialign_aligned_true"}
# It divides by taps beyond the padding, which ONNX's other cases and PyTorch leave out.
DISPUTED = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"


def listed_refusals(source):
    file = ROOT / "tests/ops/refusals" / ("package.txt" if source == "package" else "debian.txt")
    return {line for line in file.read_text().splitlines() if not line.startswith("#")}


def expected_outputs(case):
    if case.name != DISPUTED:
        return case.outputs
    session = onnxruntime.InferenceSession(case.model.SerializeToString())
    return session.run(None, {"x": to_array(onnx.load_tensor_from_string(case.inputs[0]))})


def nodes_of(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes_of(attribute.g)


def unclaimed_names(model):
    """The operators and types in the model that infer does not claim."""
    nodes = list(nodes_of(model.graph))
    declared = [value.type for value in (*model.graph.input, *model.graph.output)]
    attributes = [attribute for node in nodes for attribute in node.attribute]
    numbers = [each.tensor_type.elem_type for each in declared if each.HasField("tensor_type")]
    numbers += [tensor.data_type for tensor in model.graph.initializer]
    numbers += [each.t.data_type for each in attributes if each.HasField("t")]
    numbers += [each.i for each in attributes if each.name == "to"]
    names = {onnx.TensorProto.DataType.Name(number).lower() for number in numbers} - CLAIMED_TYPES
    if not all(each.HasField("tensor_type") for each in declared):
        names.add("not a tensor")
    return names | {n.op_type for n in nodes if n.domain or n.op_type not in CLAIMED_OPERATORS}


def is_stated(message, model):
    operators = {node.op_type for node in nodes_of(model.graph)}
    return any(re.search(STATED_LIMITS[op], message) for op in operators & set(STATED_LIMITS))


def verdict(case, folder):
    model = folder / "model.onnx"
    model.write_bytes(case.model.SerializeToString())
    inputs = [folder / f"input_{i}.pb" for i in range(len(case.inputs))]
    for path, contents in zip(inputs, case.inputs, strict=True):
        path.write_bytes(contents)
    command = [PROGRAM, "run", model, *inputs, "--output-dir", folder, "--device", "cpu"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    if result.returncode != 0:
        message = result.stderr.replace(str(model), "")
        assert result.returncode == 2, message
        assert "is not supported" in message, message
        if any(name in message for name in unclaimed_names(case.model)):
            return "refused by name"
        assert is_stated(message, case.model) or re.search(FOR_FLOATS_ONLY, message), message
        return "refused by a stated limit"

    for i, expected in enumerate(expected_outputs(case)):
        actual = np.load(folder / f"output_{i}.npy")
        is_half = expected.dtype.name in ("float16", "bfloat16")
        unit = 8 if expected.dtype.name == "bfloat16" else 1
        assert actual.dtype == (np.float32 if is_half else expected.dtype)
        assert actual.shape == expected.shape
        expected = expected.astype(actual.dtype)
        if expected.dtype.kind != "f":
            np.testing.assert_array_equal(actual, expected)
            continue
        # The expected results were rounded at each step to a float16's 11 bits, or a bfloat16's 8.
        scale = np.abs(expected[np.isfinite(expected)], dtype=float).max(initial=1e-2)
        bound = 1e-4 if case.name in FOUR_DECIMALS else scale * (2e-3 * unit if is_half else 1e-5)
        np.testing.assert_allclose(actual, expected, rtol=0, atol=bound)
    return "passed"


@pytest.mark.parametrize("source", ["node", "pytorch-converted", "pytorch-operator", "package"])
def test_cases(source, tmp_path):
    counts = Counter()
    failures = []
    listed = listed_refusals(source)
    for case in package_cases() if source == "package" else debian_cases(source):
        if source == "node" and re.fullmatch(CORRECTED, case.name):
            continue
        try:
            counts[outcome := verdict(case, tmp_path)] += 1
            assert (outcome != "passed") == (case.name in listed), f"{outcome}, against the list"
        except AssertionError as error:
            failures.append(f"{case.name}: {' '.join(str(error).split())[:300]}")
    print(source, dict(counts))
    assert not failures, "\n".join(failures)
    assert counts["passed"] > 0
