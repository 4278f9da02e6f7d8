"""Another name for onnxruntime_pybind11_state."""

from infer.onnxruntime.capi.onnxruntime_pybind11_state import *  # noqa: F403
