"""infer.onnxruntime, with ONNX Runtime itself as the reference."""

import json
import os
import queue
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import infer
import infer.onnxruntime as ours
import numpy as np
import onnx
import onnxruntime as theirs
import pytest
from onnx import TensorProto, helper
from packages import PACKAGES
from serving import PATIENCE, ROOT

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
FEED = {"x": np.float16([[1, -2, 3]]), "n": np.int64([5])}
both = pytest.mark.parametrize("ort", [ours, theirs], ids=["infer", "reference"])


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    value = helper.make_tensor_value_info
    graph = helper.make_graph(
        [helper.make_node("Relu", ["x"], ["y"]), helper.make_node("Add", ["n", "n"], ["m"])],
        "pair",
        [value("x", TensorProto.FLOAT16, ["batch", 3]), value("n", TensorProto.INT64, [None])],
        [value("y", TensorProto.FLOAT16, ["batch", 3]), value("m", TensorProto.INT64, [None])],
        doc_string="of the graph",
    )
    about = {"producer_name": "us", "domain": "org.toys", "model_version": 7, "doc_string": "all"}
    model = helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8, **about
    )
    helper.set_model_props(model, {"key": "välue"})
    onnx.save(model, file := tmp_path_factory.mktemp("pair") / "model.onnx")
    return file


def plain(arrays):
    return [(array.dtype.name, array.tolist()) for array in arrays]


Y, M = ("float16", [[1, 0, 3]]), ("int64", [10])


@both
def test_a_session_describes_its_model(ort, path):
    session = ort.InferenceSession(path.read_bytes(), providers=[CPU])
    assert [(a.name, a.type, a.shape) for a in session.get_inputs() + session.get_outputs()] == [
        ("x", "tensor(float16)", ["batch", 3]),
        ("n", "tensor(int64)", [None]),
        ("y", "tensor(float16)", ["batch", 3]),
        ("m", "tensor(int64)", [None]),
    ]
    about = session.get_modelmeta()
    assert (about.producer_name, about.domain, about.version) == ("us", "org.toys", 7)
    assert (about.description, about.graph_description) == ("all", "of the graph")
    assert (about.graph_name, about.custom_metadata_map) == ("pair", {"key": "välue"})
    assert (session.get_providers(), session.get_provider_options()) == ([CPU], {CPU: {}})


@both
def test_outputs_come_by_name_from_arrays_lists_and_values(ort, path):
    session = ort.InferenceSession(path)
    assert plain(session.run(None, FEED)) == plain(session.run([], FEED)) == [Y, M]
    assert plain(session.run(["m", "y"], FEED | {"n": [5]})) == [M, Y]
    values = {name: ort.OrtValue.ortvalue_from_numpy(array) for name, array in FEED.items()}
    assert plain(session.run(["y"], values)) == [Y]
    (value,) = session.run_with_ort_values(["m"], values)
    assert (value.data_type(), value.shape(), plain([value.numpy()])) == ("tensor(int64)", [1], [M])


@both
def test_a_binding_writes_into_the_callers_memory(ort, path):
    session, place = ort.InferenceSession(path), np.int64([0])
    binding = session.io_binding()
    binding.bind_cpu_input("x", FEED["x"])
    binding.bind_input("n", "cpu", 0, np.int64, [1], FEED["n"].ctypes.data)
    binding.bind_output("m", "cpu", 0, np.int64, [1], place.ctypes.data)
    binding.bind_output("y")
    session.run_with_iobinding(binding)
    assert plain([place, *binding.copy_outputs_to_cpu()]) == [M, M, Y]


