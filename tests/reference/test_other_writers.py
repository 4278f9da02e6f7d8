"""Graphs as optimisers, converters and older exporters write them, against ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
import pytest
from graphs import assert_agrees, noise, outputs, parse, refusal

X = noise(2, 4, 6, 8)
TOKENS = noise(2, 5, 32)
BYTES = np.random.default_rng(0).integers(0, 256, 4096, np.uint8)
SIGNED = BYTES[:256].view(np.int8).reshape(32, 8)
WEIGHTS = {
    "kernel": noise(4, 4, 3, 3),
    "four": noise(4),
    "eight": noise(8),
    "row": noise(32),
    "other_row": noise(33)[1:],
    "matrix": noise(32, 8),
    "qkv": noise(32, 96) / 4,
    "qkv_bias": noise(96),
    "signed": SIGNED,
    "step": np.float32(0.01),
    "nibbles": BYTES[:128].reshape(8, 2, 8),
    "steps": noise(16),
    "zeros": BYTES[200:208],
    "zero": np.int64(0),
    "last": np.int64(-1),
    "three": np.int64(3),
    "sizes": np.int64([1, 5]),
}


def model_of(body, x=X, opset=18):
    shape = ",".join(map(str, x.shape))
    used = {name: np.asarray(value) for name, value in WEIGHTS.items() if name in body}
    model = parse(f"g (float[{shape}] x) => (float[] y) {{ {body} }}", opset, **used)
    model.opset_import.add(domain="com.microsoft", version=1)
    return model


@pytest.mark.parametrize(
    "body",
    [
        'y = com.microsoft.FusedConv<activation="Relu", pads=[1,1,1,1]>(x, kernel, four, x)',
        'y = com.microsoft.FusedConv<activation="Clip", activation_params=[0.0,6.0]>(x, kernel)',
        'y = com.microsoft.FusedConv<activation="LeakyRelu", activation_params=[0.3]>(x, kernel)',
        "y = com.microsoft.FusedMatMul<alpha=0.5, transB=1>(x, x)",
        "y = com.microsoft.FusedMatMul<transA=1, transBatchA=1, transBatchB=1>(x, x)",
        "y = com.microsoft.BiasGelu(x, eight)",
        "y = com.microsoft.FastGelu(x, eight)",
        "y = com.microsoft.QuickGelu<alpha=1.5>(x)",
        "y = SimplifiedLayerNormalization<axis=-1, epsilon=0.001>(x, eight)",
        'y = Einsum<equation="bhid,bhjd->bhij">(x, x)',
        'y = Einsum<equation="b c h w, w -> b h c">(x, eight)',
        'y = Einsum<equation="...ij,...kj,j">(x, x, eight)',
        'y = Einsum<equation="bchw,ocij->bohw">(x, kernel)',
        "s = SplitToSequence<axis=3>(x, three)  y = SequenceAt(s, last)",
        "s = SplitToSequence<axis=2>(x, sizes)  y = SequenceAt(s, last)",
        "s = SplitToSequence<axis=1, keepdims=0>(x)  y = SequenceAt(s, three)",
        "s = SplitToSequence<axis=1>(x)  n = SequenceLength(s)  f = Cast<to=1>(n)  y = Mul(x, f)",
        """n = Neg(x)  s = SequenceConstruct(x, n)  r = Relu(x)  t = SequenceInsert(s, r, zero)
           y = ConcatFromSequence<axis=1, new_axis=1>(t)""",
        "e = SequenceEmpty()  s = SequenceInsert(e, x)  y = ConcatFromSequence<axis=0>(s)",
    ],
)
def test_on_maps(tmp_path, body):
    assert_agrees(tmp_path, model_of(body), X)


@pytest.mark.parametrize(
    "body",
    [
        "y = com.microsoft.Attention<num_heads=4>(x, qkv, qkv_bias)",
        "y = com.microsoft.SkipLayerNormalization<epsilon=0.01>(x, x, row, other_row, row)",
        "y = com.microsoft.MatMulNBits<K=32, N=8, bits=4, block_size=16>(x, nibbles, steps)",
        "y = com.microsoft.MatMulNBits<K=32, N=8, bits=4, block_size=16>(x, nibbles, steps, zeros)",
        """f = Flatten<axis=2>(x)
           y = com.microsoft.FusedGemm<activation="LeakyRelu", activation_alpha=0.1>(f, matrix)""",
    ],
)
def test_on_tokens(tmp_path, body):
    assert_agrees(tmp_path, model_of(body, TOKENS), TOKENS)


@pytest.mark.parametrize(
    "body",
    [
        "y = ImageScaler<scale=0.5, bias=[1.0,2.0,3.0,4.0]>(x)",
        "y = Affine<alpha=2.0, beta=3.0>(x)",
        "y = Scale<scale=2.0>(x)",
        "y = Crop<border=[1,2,3,1]>(x)",
        "y = Crop<border=[1,2,0,0], scale=[3,4]>(x)",
    ],
)
def test_early_experiments(tmp_path, body):
    assert_agrees(tmp_path, model_of(body, opset=7), X)


def optimised(folder, model, level):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
    options.optimized_model_filepath = str(folder / "optimised.onnx")
    options.log_severity_level = 3
    onnxruntime.InferenceSession(model.SerializeToString(), options)
    return onnx.load(folder / "optimised.onnx")


def test_what_the_optimiser_makes_of_dynamic_quantisation(tmp_path):
    body = """q, s, z = DynamicQuantizeLinear(x)  sums = MatMulInteger(q, signed, z)
              f = Cast<to=1>(sums)  both = Mul(s, step)  m = Mul(f, both)  y = Add(m, eight)"""
    original = model_of(body, TOKENS)
    fused = optimised(tmp_path, original, "ORT_ENABLE_EXTENDED")
    assert [node.op_type for node in fused.graph.node] == ["DynamicQuantizeMatMul"]
    expected = outputs(tmp_path, original, TOKENS)[0]
    np.testing.assert_allclose(outputs(tmp_path, fused, TOKENS)[0], expected, atol=1e-5)


def test_a_layout_for_one_processor_is_refused_with_the_cure(tmp_path):
    model = model_of("y = com.microsoft.nchwc.ReorderInput(x)")
    model.opset_import.add(domain="com.microsoft.nchwc", version=1)
    assert "ORT_ENABLE_EXTENDED" in refusal(tmp_path, model, X)


def test_bfloat16_is_computed_in_float(tmp_path):
    model = model_of("b = Cast<to=16>(x)  m = Mul(b, w)  y = Cast<to=1>(m)")
    model.graph.initializer.append(onnx.helper.make_tensor("w", 16, [8], np.arange(8) / 4))
    np.testing.assert_allclose(outputs(tmp_path, model, X)[0], X * np.arange(8) / 4, atol=1e-6)


def test_bytes_are_resized_before_they_are_cast(tmp_path):
    text = """g (uint8[1,4,4,3] x) => (float[] y)
        { r = Resize<mode="linear">(x, , , to)  y = Cast<to=1>(r) }"""
    model = parse(text, to=np.int64([1, 7, 9, 3]))
    assert_agrees(tmp_path, model, BYTES[:48].reshape(1, 4, 4, 3), tolerance=1.01 / 200)


def test_a_zipmap_gives_its_scores(tmp_path):
    text = """g (float[1,2,1,1] x) => (seq(map(string, float)) y)
        { f = Flatten(x)  y = ai.onnx.ml.ZipMap<classlabels_strings=["cat", "dog"]>(f) }"""
    model = parse(text)
    model.opset_import.add(domain="ai.onnx.ml", version=1)
    scores = np.float32([0.25, 0.75])
    assert outputs(tmp_path, model, scores.reshape(1, 2, 1, 1))[0].tolist() == [[0.25, 0.75]]
