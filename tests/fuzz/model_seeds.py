"""Writes seeds for model_fuzzer into the folder that the argument names: each operator's cases,
with their weights made constant, and short networks of the kinds that the passes rewrite."""

import sys
from pathlib import Path

import numpy as np
import onnx

sys.path.append(str(Path(__file__).parents[1] / "reference"))
from graphs import noise, parse
from onnx_cases import debian_cases, package_cases

MY = '<domain: "my", opset_import: ["": 18, "my": 1]>'
WEIGHTS = {
    "dense": noise(8, 8, 3, 3),
    "point": noise(8, 8, 1, 1),
    "depth": noise(8, 1, 3, 3),
    "half": noise(8, 4, 3, 3),
    "up": noise(8, 8, 2, 2),
    "matrix": noise(8, 8),
    "row": np.abs(noise(8)),
    "pair": noise(2),
    "column": noise(8, 1, 1),
    "bytes": noise(8, 8, 1, 1).astype(np.int8),
    "zero_point": np.array(3, np.uint8),
    "scales": np.float32([1, 1, 2, 2]),
    "yes": np.array(True),
    **{
        name: np.array(value, np.float32)
        for name, value in {"zero": 0, "p5": 0.5, "one": 1, "two": 2, "three": 3, "six": 6}.items()
    },
    "root2": np.array(2**0.5, np.float32),
    "last": np.int64([-1]),
    "pixels": np.int64([2, 3]),
    "pads": np.int64([0, 0, 1, 1, 0, 0, 1, 1]),
    "grouped": np.int64([0, 2, -1]),
    "split": np.int64([0, 2, 4, 6, 6]),
    "whole": np.int64([0, 8, 6, 6]),
}
# Each follows `c = Conv(x, point)`.
BODIES = [
    "b = BatchNormalization(c, row, row, row, row)  r = Relu(b)  d = Conv<pads=[1,1,1,1]>(r, dense)"
    " y = Add(d, c)",
    "r = Clip(c, zero, six)  p = Pad(r, pads)  d = Conv<group=8, strides=[2,2]>(p, depth, row)"
    " y = Conv(d, point)",
    "p = MaxPool<kernel_shape=[3,3], pads=[1,1,1,1]>(c)  j = Concat<axis=1>(c, p)"
    " k = Concat<axis=1>(j, x)  y = AveragePool<kernel_shape=[2,2]>(k)",
    "g = GlobalAveragePool(c)  s = Sigmoid(g)  m = Mul(c, s)  a = ReduceMean(m, pixels)"
    " f = Flatten(a)  e = Gemm<transB=1>(f, matrix, row)  y = Softmax(e)",
    "a = Add(c, three)  k = Clip(a, zero, six)  m = Mul(c, k)  y = Div(m, six)",
    "d = Div(c, root2)  e = Erf(d)  a = Add(e, one)  m = Mul(c, a)  y = Mul(m, p5)",
    "s = Softplus(c)  t = Tanh(s)  m = Mul(c, t)  y = PRelu(m, column)",
    "t = Transpose<perm=[0,2,3,1]>(c)  m = ReduceMean(t, last)  d = Sub(t, m)  s = Pow(d, two)"
    " v = ReduceMean(s, last)  e = Add(v, p5)  r = Sqrt(e)  n = Div(d, r)  k = Mul(n, row)"
    " a = Add(k, row)  p = MatMul(a, matrix)  y = Add(p, row)",
    "r = Reshape(c, grouped)  n = InstanceNormalization(r, pair, pair)  s = Shape(c)"
    " b = Reshape(n, s)  m = Mul(b, column)  y = Add(m, column)",
    "r = Reshape(c, split)  t = Transpose<perm=[0,2,1,3,4]>(r)  b = Reshape(t, whole)"
    " y, z = Split<axis=1, num_outputs=2>(b)",
    "t = ConvTranspose<strides=[2,2]>(c, up, row)  b = BatchNormalization(t, row, row, row, row)"
    " y = Relu(b)",
    "y = ConvTranspose<strides=[2,3], pads=[1,0,1,1], group=2, output_padding=[1,0]>(c, half)",
    'r = Resize<mode="linear">(c, "", scales)  p = Pad<mode="reflect">(r, pads)'
    " y = Conv<group=2, dilations=[2,2]>(p, half)",
    "l = LRN<size=3>(c)  n = InstanceNormalization(l, row, row)  y = DepthToSpace<blocksize=2>(n)",
    "q = QuantizeLinear(c, p5, zero_point)  d = DequantizeLinear(q, p5, zero_point)"
    " w = DequantizeLinear<axis=0>(bytes, row)  y = Conv(d, w)",
    "q = QuantizeLinear(c, p5, zero_point)  m = MaxPool<kernel_shape=[2,2]>(q)  p = Pad(m, pads)"
    ' y = QLinearConv(p, p5, zero_point, bytes, row, "", p5, zero_point)',
    "t = Transpose<perm=[2,1,0,3]>(c)  q, s, z = DynamicQuantizeLinear(t)"
    " i = ConvInteger(q, bytes, z)  f = Cast<to=1>(i)  y = Mul(f, s)",
    "y = If(yes) <then_branch = a () => (float[] t) { t = my.F<k=0.5>(c) },"
    " else_branch = b () => (float[] e) { e = Neg(c) }>",
    "g = Greater(c, one)  n = NonZero(g)  i = Transpose(n)  k = GatherND(c, i)"
    " u = Unsqueeze(k, last)  v = Mul(u, row)  y = MatMul(v, matrix)",
    's = ReduceMin<keepdims=0>(c)  g = Less(s, six)  y, all = Loop("", g, c) <body = b'
    " (int64 i, bool go, float[] v) => (bool on, float[] w, float[] m)"
    " { w = Conv(v, point)  m = ReduceMax<keepdims=0>(w)  on = Less(m, six) }>",
]
FUNCTION = f"{MY} F <k: float = 1.0> (x) => (y) {{ y = Elu<alpha: float = @k>(x) }}"


def networks():
    for body in BODIES:
        used = {name: array for name, array in WEIGHTS.items() if name in body + "point"}
        text = f"g (float[N,8,6,6] x) => (float[] y) {{ c = Conv(x, point) {body} }}"
        yield parse(text + (FUNCTION if "my." in body else ""), **used)
    model = parse("g (float[4] x) => (float[] y) { y = Add(x, w) }")
    weight = model.graph.initializer.add(name="w", data_type=1, dims=[4], data_location=1)
    weight.external_data.add(key="location", value="weights")
    yield model


def operators():
    for case in (*package_cases(), *debian_cases("pytorch-converted")):
        graph = case.model.graph
        if "expanded" in case.name or not all(case.inputs):
            continue
        for declared, contents in list(zip(graph.input, case.inputs, strict=False))[1:]:
            graph.initializer.add().ParseFromString(contents)
            graph.initializer[-1].name = declared.name
        yield case.model


folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for index, model in enumerate((*networks(), *operators())):
    if model.ByteSize() < 8000:
        onnx.save(model, folder / f"{index}.onnx")
