"""Recurrent layers against ONNX Runtime, in the forms that ONNX's own cases leave out."""

import numpy as np
import onnx
import pytest
from graphs import assert_agrees, noise, outputs, parse, refusal
from onnxruntime.quantization import quantize_dynamic

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def layer(op, size, batch, attributes="", *, rest=""):
    directions = 2 if "bidirectional" in attributes else 1
    width = GATES[op] * size
    results = ["y", "h", "c"][: 3 if op == "LSTM" else 2]
    text = f"""g (float[7,{batch},5] x) => ({", ".join(f"float[] {name}" for name in results)})
        {{ {", ".join(results)} = {op}<hidden_size={size}{attributes}>(x, w, r{rest}) }}"""
    weights = {
        "w": noise(directions, width, 5) / 2,
        "r": noise(directions, width, size) / np.float32(size**0.5),
        "b": noise(directions, 2 * width),
        "lengths": np.int32([7, 2, 5][:batch]),
        "h0": noise(directions, batch, size),
        "c0": -noise(directions, batch, size) / 2,
        "p": noise(directions, 3 * size),
    }
    used = {"w", "r", *rest.split(", ")}
    return parse(text, **{name: array for name, array in weights.items() if name in used})


BOTH = ', direction="bidirectional"'
FORMS = [
    ("LSTM", BOTH, ", b, lengths, h0, c0, p"),
    ("LSTM", ', direction="reverse"', ""),
    (
        "LSTM",
        ', activations=["HardSigmoid","Tanh","Relu"],'
        " activation_alpha=[0.3], activation_beta=[0.4]",
        ", b",
    ),
    ("LSTM", ", clip=0.8", ", b"),
    ("GRU", BOTH + ", linear_before_reset=1", ", b, lengths, h0"),
    ("GRU", BOTH, ", b, lengths, h0"),
    ("RNN", BOTH, ", b, lengths, h0"),
]


@pytest.mark.parametrize(("op", "attributes", "rest"), FORMS)
def test_each_form_agrees(tmp_path, op, attributes, rest):
    for size, batch in [(3, 3), (101, 1)]:
        assert_agrees(tmp_path, layer(op, size, batch, attributes, rest=rest), noise(7, batch, 5))


def test_the_quantised_lstm_is_no_further_from_floats_than_onnx_runtime(tmp_path):
    model, x = layer("LSTM", 32, 2, BOTH, rest=", b"), noise(7, 2, 5)
    exact = outputs(tmp_path, model, x)[0]
    for per_channel in (False, True):
        onnx.save(model, tmp_path / "floats.onnx")
        # Without VNNI, ONNX Runtime's sums saturate unless the weights have only 7 bits.
        quantize_dynamic(
            tmp_path / "floats.onnx",
            tmp_path / "q.onnx",
            per_channel=per_channel,
            reduce_range=True,
        )
        quantised = onnx.load(tmp_path / "q.onnx")
        assert "DynamicQuantizeLSTM" in {node.op_type for node in quantised.graph.node}
        # Its activations have 8 bits, and ours 24.
        assert_agrees(tmp_path, quantised, x, tolerance=0.03)
        np.testing.assert_allclose(outputs(tmp_path, quantised, x)[0], exact, atol=0.03)


def test_weights_that_do_not_fit_are_named(tmp_path):
    model = layer("GRU", 3, 1)
    model.graph.initializer[1].CopyFrom(onnx.numpy_helper.from_array(noise(1, 8, 3), "r"))
    assert "R must be float32[9, 3]" in refusal(tmp_path, model, noise(7, 1, 5))
