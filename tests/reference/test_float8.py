"""QuantizeLinear and DequantizeLinear with float8 levels."""

import re

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_cases import package_cases
from support import infer, run

FORMATS = ["FLOAT8E4M3FN", "FLOAT8E4M3FNUZ", "FLOAT8E5M2", "FLOAT8E5M2FNUZ"]
ONE = numpy_helper.from_array(np.float32(1), "one")


def every_code(name):
    dtype = helper.tensor_dtype_to_np_dtype(getattr(TensorProto, name))
    return np.arange(256, dtype=np.uint8).view(dtype)


def saved(folder, nodes, constants, shape):
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)
    y = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
    model = helper.make_model(
        helper.make_graph(nodes, "float8", [x], [y], constants),
        opset_imports=[helper.make_opsetid("", 21)],
        ir_version=10,
    )
    onnx.save(model, file := folder / "model.onnx")
    return file


@pytest.mark.parametrize("name", FORMATS)
def test_every_code_is_read(name, tmp_path):
    nodes = [
        helper.make_node("DequantizeLinear", ["codes", "one"], ["values"]),
        helper.make_node("Mul", ["x", "values"], ["y"]),
    ]
    file = saved(tmp_path, nodes, [numpy_helper.from_array(every_code(name), "codes"), ONE], [256])
    actual = run(file, np.ones(256, np.float32), tmp_path)
    np.testing.assert_array_equal(actual, every_code(name).astype(np.float32))


@pytest.mark.parametrize("saturate", [0, 1])
@pytest.mark.parametrize("name", FORMATS)
def test_rounding_at_and_beside_every_tie(name, saturate, tmp_path):
    codes = every_code(name)
    values = np.unique(codes.astype(np.float32))
    values = values[np.isfinite(values)]
    beyond = values[-1] + (values[-1] - values[-2]) / 2
    ties = np.concatenate([(values[1:] + values[:-1]) / 2, [beyond, -beyond]])
    extremes = np.float32([1e30, np.inf, -np.inf, np.nan])
    x = np.concatenate(
        [values, ties, np.nextafter(ties, 0), np.nextafter(ties, 2 * ties), extremes]
    )
    to = getattr(TensorProto, name)
    nodes = [
        helper.make_node("QuantizeLinear", ["x", "one"], ["q"], output_dtype=to, saturate=saturate),
        helper.make_node("DequantizeLinear", ["q", "one"], ["y"]),
    ]
    bounded = np.clip(x, values[0], values[-1]) if saturate else x
    with np.errstate(invalid="ignore"):
        expected = bounded.astype(codes.dtype).astype(np.float32)
    np.testing.assert_array_equal(
        run(saved(tmp_path, nodes, [ONE], x.shape), x, tmp_path), expected
    )


def test_onnx_cases_with_their_levels_kept_inside(tmp_path):
    """A model's inputs and outputs cannot be float8, so these become constants and floats."""
    cases = [c for c in package_cases() if re.match(r"test_(de)?quantizelinear_e[45]m", c.name)]
    assert len(cases) >= 6
    for case in cases:
        graph = onnx.GraphProto.FromString(case.model.graph.SerializeToString())
        for declared, data in zip(graph.input, case.inputs, strict=True):
            graph.initializer.append(onnx.load_tensor_from_string(data))
            graph.initializer[-1].name = "levels" if declared.name == "x" else declared.name
        (node,) = graph.node
        node.input[0], node.output[0] = "levels", "result"
        nodes = [node]
        if node.op_type == "QuantizeLinear":
            nodes.append(helper.make_node("DequantizeLinear", ["result", "one"], ["floats"]))
        nodes.append(helper.make_node("Mul", [nodes[-1].output[0], "x"], ["y"]))
        file = saved(tmp_path, nodes, [*graph.initializer, ONE], [1])
        actual = run(file, np.ones(1, np.float32), tmp_path)
        np.testing.assert_array_equal(actual, case.outputs[0].astype(np.float32), case.name)


def test_a_network_matches_onnx_runtime(tmp_path):
    random = np.random.default_rng(0)
    float8 = every_code("FLOAT8E4M3FN").dtype
    arrays = {
        "levels": random.uniform(-400, 400, (5, 3, 3, 3)).astype(float8),
        "weight_scales": random.uniform(1e-3, 2e-3, 5).astype(np.float32),
        "scale": np.float32(0.01),
        "zero": np.zeros((), float8),
        "scales": random.uniform(0.01, 0.02, 5).astype(np.float32),
        "zeros": np.zeros(5, float8),
    }
    nodes = [
        helper.make_node("QuantizeLinear", ["x", "scale", "zero"], ["q"]),
        helper.make_node("DequantizeLinear", ["q", "scale", "zero"], ["rounded"]),
        helper.make_node("DequantizeLinear", ["levels", "weight_scales"], ["weights"], axis=0),
        helper.make_node("Conv", ["rounded", "weights"], ["sums"]),
        helper.make_node("QuantizeLinear", ["sums", "scales", "zeros"], ["r"]),
        helper.make_node("DequantizeLinear", ["r", "scales", "zeros"], ["y"]),
    ]
    x = random.uniform(-1, 1, (1, 3, 7, 7)).astype(np.float32)
    constants = [numpy_helper.from_array(array, name) for name, array in arrays.items()]
    file = saved(tmp_path, nodes, constants, x.shape)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    (expected,) = onnxruntime.InferenceSession(file, options).run(None, {"x": x})
    np.testing.assert_allclose(run(file, x, tmp_path), expected, rtol=1e-6)
    assert "Conv 3x3" in infer("inspect", file)
