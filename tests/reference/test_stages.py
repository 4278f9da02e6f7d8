"""Shapes that come from the data: selections, branches and loops, and their limits."""

import json

import numpy as np
import pytest
from graphs import assert_agrees, noise, outputs, parse, refusal
from support import infer

NUMBERS = {name: np.int64([i]) for i, name in enumerate(["zero", "one", "two"])}

# A backbone, a choice of rows, and layers on as many rows as were chosen.
TWO_STAGES = """g (float[1,3,8,8] x, float[1,1] least) => (float[?,5] y, int64[1,?] kept) {
    c = Conv(x, w)  rows = Reshape(c, by_row)  top = ReduceMax<keepdims=0>(rows, one)
    bound = Squeeze(least, zero)  passes = Greater(top, bound)  kept = NonZero(passes)
    places = Squeeze(kept, zero)  picked = Gather(rows, places)
    count = Shape<end=1>(picked)  shape = Concat<axis=0>(count, map)
    maps = Reshape<allowzero=1>(picked, shape)
    d = Conv(maps, v)  r = Relu(d)  f = Flatten(r)  y = Gemm(f, m, b) }"""


def two_stages():
    weights = {"w": noise(8, 3, 3, 3), "v": noise(2, 1, 3, 3), "m": noise(32, 5), "b": noise(5)}
    shapes = {"by_row": np.int64([8, 36]), "map": np.int64([1, 6, 6])}
    return parse(TWO_STAGES, **weights, **shapes, **NUMBERS)


def test_layers_run_on_as_many_rows_as_the_data_picks(tmp_path):
    x = noise(1, 3, 8, 8)
    counts = set()
    for least in (-100, 11):
        assert_agrees(tmp_path, two_stages(), x, np.float32([[least]]))
        counts.add(len(np.load(tmp_path / "output_0.npy")))
    assert len(counts) == 2
    y, kept = outputs(tmp_path, two_stages(), x, np.float32([[100]]))
    assert (y.shape, kept.shape) == ((0, 5), (1, 0))


def test_inspect_shows_the_stages(tmp_path):
    (path := tmp_path / "model.onnx").write_bytes(two_stages().SerializeToString())
    plan = json.loads(infer("inspect", path, "--json"))["plan"]
    head, by_node, layers = plan["stages"]
    assert head["steps"] == len(plan["steps"]) > 0
    assert "node 'kept' (NonZero)" in by_node["reason"]
    assert "node 'd' (Conv)" in layers["reason"]
    assert layers["nodes"] == 4
    assert "Stages" in infer("inspect", path)


@pytest.mark.parametrize("is_centred", [0, 1])
def test_suppression_of_many_boxes(tmp_path, is_centred):
    text = f"""g (float[2,600,4] boxes, float[2,3,600] scores) => (int64[?,3] y)
        {{ y = NonMaxSuppression<center_point_box={is_centred}>(boxes, scores, most, iou, low) }}"""
    numbers = {"most": np.int64([300]), "iou": np.float32([0.3]), "low": np.float32([-1])}
    boxes = noise(2, 600, 4)
    boxes[..., :2] *= [2, 30]
    boxes[..., 2:] = (
        np.abs(boxes[..., 2:]) + 1 if is_centred else boxes[..., :2] + 3 * boxes[..., 2:]
    )
    assert_agrees(tmp_path, parse(text, **numbers), boxes, noise(2, 3, 600), tolerance=0)


def test_top_k_keeps_the_earlier_of_equal_values(tmp_path):
    text = "g (float[3,200,2] x) => (float[] y, int64[] i) { y, i = TopK<axis=1>(x, k) }"
    x = np.round(noise(3, 200, 2) * 3)
    for k in (1, 37, 200):
        _, positions = outputs(tmp_path, parse(text, k=np.int64([k])), x)
        np.testing.assert_array_equal(positions, np.argsort(-x, axis=1, kind="stable")[:, :k])


def test_a_branch_on_the_picture_runs_only_if_it_is_taken(tmp_path):
    text = """g (float[1,4,3,3] x) => (float[] y) {
        total = ReduceSum<keepdims=0>(x)  c = Greater(total, low)
        y = If(c) <then_branch = a () => (float[] t) { d = Conv(x, w)  t = Relu(d) },
                   else_branch = b () => (float[] e) { e = Gather(x, far) }> }"""
    model = parse(text, w=noise(2, 4, 1, 1), low=np.array(0, np.float32), far=np.int64([7]))
    x = np.abs(noise(1, 4, 3, 3))
    assert_agrees(tmp_path, model, x)
    assert "node 'e' (Gather): index 7 is outside" in refusal(tmp_path, model, -x)


