"""Whether the host's CUDA fits the bundle. If not, every stage would fail and none say why."""

import ctypes
import os
import re
import runpy
from importlib.util import find_spec
from pathlib import Path

LEAST_DRIVER = {12: 525, 13: 580}


def bundle_major(bundle: Path) -> int:
    module = (bundle / "lib/infer-cuda/libinfer_cuda.so").read_bytes()
    return int(re.findall(rb"libcudart\.so\.(\d+)", module)[0])


def driver_major() -> int | None:
    version = ctypes.c_int()
    try:
        ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    except OSError:
        return None
    return version.value // 1000


def pytorch_cuda() -> str | None:
    """Read from its version file, since importing it takes seconds."""
    package = find_spec("torch")
    if package is None or package.origin is None:
        return None
    version: str | None = runpy.run_path(str(Path(package.origin).with_name("version.py")))["cuda"]
    return version


def misfit(bundle: Path) -> str | None:
    needed = bundle_major(bundle)
    driver = driver_major()
    if driver is None:
        return "this host has no NVIDIA driver"
    if driver < needed:
        least = f" {LEAST_DRIVER[needed]} or newer" if needed in LEAST_DRIVER else " a newer one"
        return f"the bundle is for CUDA {needed}, and the driver for CUDA {driver}; install{least}"
    cuda = pytorch_cuda()
    if cuda is None:
        return "this Python has no PyTorch for CUDA; PYTHON can name another"
    if int(cuda.split(".")[0]) != needed and not os.environ.get("INFER_CUDA_PATH"):
        return (
            f"the bundle is for CUDA {needed}, and PyTorch, whose cuDNN it would use, for CUDA "
            f"{cuda}; install a PyTorch for CUDA {needed}, or set INFER_CUDA_PATH"
        )
    return None
