"""Runs ONNX convolutional networks: on the GPU if it works, and otherwise on the CPU."""

from infer._native import Classifier, Model, Moderator, Session, ThreadPool, __version__
from infer._types import Error, Placement, Prediction, TensorInfo

__all__ = [
    "Classifier",
    "Error",
    "Model",
    "Moderator",
    "Placement",
    "Prediction",
    "Session",
    "TensorInfo",
    "ThreadPool",
    "__version__",
]