@both
def test_errors_have_the_same_classes(ort, path):
    from infer.onnxruntime.capi import onnxruntime_pybind11_state  # noqa: F401

    errors, session = ort.capi.onnxruntime_pybind11_state, ort.InferenceSession(path)
    stopped = ort.RunOptions()
    stopped.terminate = True
    for kind, call in [
        (ValueError, lambda: session.run(None, {"x": FEED["x"]})),
        (errors.InvalidArgument, lambda: session.run(["q"], FEED)),
        (errors.InvalidArgument, lambda: session.run(None, FEED | {"q": FEED["n"]})),
        (errors.InvalidArgument, lambda: session.run(None, FEED | {"n": np.int32([5])})),
        (errors.InvalidArgument, lambda: session.run(None, FEED | {"x": FEED["x"][0]})),
        (errors.Fail, lambda: session.run(None, FEED, stopped)),
        (errors.NoSuchFile, lambda: ort.InferenceSession("mobilenetv2")),
        (errors.InvalidProtobuf, lambda: ort.InferenceSession(b"abc")),
        (TypeError, lambda: ort.InferenceSession(3)),
    ]:
        with pytest.raises(kind):
            call()
    assert plain(session.run(None, FEED)) == [Y, M]


def test_threads_share_a_session(path):
    session, answers = ours.InferenceSession(path), queue.Queue()
    with ThreadPoolExecutor(4) as pool:
        doubled = pool.map(lambda n: session.run(["m"], FEED | {"n": [n]})[0][0], range(200))
    assert list(doubled) == list(range(0, 400, 2))
    for name, expected in [("m", ([M], 1, "")), ("q", ([], 1, "the model has no output 'q'"))]:
        session.run_async([name], FEED, lambda y, *rest: answers.put((plain(y), *rest)), 1)
        assert answers.get(timeout=PATIENCE) == expected


def test_cuda_falls_back_unless_that_is_disabled(path):
    absent = [(CUDA, {"device_id": 99})]
    with pytest.warns(UserWarning, match="TensorrtExecutionProvider"):
        session = ours.InferenceSession(path, providers=["TensorrtExecutionProvider", *absent])
    assert (session.get_providers(), plain(session.run(None, FEED))) == ([CPU], [Y, M])
    assert ours.InferenceSession(path).get_providers() == ours.get_available_providers()
    strict = ours.SessionOptions()
    strict.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    with pytest.raises(ours._errors.EPFail):
        ours.InferenceSession(path, strict, absent)


def test_what_it_lacks_says_so(path):
    profiling = ours.SessionOptions()
    profiling.enable_profiling = True
    for call in [
        lambda: ours.InferenceSession(path, profiling),
        lambda: profiling.register_custom_ops_library("ours.so"),
        lambda: ours.OrtValue.ortvalue_from_numpy(FEED["x"], "cuda", 0),
    ]:
        with pytest.raises(ours._errors.NotImplemented, match="does not support"):
            call()
    with pytest.raises(AttributeError, match="does not have ONNX Runtime's 'SparseTensor'"):
        ours.SparseTensor  # noqa: B018


def python(*words):
    environment = os.environ | {"PYTHONPATH": str(Path(infer.__file__).parents[1])}
    command = [sys.executable, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=300)


def test_a_program_and_its_children_run_unchanged(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import subprocess, sys\n"
        "from onnxruntime.capi.onnxruntime_pybind11_state import InferenceSession, NoSuchFile\n"
        "print(__name__, sys.argv[1:], InferenceSession.__module__, flush=True)\n"
        "subprocess.run([sys.executable, '-c', 'import onnxruntime as o; print(o.__name__)'])\n"
        "sys.exit(3)\n"
    )
    done = python("-m", "infer.onnxruntime", script, "--help")
    assert done.stdout == "__main__ ['--help'] infer.onnxruntime._session\ninfer.onnxruntime\n"
    assert done.returncode == 3


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[] if name == "nudenet" else pytest.mark.slow) for name in PACKAGES],
)
def test_a_package_gives_the_same_answers_unmodified(name):
    words = ROOT / "tools/bench/packages.py", "--only", name
    runs = python(*words), python("-m", "infer.onnxruntime", *words)
    assert [done.returncode for done in runs] == [0, 0], runs[0].stderr + runs[1].stderr
    expected, given = (json.loads(done.stdout) for done in runs)
    assert (expected["runtime"], given["runtime"]) == ("onnxruntime", "infer.onnxruntime")
    assert expected["words"]
    assert given["words"] == expected["words"]
    assert given["numbers"] == pytest.approx(expected["numbers"], abs=1e-3)
