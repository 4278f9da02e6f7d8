"""One module, with the real cuDNN of each major version of CUDA, from NVIDIA's packages."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build"

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (BUILD / "lib/infer-cuda").exists(), reason="it has no CUDA module"),
]

PACKAGES = {12: "nvidia-cudnn-cu12==9.10.2.21", 13: "nvidia-cudnn-cu13==9.19.0.56"}


def installed(major):
    """They take 2 GB, so they stay in the build folder."""
    folder = BUILD / f"stacks/cuda{major}"
    if not folder.exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", folder]
        subprocess.run([*pip, PACKAGES[major]], check=True)
    return folder


@pytest.fixture
def model(tmp_path):
    nodes = [
        helper.make_node("Conv", ["x", "wide"], ["a"], pads=[1] * 4),
        helper.make_node("Relu", ["a"], ["b"]),
        helper.make_node("Conv", ["b", "point"], ["y"]),
    ]
    shapes = {"wide": (64, 32, 3, 3), "point": (32, 64, 1, 1)}
    weights = [numpy_helper.from_array(np.ones(s, np.float32), n) for n, s in shapes.items()]
    x, y = (helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, [1, 32, 28, 28]) for n in "xy")
    graph = helper.make_graph(nodes, "two layers", [x], [y], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), tmp_path / "m")
    return tmp_path / "m"


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize("major", PACKAGES)
def test_it_plans_with_the_libraries_of_one_major_only(tmp_path, model, major, precision):
    folder = installed(major)
    flags = [f"--cuda-path={folder}", f"--cache-dir={tmp_path}", f"--precision={precision}"]
    profile = ROOT / "tests/cuda/profiles/rtx3060.json"
    output = subprocess.check_output(
        [BUILD / "bin/infer", "inspect", model, "--gpu-profile", profile, "--json", *flags],
        env=os.environ | {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": str(tmp_path / "loaded")},
    )
    kernels = [step["kernel"] for step in json.loads(output)["plan"]["steps"] if step["flops"]]
    assert len(kernels) == 2
    assert all(re.match(r"cudnn\.\w+ [1-9]|cublas", kernel) for kernel in kernels), kernels

    log = "".join(file.read_text() for file in tmp_path.glob("loaded.*"))
    loaded = {
        Path(file) for file in re.findall(r"calling init: (\S*/libcu(?:dnn|blas|dart)\S*)", log)
    }
    assert f"libcublasLt.so.{major}" in {file.name for file in loaded}
    assert all(file.resolve().is_relative_to(folder.resolve()) for file in loaded), loaded
