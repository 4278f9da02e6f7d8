"""Tensor files as NumPy writes and reads them."""

import numpy as np
import onnx
import pytest
from onnx import helper
from support import infer, run

SHAPE = (2, 3, 4, 5)


def identity(array, folder):
    element = helper.np_dtype_to_tensor_dtype(array.dtype)
    x, y = (helper.make_tensor_value_info(name, element, array.shape) for name in "xy")
    graph = helper.make_graph([helper.make_node("Identity", ["x"], ["y"])], "identity", [x], [y])
    path = folder / "identity.onnx"
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]), path)
    return path


def counting(shape, element="float32"):
    return np.arange(1, 1 + np.prod(shape, dtype=int)).reshape(shape).astype(element)


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("element", ["float32", "float64", "int32", "int64", "uint8"])
@pytest.mark.parametrize("endian", "<>")
@pytest.mark.parametrize("order", "CF")
def test_storage_order_does_not_matter(element, endian, order, tmp_path):
    array = counting(SHAPE, element)
    stored = array.astype(array.dtype.newbyteorder(endian), order=order)
    assert_same(run(identity(array, tmp_path), stored, tmp_path), array)


@pytest.mark.parametrize("shape", [(), (1,), (7,), (0, 3)])
def test_shapes_with_their_own_spelling(shape, tmp_path):
    array = counting(shape)
    assert_same(run(identity(array, tmp_path), array, tmp_path), array)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_format_version(version, tmp_path):
    array = counting(SHAPE)
    with (tmp_path / "input.npy").open("wb") as file:
        np.lib.format.write_array(file, array, version=version)
    infer("run", identity(array, tmp_path), tmp_path / "input.npy", "--output-dir", tmp_path)
    assert_same(np.load(tmp_path / "output_0.npy"), array)
