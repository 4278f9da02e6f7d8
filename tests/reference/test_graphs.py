"""Functions, branches, inputs that decide shapes, and the types that are computed in float."""

import numpy as np
from graphs import assert_agrees, noise, outputs, parse, refusal

FUNCTION = '<domain: "my", opset_import: ["": 18, "my": 1]>'


def test_functions_call_each_other_with_attributes_and_defaults(tmp_path):
    text = f"""g (float[1,4,5,5] x) => (float[1,4,5,5] y)
        {{ a = my.Block<slope=0.5>(x, w, b)  c = my.Block(a, w)  y = my.Leak(c) }}
        {FUNCTION} Block <slope: float = 0.25> (x, w, b) => (y)
        {{ c = Conv(x, w, b)  two = Constant<value=float {{2}}>()  d = Mul(c, two)
           y = my.Leak<amount: float = @slope>(d) }}
        {FUNCTION} Leak <amount> (x) => (y) {{ y = LeakyRelu<alpha: float = @amount>(x) }}"""
    w, b, x = noise(4, 4, 1, 1), noise(4), noise(1, 4, 5, 5)

    def leak(value, slope):
        return np.where(value < 0, slope * value, value)

    def mix(value):
        return np.einsum("oi,nihw->nohw", w[:, :, 0, 0], value)

    expected = leak(leak(2 * mix(leak(2 * (mix(x) + b[:, None, None]), 0.5)), 0.25), 0.01)
    np.testing.assert_allclose(outputs(tmp_path, parse(text, w=w, b=b), x)[0], expected, atol=1e-5)


def test_overloads_and_a_function_of_an_older_opset(tmp_path):
    old = FUNCTION.replace("18", "11")
    text = f"""g (float[1,2,2] x) => (float[1,2,2] y, float[1,2,2] z) {{ y = my.F(x) z = my.F(x) }}
        {FUNCTION} F (x) => (y) {{ y = Softmax(x) }}  {old} F (x) => (y) {{ y = Softmax(x) }}"""
    model = parse(text)
    model.functions[1].overload = model.graph.node[1].overload = "old"
    y, z = outputs(tmp_path, model, np.zeros((1, 2, 2), np.float32))
    assert (y.max(), z.max()) == (0.5, 0.25)


def test_an_unsupported_node_is_named_with_its_call(tmp_path):
    text = f"""g (float[2] x) => (float[2] y) {{ y = my.F(x) }}
               {FUNCTION} F (x) => (inner) {{ inner = Mystery(x) }}"""
    assert "Mystery 'y/inner': the operator" in refusal(tmp_path, parse(text), noise(2))


def test_the_branch_that_is_not_taken_does_not_count(tmp_path):
    text = """g (float[2] x) => (float[2] y) { y = If(yes) <
        then_branch = a () => (float[2] t) { t = Neg(x) },
        else_branch = b () => (float[2] e) { m = Mystery(x)  e = MatMul(m, x) }> }"""
    assert outputs(tmp_path, parse(text, yes=np.array(True)), np.float32([1, 2]))[0][1] == -2
    assert "Mystery" in refusal(tmp_path, parse(text, yes=np.array(False)), noise(2))


def test_a_condition_on_a_shape_is_settled_for_each_plan(tmp_path):
    text = """g (float[N,4,3,3] x) => (float[] y) {
        c = Conv(x, w)  n = Shape<end=1>(c)  single = Equal(n, one)
        y = If(single) <
          then_branch = a () => (float[] t) { t = Squeeze(c, zero) },
          else_branch = b () => (float[] e) {
            many = Greater(n, two)
            e = If(many) <then_branch = m () => (float[] u) { u = Conv(c, w) },
                          else_branch = f () => (float[] v) { v = Relu(c) }> }> }"""
    numbers = {name: np.int64([i]) for i, name in enumerate(["zero", "one", "two"])}
    for batch in (1, 2, 3):
        assert_agrees(tmp_path, parse(text, w=noise(4, 4, 1, 1), **numbers), noise(batch, 4, 3, 3))


