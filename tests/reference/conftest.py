"""Runs before any test module imports ONNX Runtime."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