# It multiplies by a matrix until the sum passes a bound, and keeps every step.
WHILE = """g (float[1,4] x) => (float[1,4] y, float[?,1,4] steps) {
    first = ReduceSum<keepdims=0>(x)  start = Less(first, bound)
    y, steps = Loop("", start, x) <body = b (int64 i, bool go, float[1,4] v)
                                  => (bool on, float[1,4] next, float[1,4] kept) {
        next = MatMul(v, w)  kept = Neg(next)  total = ReduceSum<keepdims=0>(next)
        on = Less(total, bound) }> }"""


def while_loop(growth):
    return parse(WHILE, w=growth * np.eye(4, dtype=np.float32), bound=np.array(100, np.float32))


def test_a_loop_runs_for_as_long_as_the_data_says(tmp_path):
    assert_agrees(tmp_path, while_loop(1.5), np.ones((1, 4), np.float32))
    y, steps = outputs(tmp_path, while_loop(1.5), np.full((1, 4), 50, np.float32))
    assert (y.sum(), steps.shape) == (200, (0, 1, 4))


def test_an_endless_loop_meets_its_limits(tmp_path):
    x = np.ones((1, 4), np.float32)
    for flag, message in [
        ("--max-loop-iterations=50", "past the limit of 50 iterations"),
        ("--max-arena-memory=64KiB", "the arena"),
    ]:
        assert message in refusal(tmp_path, while_loop(1), x, flags=[flag])


def test_a_size_from_the_data_meets_the_limit(tmp_path):
    text = "g (int64[1,2] x) => (float[] y) { s = Squeeze(x, zero)  y = ConstantOfShape(s) }"
    model = parse(text, **NUMBERS)
    assert outputs(tmp_path, model, np.int64([[2, 3]]))[0].shape == (2, 3)
    message = refusal(tmp_path, model, np.int64([[1 << 16, 1 << 16]]))
    assert "node 'y' (ConstantOfShape)" in message
    assert "one tensor" in message


@pytest.mark.parametrize("batch", [3, 70])
def test_a_short_loop_over_the_batch_is_part_of_one_static_plan(tmp_path, batch):
    text = """g (float[N,3,4,4] x) => (float[] y) {
        shape = Shape(x)  count = Gather(shape, first)
        all = Loop(count, yes) <body = b (int64 i, bool go) => (bool on, float[3,4,4] each) {
            on = Identity(go)  picked = Gather(x, i)  n = Cast<to=1>(i)  each = Add(picked, n) }>
        y = Conv(all, w) }"""
    model = parse(text, first=np.array(0, np.int64), yes=np.array(True), w=noise(2, 3, 3, 3))
    assert_agrees(tmp_path, model, noise(batch, 3, 4, 4))
    report = infer("inspect", tmp_path / "model.onnx", "--shape", f"{batch},3,4,4", "--json")
    assert (json.loads(report)["plan"]["stages"] == []) == (batch == 3)


def test_loops_nest_within_a_branch(tmp_path):
    text = """g (float[1,2] x) => (float[] y) {
        total = ReduceSum<keepdims=0>(x)  n = Cast<to=7>(total)  c = Cast<to=9>(total)
        y = If(c) <else_branch = e () => (float[] u) { u = Neg(x) },
                   then_branch = t () => (float[] z) {
          a = Loop(n, yes, x) <body = outer (int64 i, bool go, float[] v) => (bool on, float[] o) {
            on = Identity(go)
            o = Loop(i, yes, v) <body = inner
              (int64 j, bool g2, float[] w) => (bool o2, float[] p) {
              o2 = Identity(g2)  p = Concat<axis=0>(w, x) }> }>
          z = Add(a, x) }> }"""
    assert_agrees(tmp_path, parse(text, yes=np.array(True)), np.float32([[1, 3]]))


def test_an_unsupported_node_in_a_loop_is_named(tmp_path):
    model = parse(WHILE.replace("Neg", "Mystery"), w=noise(4, 4), bound=np.array(1, np.float32))
    assert "node 'kept' (Mystery): the operator" in refusal(tmp_path, model, noise(1, 4))
