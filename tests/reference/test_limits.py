"""Models past a limit are refused by its name, in an address space of 1 GB."""

import resource

import numpy as np
import onnx
import pytest
from graphs import attempt, noise, outputs, parse
from onnx import helper

FUNCTION = '<domain: "my", opset_import: ["": 18, "my": 1]>'
HEAD = "g (float[1] x) => (float[] y)"


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))


def assert_refused(folder, model, cause, *flags):
    flags = ["--threads", "1", *flags]
    result = attempt(folder, model, noise(1), flags=flags, preexec_fn=cap_memory)
    assert result.returncode == 2
    assert cause in result.stderr


def field(number, contents):
    """A length-delimited field on the wire. One that follows a message is merged into it."""
    head = bytearray([number << 3 | 2])
    size = len(contents)
    while size >= 128:
        head.append(size & 127 | 128)
        size >>= 7
    return bytes([*head, size]) + contents


def chain(count):
    model = parse(HEAD + "{ y = Identity(v0) }")
    names = [f"v{i}" for i in range(count - 1)] + ["x"]
    model.graph.node.extend(
        helper.make_node("Add", [names[i + 1], "x"], [names[i]]) for i in range(count - 1)
    )
    return model


def nested_branches(depth):
    node = helper.make_node("Neg", ["x"], ["y0"])
    other = helper.make_graph([], "other", [], [onnx.ValueInfoProto(name="x")])
    model = parse(HEAD + f"{{ y = Identity(y{depth}) }}", yes=np.array(True))
    for level in range(depth):
        branch = helper.make_graph([node], "b", [], [onnx.ValueInfoProto(name=f"y{level}")])
        node = helper.make_node(
            "If", ["yes"], [f"y{level + 1}"], then_branch=branch, else_branch=other
        )
    model.graph.node.append(node)
    return model


def test_nodes(tmp_path):
    assert_refused(tmp_path, chain(11), "limit of 10 nodes", "--max-nodes", "10")
    y = outputs(tmp_path, chain(10), np.float32([1]), flags=["--max-nodes", "10"])[0]
    assert y.tolist() == [10]


def test_millions_of_empty_nodes(tmp_path):
    model = chain(2).SerializeToString()
    assert_refused(tmp_path, model + field(7, field(1, b"") * 10**7), "limit of 100000 nodes")


@pytest.mark.parametrize(
    "path",
    [(1, 1), (1, 5), (5,), (5, 13), (11,), (11, 2, 1, 2, 1)],
    ids=["names", "attributes", "initializers", "entries", "inputs", "dimensions"],
)
def test_millions_of_empty_parts(tmp_path, path):
    parts = field(path[-1], b"") * 10**7
    for number in reversed((7, *path[:-1])):
        parts = field(number, parts)
    assert_refused(tmp_path, chain(2).SerializeToString() + parts, "more names and attributes")


def test_functions_that_double_at_each_level(tmp_path):
    functions = "".join(
        f"{FUNCTION} F{i} (x) => (y) {{ a = my.F{i + 1}(x)  y = my.F{i + 1}(a) }}"
        for i in range(28)
    )
    last = f"{FUNCTION} F28 (x) => (y) {{ y = Neg(x) }}"
    assert_refused(tmp_path, parse(HEAD + "{ y = my.F0(x) }" + functions + last), "100000 nodes")


def test_nesting(tmp_path):
    endless = parse(HEAD + f"{{ y = my.F(x) }} {FUNCTION} F (x) => (y) {{ y = my.F(x) }}")
    assert_refused(tmp_path, endless, "nested past the limit of 32")
    assert_refused(tmp_path, nested_branches(4), "limit of 3", "--max-nesting", "3")
    y = outputs(tmp_path, nested_branches(4), np.float32([2]), flags=["--max-nesting", "4"])[0]
    assert y.tolist() == [-2]


def test_no_flag_lets_nesting_overflow_the_stack(tmp_path):
    graph = b""
    for _ in range(20_000):
        graph = field(1, field(5, field(6, graph)))
    model = chain(2).SerializeToString() + field(7, graph)
    assert_refused(tmp_path, model, "nested past the limit of 256", "--max-nesting", "99999")


@pytest.mark.parametrize(
    "body",
    [
        "y = ConstantOfShape(huge)",
        "y = Expand(x, huge)",
        "y = Tile(x, huge)",
        'y = Resize(x, "", "", huge)',
        'p = Concat<axis=0>(huge, huge)  y = Pad<mode="edge">(x, p)',
        "r = Reshape(x, ones)  y = MaxPool<kernel_shape=[99999,99999], pads=[0,0,99998,99998]>(r)",
    ],
)
def test_a_tensor(tmp_path, body):
    model = parse(f"{HEAD} {{ {body} }}", huge=np.int64([1 << 33]), ones=np.int64([1] * 4))
    assert_refused(tmp_path, model, "limit of 2048.0 MiB on one tensor")


def test_a_weight_and_the_file(tmp_path):
    model = parse(HEAD + "{ y = Add(x, w) }", w=noise(1000))
    assert_refused(tmp_path, model, "on one tensor", "--max-tensor-size", "3999")
    assert_refused(tmp_path, model, "on its files", "--max-model-size", "4000")


def test_external_data_that_is_read_many_times(tmp_path):
    with (tmp_path / "weights").open("wb") as file:
        file.truncate(1 << 29)
    model = parse(HEAD + "{ y = Add(x, w0) }")
    for i in range(9):
        weight = model.graph.initializer.add(name=f"w{i}", data_type=1, dims=[1 << 27])
        weight.data_location = onnx.TensorProto.EXTERNAL
        weight.external_data.add(key="location", value="weights")
    assert_refused(tmp_path, model, "limit of 4096.0 MiB on its files")


def test_folding_counts_what_is_alive(tmp_path):
    made = "".join(f"c{i} = ConstantOfShape(n)  v{i} = Reshape(c{i}, n) " for i in range(4))
    kept = parse(f"{HEAD} {{ {made} y = Sum(x, v0, v1, v2, v3) }}", n=np.int64([1 << 26]))
    assert_refused(tmp_path, kept, "limit of 768.0 MiB on folding")
    steps = "".join(f"c{i + 1} = Add(c{i}, c{i}) " for i in range(20))
    freed = parse(f"{HEAD} {{ c0 = ConstantOfShape(n) {steps} y = Add(x, c20) }}", n=np.int64([99]))
    assert outputs(tmp_path, freed, noise(1), flags=["--max-folding-memory", "800"])[0].size == 99


def test_the_arena(tmp_path):
    made = "".join(f"e{i} = Expand(x, n) " for i in range(5))
    body = f"{{ {made} s = Sum(e0, e1, e2, e3, e4)  y = ReduceMax(s) }}"
    model = parse(HEAD + body, n=np.int64([1 << 28]))
    assert_refused(tmp_path, model, "limit of 4096.0 MiB on the arena")
