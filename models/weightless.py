"""Turns an ONNX model's weights into references to the same bytes in a safetensors file."""

import json
from pathlib import Path

import onnx

LOCATION = "model.safetensors"


def tensor_offsets(safetensors: bytes) -> dict[str, tuple[int, int]]:
    """Where each tensor begins and ends, counted from the start of the file.

    The file is an 8-byte length, a JSON header of that length, and then the tensors, stored as
    ONNX stores them: dense, row-major and little-endian.
    """
    data = 8 + int.from_bytes(safetensors[:8], "little")
    header = json.loads(safetensors[8:data])
    header.pop("__metadata__", None)
    return {
        name: (data + entry["data_offsets"][0], data + entry["data_offsets"][1])
        for name, entry in header.items()
    }


def point_into(model: onnx.ModelProto, weights: Path) -> None:
    """Raises ValueError unless the file holds every initializer, by name and byte for byte."""
    contents = weights.read_bytes()
    offsets = tensor_offsets(contents)
    for tensor in model.graph.initializer:
        begin, end = offsets.get(tensor.name, (0, 0))
        if contents[begin:end] != tensor.raw_data:
            raise ValueError(f"{weights} does not hold '{tensor.name}' as the graph uses it")
        tensor.ClearField("raw_data")
        tensor.data_location = onnx.TensorProto.EXTERNAL
        for key, value in {"location": LOCATION, "offset": begin, "length": end - begin}.items():
            tensor.external_data.add(key=key, value=str(value))
    shorten_value_names(model.graph)


def drop_weights(model: onnx.ModelProto) -> None:
    """Leaves only the weights' shapes. The model cannot run until something fills them."""
    for tensor in model.graph.initializer:
        tensor.ClearField("raw_data")
    shorten_value_names(model.graph)


def shorten_value_names(graph: onnx.GraphProto) -> None:
    """Numbers the values: their names, each written twice or more, only repeat the nodes'."""
    public = {value.name for value in (*graph.input, *graph.output)}
    names = [tensor.name for tensor in graph.initializer]
    names += [name for node in graph.node for name in node.output if name and name not in public]
    short = {name: f"v{number}" for number, name in enumerate(names)}
    for tensor in graph.initializer:
        tensor.name = short[tensor.name]
    for node in graph.node:
        node.input[:] = [short.get(name, name) for name in node.input]
        node.output[:] = [short.get(name, name) for name in node.output]
    del graph.value_info[:]
