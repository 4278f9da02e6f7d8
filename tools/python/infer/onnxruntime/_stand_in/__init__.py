"""At the front of the module path, this folder hides ONNX Runtime."""
