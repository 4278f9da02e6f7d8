"""The CUDA module's fallback, with a substitute for each of NVIDIA's DLLs."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from serving import run
from toys import GREEN, picture

CUDNN, CUBLAS = "cudnn64_9.dll", "cublasLt64_12.dll"


def put(folder, *names):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        shutil.copy(os.environ["SUBSTITUTE_DLL"], folder / name)
    return folder


@pytest.fixture
def variables(tmp_path):
    path = os.pathsep.join([str(tmp_path / "driver"), os.environ["PATH"]])
    return {"PATH": path, "XDG_CACHE_HOME": str(tmp_path / "cache"), "INFER_DEVICE": "auto"}


@pytest.mark.parametrize(
    ("present", "fault", "reason", "cure"),
    [
        ([], "", "nvcuda.dll was not found", "nvidia.com"),
        (["nvcuda.dll"], "old driver", "driver", "nvidia.com"),
        (["nvcuda.dll"], "crashing driver", "crashed (Access violation)", "nvidia.com"),
        (["nvcuda.dll"], "hanging driver", "hung for", "nvidia.com"),
        (["nvcuda.dll"], "stuck driver", "error 999", "Restart Windows"),
        (["nvcuda.dll"], "no device", "no CUDA-capable device", "nvidia-smi"),
        (["nvcuda.dll"], "", f"{CUDNN} was not found", "conda install"),
        (["nvcuda.dll", CUDNN], "old cuDNN", "is for CUDA 11", "conda install"),
        (["nvcuda.dll", CUDNN], "aborting cuDNN", "crashed (Aborted)", "conda install"),
        (["nvcuda.dll", CUDNN], "", f"{CUBLAS} was not found", "cuBLAS"),
    ],
)
def test_the_cpu_answers_and_says_why(model, tmp_path, variables, present, fault, reason, cure):
    put(tmp_path / "driver", *present)
    variables |= {"SUBSTITUTE": fault, "INFER_GPU_TIMEOUT": "3" if "hang" in fault else "60"}
    code = """
import infer, json, os, sys
model = infer.Model.load(sys.argv[1], gpu_timeout=float(os.environ["INFER_GPU_TIMEOUT"]))
label = infer.Classifier(model).classify(bytes.fromhex(sys.argv[2]))[0].label
print(json.dumps([label, model.placement.device, model.placement.reason]))"""
    words = [sys.executable, "-c", code, model, picture(GREEN).hex()]
    label, device, given = json.loads(subprocess.check_output(words, env=os.environ | variables))
    assert (label, device) == ("neutral", "cpu")
    assert reason in given
    report = " ".join(run("doctor", env=variables).stdout.split())
    assert reason in report
    assert cure in report


@pytest.mark.parametrize(
    ("variable", "place"),
    [
        ("VIRTUAL_ENV", "Lib/site-packages/nvidia/cudnn/bin"),
        ("CONDA_PREFIX", "Lib/site-packages/torch/lib"),
        ("CONDA_PREFIX", "Library/bin"),
        ("CUDA_PATH", "bin"),
        ("INFER_CUDA_PATH", "bin/12.9"),
    ],
)
def test_cudnn_is_found_where_its_installers_put_it(tmp_path, variables, variable, place):
    put(tmp_path / "driver", "nvcuda.dll")
    folder = put(tmp_path / "root" / place, CUDNN)
    variables |= {variable: str(tmp_path / "root"), "SUBSTITUTE": "old cuDNN"}
    assert f"{Path(folder, CUDNN)} is for CUDA 11" in " ".join(
        run("doctor", env=variables).stdout.split()
    )
