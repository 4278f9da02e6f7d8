"""ONNX Runtime keeps its exceptions here, and most of its other names too."""

from infer.onnxruntime import *  # noqa: F403
from infer.onnxruntime._errors import *  # noqa: F403
