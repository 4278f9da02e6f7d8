"""Replaces itself with infer.onnxruntime as it is imported."""

import infer.onnxruntime

infer.onnxruntime.install()
