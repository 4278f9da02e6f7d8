"""What other runtimes have got wrong, through the whole program."""

import json

import numpy as np
import pytest
from graphs import assert_agrees, noise, outputs, parse, refusal
from PIL import Image
from support import infer

MAP = "g (float[N,4,H,W] x) => (float[?,?,?,?] y)"


@pytest.mark.parametrize("size", [(7, 9), (8, 5)])
@pytest.mark.parametrize("mode", ["SAME_UPPER", "SAME_LOWER"])
def test_same_padding_with_stride_2(tmp_path, mode, size):
    window = f'auto_pad="{mode}", strides=[2,2]'
    body = f"""{{ c = Conv<{window}>(x, w)
                  d = Conv<{window}, group=8>(c, v)
                  y = MaxPool<{window}, kernel_shape=[2,3]>(d) }}"""
    model = parse(MAP + body, w=noise(8, 4, 4, 3), v=noise(8, 1, 3, 3))
    assert_agrees(tmp_path, model, noise(2, 4, *size))


def test_asymmetric_pads(tmp_path):
    body = """{ c = Conv<pads=[0,2,1,0]>(x, w)
                t = ConvTranspose<pads=[1,0,0,2], strides=[2,3], output_padding=[1,0]>(c, w)
                y = AveragePool<pads=[2,0,0,1], kernel_shape=[3,3]>(t) }"""
    assert_agrees(tmp_path, parse(MAP + body, w=noise(8, 4, 3, 3)), noise(1, 4, 7, 6))


@pytest.mark.parametrize("opset", [10, 18, 19])
def test_ceil_mode_counts_padding_and_nothing_beyond_it(tmp_path, opset):
    body = """{ y = AveragePool<kernel_shape=[1,3], strides=[1,2], pads=[0,1,0,1], ceil_mode=1,
                               count_include_pad=1>(x) }"""
    x = np.tile(np.float32([3, 6, 9, 12]), (1, 4, 1, 1))
    assert outputs(tmp_path, parse(MAP + body, opset), x)[0][0, 3, 0].tolist() == [3, 9, 6]


def test_optional_inputs_with_no_name(tmp_path):
    body = """{ c = Conv(x, w, "")
                d = Clip(c, "", top)
                p = Pad(d, pads, "", axes)
                y = Resize(p, "", "", sizes) }"""
    integers = {"pads": [1, 2], "axes": [3], "sizes": [1, 4, 8, 12]}
    constants = {name: np.int64(values) for name, values in integers.items()}
    model = parse(MAP + body, w=noise(4, 4, 1, 1), top=np.array(0.5, np.float32), **constants)
    assert_agrees(tmp_path, model, noise(1, 4, 4, 3))


@pytest.mark.parametrize(
    ("op", "moved_in"), [("ReduceSum", 13), ("ReduceMax", 18), ("ReduceL2", 18), ("Unsqueeze", 13)]
)
def test_axes_as_an_attribute_and_as_an_input(tmp_path, op, moved_in):
    head = MAP + "{ c = Conv(x, w) "
    weights = noise(8, 4, 1, 1)
    old = parse(head + f"y = {op}<axes=[1,-1]>(c) }}", moved_in - 1, w=weights)
    new = parse(head + f"y = {op}(c, axes) }}", moved_in, w=weights, axes=np.int64([1, -1]))
    for model in (old, new):
        assert_agrees(tmp_path, model, noise(2, 4, 3, 5))


@pytest.mark.parametrize("opset", [9, 12, 13])
@pytest.mark.parametrize("attributes", ["", "<axis=2>"])
def test_softmax_before_and_after_opset_13(tmp_path, opset, attributes):
    body = f"{{ c = Conv(x, w) y = Softmax{attributes}(c) }}"
    assert_agrees(tmp_path, parse(MAP + body, opset, w=noise(8, 4, 1, 1)), noise(2, 4, 3, 5))


@pytest.mark.parametrize("attributes", ["", "<alpha=0.1666667>", "<alpha=0.4, beta=0.3>"])
def test_hard_sigmoid_keeps_its_alpha_when_fused(tmp_path, attributes):
    body = f"{{ c = Conv(x, w) h = HardSigmoid{attributes}(c) y = Mul(c, h) }}"
    assert_agrees(tmp_path, parse(MAP + body, w=noise(8, 4, 1, 1)), noise(1, 4, 3, 5))


def test_initializers_that_are_listed_as_inputs_too(tmp_path):
    text = "g (float[8,4,1,1] w, float[1,4,3,5] x) => (float[1,8,3,5] y) { y = Conv(x, w) }"
    assert_agrees(tmp_path, parse(text, 7, w=noise(8, 4, 1, 1)), noise(1, 4, 3, 5))


@pytest.mark.parametrize("batch", ["1", "N"])
def test_many_pictures_for_a_batch_of_1_baked_into_a_reshape(tmp_path, batch):
    text = f"""g (float[{batch},3,8,8] x) => (float[{batch},3] y)
               {{ p = GlobalAveragePool(x) r = Reshape(p, flat) y = MatMul(r, w) }}"""
    model = parse(text, flat=np.int64([1, -1]), w=np.eye(3, dtype=np.float32))
    assert "[3, 3, 8, 8]" in refusal(tmp_path, model, noise(3, 3, 8, 8))
    pictures = [tmp_path / f"{i}.png" for i in range(20)]
    for i, path in enumerate(pictures):
        Image.new("RGB", (8, 8), ["red", "lime", "blue"][i % 3]).save(path)
    lines = infer(tmp_path / "model.onnx", *pictures, "--json").splitlines()
    best = [json.loads(line)["predictions"][0]["index"] for line in lines]
    assert best == [i % 3 for i in range(20)]
