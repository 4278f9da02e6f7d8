"""RoiAlign, DeformConv and GridSample give what ONNX Runtime gives, beyond ONNX's few cases."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from support import run

RANDOM = np.random.default_rng(0)
MAP = RANDOM.uniform(-1, 1, (2, 6, 9, 11)).astype(np.float32)


def uniform(low, high, *shape):
    return RANDOM.uniform(low, high, shape).astype(np.float32)


def check(folder, op, opset, constants, **attributes):
    tensors = [numpy_helper.from_array(each, f"c{i}") for i, each in enumerate(constants)]
    node = helper.make_node(op, ["x", *(each.name for each in tensors)], ["y"], **attributes)
    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, MAP.shape)
    y = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)
    model = helper.make_model(
        helper.make_graph([node], op, [x], [y], tensors),
        opset_imports=[helper.make_opsetid("", opset)],
        ir_version=10,
    )
    onnx.save(model, file := folder / "model.onnx")
    (expected,) = onnxruntime.InferenceSession(file).run(None, {"x": MAP})
    np.testing.assert_allclose(run(file, MAP, folder), expected, rtol=0, atol=2e-5)


@pytest.mark.parametrize("samples", [0, 2])
@pytest.mark.parametrize("mode", ["avg", "max"])
@pytest.mark.parametrize("opset", [11, 16])  # The default coordinates differ.
def test_roi_align(opset, mode, samples, tmp_path):
    corners = uniform(-30, 20, 40, 2)
    boxes = np.hstack([corners, corners + uniform(0.1, 7, 40, 2) ** 2])
    check(
        *(tmp_path, "RoiAlign", opset, [boxes, RANDOM.integers(0, 2, 40)]),
        mode=mode,
        output_height=3,
        output_width=2,
        sampling_ratio=samples,
        spatial_scale=0.5,
    )


def test_deform_conv(tmp_path):
    weights, bias = uniform(-1, 1, 4, 3, 3, 2), uniform(-1, 1, 4)
    offsets, mask = uniform(-3, 3, 2, 36, 5, 10), uniform(0, 1, 2, 18, 5, 10)
    check(
        *(tmp_path, "DeformConv", 19, [weights, offsets, bias, mask]),
        group=2,
        offset_group=3,
        strides=[2, 1],
        dilations=[1, 2],
        pads=[1, 0, 1, 1],
    )


@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_grid_sample(mode, padding, tmp_path):
    grid = uniform(-2.5, 2.5, 2, 7, 8, 2)
    check(tmp_path, "GridSample", 20, [grid], mode=mode, padding_mode=padding)
