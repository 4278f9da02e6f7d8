"""Runs ONNX convolutional networks: on the GPU if it works, and otherwise on the CPU."""

from infer import _os  # noqa: F401  (It must come before the native module.)
from infer._native import Classifier, Model, Moderator, Predictor, Session, ThreadPool, __version__
from infer._types import Answer, Description, Detection, Error, Placement, Prediction, TensorInfo

__all__ = [
    "Answer",
    "Classifier",
    "Description",
    "Detection",
    "Error",
    "Model",
    "Moderator",
    "Placement",
    "Prediction",
    "Predictor",
    "Session",
    "TensorInfo",
    "ThreadPool",
    "__version__",
]
