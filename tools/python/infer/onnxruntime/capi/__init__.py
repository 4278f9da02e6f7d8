"""The modules of ONNX Runtime from which programs import its exceptions."""
