"""ONNX Runtime's Python interface, run by infer: `import infer.onnxruntime as ort`."""

import importlib
import logging
import sys
from typing import NoReturn

from infer.onnxruntime._options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
)
from infer.onnxruntime._providers import get_all_providers, get_available_providers, get_device
from infer.onnxruntime._session import InferenceSession, ModelMetadata, NodeArg
from infer.onnxruntime._values import IOBinding, OrtValue

__version__ = "1.22.0"
"""The release of ONNX Runtime whose interface this follows. Programs check it."""

__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "OrtValue",
    "RunOptions",
    "SessionOptions",
    "disable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "get_version_string",
    "preload_dlls",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
]


def install() -> None:
    """Makes every later `import onnxruntime` in this process give this module."""
    for name in ("", ".capi", ".capi._pybind_state", ".capi.onnxruntime_pybind11_state"):
        sys.modules["onnxruntime" + name] = importlib.import_module(__name__ + name)


def get_version_string() -> str:
    return __version__


def set_default_logger_severity(severity: int) -> None:
    """Sets the level of the logger `infer`, from 0 for verbose to 4 for fatal."""
    if not 0 <= severity <= 4:
        raise ValueError(f"the severity must be from 0 to 4, not {severity}")
    logging.getLogger("infer").setLevel(logging.DEBUG + 10 * severity)


def set_default_logger_verbosity(verbosity: int) -> None:
    """Has no effect: infer has one level of verbose messages."""


def disable_telemetry_events() -> None:
    """Has no effect: infer has no telemetry."""


def preload_dlls(*_libraries: object, **_options: object) -> None:
    """Has no effect: a session looks for NVIDIA's libraries in site-packages by itself."""


def __getattr__(name: str) -> NoReturn:
    raise AttributeError(f"infer.onnxruntime does not have ONNX Runtime's '{name}'")