def test_an_index_out_of_range_at_run_time_names_its_node(tmp_path):
    model = parse("g (int64[2] i) => (float[2] y) { y = Gather(w, i) }", w=noise(3))
    assert "node 'y' (Gather): index 3 is outside" in refusal(tmp_path, model, np.int64([0, 3]))


def test_bytes_in_and_classes_out(tmp_path):
    text = """g (uint8[N,H,W,3] x) => (int64[N,?,?] y, float[N,8,?,?] scores) {
        t = Transpose<perm=[0,3,1,2]>(x)  f = Cast<to=1>(t)  c = Conv(f, w)
        scores = Resize<mode="linear">(c, "", scales)  y = ArgMax<axis=1, keepdims=0>(scores) }"""
    model = parse(text, w=noise(8, 3, 3, 3), scales=np.float32([1, 1, 2, 2]))
    pixels = np.random.default_rng(1).integers(256, size=(2, 9, 7, 3), dtype=np.uint8)
    assert_agrees(tmp_path, model, pixels)


def test_float16_is_computed_in_float32(tmp_path):
    every_half = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    text = "g (float16[?] x) => (float16[?] y, float16[?] z) { y = Identity(x)  z = Add(w, w) }"
    y, z = outputs(tmp_path, parse(text, w=every_half), every_half.astype(">f2"))
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(y, every_half.astype(np.float32))
        np.testing.assert_array_equal(z, 2 * every_half.astype(np.float32))


def test_a_quantised_convolution(tmp_path):
    text = """g (float[1,4,6,6] x) => (float[1,8,4,4] y) {
        q = QuantizeLinear(x, scale, zero)  d = DequantizeLinear(q, scale, zero)
        v = DequantizeLinear<axis=0>(w, scales)  b = DequantizeLinear(bias, scale)
        y = Conv(d, v, b) }"""
    model = parse(
        text,
        scale=np.array(0.013, np.float32),
        zero=np.array(100, np.uint8),
        w=(noise(8, 4, 3, 3) * 30).astype(np.int8),
        scales=np.abs(noise(8)) / 50,
        bias=(noise(8) * 100).astype(np.int32),
    )
    assert_agrees(tmp_path, model, noise(1, 4, 6, 6))


def test_dynamic_quantisation_as_in_hugging_face_exports(tmp_path):
    text = """g (float[2,5,16] x) => (float[2,5,8] y) {
        q, scale, zero = DynamicQuantizeLinear(x)  p = MatMulInteger(q, w, zero, zeros)
        f = Cast<to=1>(p)  y = Mul(f, scale) }"""
    w = (noise(16, 8) * 20 + 100).astype(np.uint8)
    assert_agrees(tmp_path, parse(text, w=w, zeros=w[0]), noise(2, 5, 16))


def test_sizes_that_overflow_name_their_node(tmp_path):
    model = parse("g (float[1] x) => (float[] y) { y = Expand(x, s) }", s=np.int64([1 << 62, 4]))
    assert "node 'y' (Expand): the shape" in refusal(tmp_path, model, noise(1))
    model = parse("g (float[1] x) => (float[] y) { y = Add(x, w) }", w=noise(1))
    model.graph.initializer[0].dims[:] = [1 << 32, 1 << 32]
    assert "tensor 'w': the shape" in refusal(tmp_path, model, noise(1))


def test_a_cycle_through_a_branch(tmp_path):
    text = """g (float[1] x) => (float[1] y) { y = If(c) <
        then_branch = a () => (float[1] t) { t = Neg(y) },
        else_branch = b () => (float[1] e) { e = Neg(x) }> }"""
    model = parse(text, c=np.array(True))
    assert "is in a cycle" in refusal(tmp_path, model, noise(1))
