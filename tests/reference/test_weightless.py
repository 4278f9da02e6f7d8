"""models/weightless.py, on a safetensors file of one tensor."""

import json

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper
from support import run
from weightless import point_into

BIAS = np.array([1, 2, 3], np.float32)


@pytest.fixture
def weights(tmp_path):
    entry = {"dtype": "F32", "shape": [3], "data_offsets": [0, BIAS.nbytes]}
    header = json.dumps({"__metadata__": {"format": "pt"}, "bias": entry}).encode()
    path = tmp_path / "model.safetensors"
    path.write_bytes(len(header).to_bytes(8, "little") + header + BIAS.tobytes())
    return path


def adder(name, values):
    x, y = (helper.make_tensor_value_info(each, TensorProto.FLOAT, [3]) for each in "xy")
    nodes = [
        helper.make_node("Add", ["x", name], ["sum"]),
        helper.make_node("Relu", ["sum"], ["y"]),
    ]
    graph = helper.make_graph(nodes, "adder", [x], [y], [numpy_helper.from_array(values, name)])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)])


def test_the_graph_reads_its_weights_from_the_file(weights, tmp_path):
    model = adder("bias", BIAS)
    point_into(model, weights)
    graph = model.SerializeToString()
    assert BIAS.tobytes() not in graph
    (tmp_path / "model.onnx").write_bytes(graph)
    output = run(tmp_path / "model.onnx", np.full(3, 10, np.float32), tmp_path)
    assert output.tolist() == [11, 12, 13]


@pytest.mark.parametrize(("name", "values"), [("other", BIAS), ("bias", 2 * BIAS)])
def test_refuses_a_weight_that_the_file_lacks(weights, name, values):
    with pytest.raises(ValueError, match=f"does not hold '{name}'"):
        point_into(adder(name, values), weights)
