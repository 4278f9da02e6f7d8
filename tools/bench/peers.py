"""How each peer loads a model: on a given number of threads, and with no telemetry.

A peer is imported only by the process that runs it, so no two share a thread pool.
"""

import importlib.util
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]
Run = Callable[[], Array]

# OpenVINO and MNN report through modules that are not installed or not imported here.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def load_onnx_runtime(model: Path, threads: int, data: Array) -> Run:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    inputs = {session.get_inputs()[0].name: data}
    return lambda: np.asarray(session.run(None, inputs)[0])


def plain_session(model: Path | bytes) -> Any:
    """ONNX Runtime without its rewrites, some of which change a quantised model's answers."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def load_openvino(model: Path, threads: int, data: Array, **hints: str) -> Run:
    import openvino

    settings = {"INFERENCE_NUM_THREADS": threads, "PERFORMANCE_HINT": "LATENCY", **hints}
    request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()
    return lambda: np.asarray(request.infer(data, share_inputs=True, share_outputs=True)[0])


def always_fp32() -> str:
    return "fp32"


def openvino_arithmetic() -> str:
    import openvino

    kind = openvino.Core().get_property("CPU", "INFERENCE_PRECISION_HINT").get_type_name()
    return "fp32" if kind == "f32" else str(kind)


def load_ncnn(model: Path, threads: int, data: Array) -> Run:
    import ncnn

    graph, weights = model.with_suffix(".ncnn.param"), model.with_suffix(".ncnn.bin")
    if not graph.exists():
        # The converter's program, without its Python wrapper, which needs PyTorch.
        converter = package_folder("pnnx") / "pnnx"
        subprocess.run([converter, model, "fp16=0"], check=True, capture_output=True)
        for leftover in model.parent.glob(f"{model.stem}.pnnx*"):
            leftover.unlink()
    net = ncnn.Net()
    net.opt.num_threads = threads
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
    net.opt.use_bf16_storage = False
    net.load_param(str(graph))
    net.load_model(str(weights))
    picture = ncnn.Mat(data[0]).clone()

    def run() -> Array:
        with net.create_extractor() as extractor:
            extractor.input("in0", picture)
            return np.array(extractor.extract("out0")[1])

    return run


def load_mnn(model: Path, threads: int, data: Array) -> Run:
    import MNN

    converted = model.with_suffix(".mnn")
    if not converted.exists():
        # The converter's module, without the `mnnconvert` wrapper, which reports its use.
        converter = [sys.executable, "-c", "import sys, _tools; _tools.mnnconvert(sys.argv)"]
        arguments = ["-f", "ONNX", "--modelFile", str(model), "--MNNModel", str(converted)]
        subprocess.run(converter + arguments, check=True, capture_output=True)
    interpreter = MNN.Interpreter(str(converted))
    session = interpreter.createSession({"numThread": threads, "precision": "high"})
    picture = MNN.Tensor(data.shape, MNN.Halide_Type_Float, data, MNN.Tensor_DimensionType_Caffe)

    def run() -> Array:
        interpreter.getSessionInput(session).copyFrom(picture)
        interpreter.runSession(session)
        return np.array(interpreter.getSessionOutput(session).getNumpyData())

    return run


def package_folder(name: str) -> Path:
    spec = importlib.util.find_spec(name)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(name)
    return Path(spec.origin).parent


@dataclass(frozen=True)
class Peer:
    name: str
    package: str
    load: Callable[[Path, int, Array], Run]  # The model's shapes are fixed, and its weights inside.
    arithmetic: Callable[[], str] = always_fp32  # For a float32 file, on this processor.


# Each computes in float32.
PEERS = [
    Peer("ONNX Runtime", "onnxruntime", load_onnx_runtime),
    Peer("OpenVINO", "openvino", partial(load_openvino, INFERENCE_PRECISION_HINT="f32")),
    Peer("ncnn", "ncnn", load_ncnn),
    Peer("MNN", "MNN", load_mnn),
]
# Each chooses its own arithmetic: OpenVINO takes bf16 where the processor has it.
PEERS_AT_DEFAULTS = [PEERS[0], Peer("OpenVINO", "openvino", load_openvino, openvino_arithmetic)]
