"""Whether the host's CUDA can run the check. If not, every stage would fail and none say why."""

import ctypes
import runpy
from importlib.util import find_spec
from pathlib import Path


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


def misfit() -> str | None:
    driver = driver_major()
    if driver is None:
        return "this host has no NVIDIA driver"
    cuda = pytorch_cuda()
    if cuda is None:
        return "this Python has no PyTorch for CUDA; PYTHON can name another"
    if int(cuda.split(".")[0]) > driver:
        return f"PyTorch is for CUDA {cuda}, and the driver supports only CUDA {driver}"
    return None
