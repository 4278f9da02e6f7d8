"""OrtValue and IOBinding, over NumPy's arrays in the host's memory."""

import ctypes
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from infer.onnxruntime._errors import InvalidArgument, lacking

_ONNX_NAMES = {"float32": "float", "float64": "double"}


def type_name(dtype: np.dtype[Any]) -> str:
    """Such as "tensor(float)"."""
    return f"tensor({_ONNX_NAMES.get(dtype.name, dtype.name)})"


def _require_host(device_type: str) -> None:
    if device_type != "cpu":
        raise lacking(f"tensors in the memory of '{device_type}'; give them on 'cpu'")


def _array_at(address: int, element_type: DTypeLike, shape: Sequence[int]) -> NDArray[Any]:
    dtype = np.dtype(element_type)
    memory = (ctypes.c_char * (math.prod(shape) * dtype.itemsize)).from_address(address)
    return np.frombuffer(memoryview(memory), dtype).reshape(shape)


class OrtValue:
    def __init__(self, array: NDArray[Any]) -> None:
        self._array = array

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: NDArray[Any], device_type: str = "cpu", device_id: int = 0
    ) -> "OrtValue":
        _require_host(device_type)
        return cls(np.asarray(numpy_obj, order="C"))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: DTypeLike,
        device_type: str = "cpu",
        device_id: int = 0,
    ) -> "OrtValue":
        return cls.ortvalue_from_numpy(np.zeros(shape, element_type), device_type)

    def numpy(self) -> NDArray[Any]:
        return self._array

    def data_ptr(self) -> int:
        return self._array.ctypes.data

    def device_name(self) -> str:
        return "cpu"

    def shape(self) -> list[int]:
        return list(self._array.shape)

    def data_type(self) -> str:
        return type_name(self._array.dtype)

    def is_tensor(self) -> bool:
        return True

    def update_inplace(self, data: NDArray[Any]) -> None:
        if (data.shape, data.dtype) != (self._array.shape, self._array.dtype):
            raise InvalidArgument(
                f"{data.dtype}{list(data.shape)} does not fit {self._array.dtype}{self.shape()}"
            )
        self._array[...] = data


class IOBinding:
    """The inputs of a run, and the outputs that it is to give."""

    def __init__(self, session: object) -> None:
        self.inputs: dict[str, NDArray[Any]] = {}
        self.outputs: dict[str, OrtValue | None] = {}
        """None stands for an output that the run allocates."""
        self.results: list[OrtValue] = []

    def bind_cpu_input(self, name: str, arr_on_cpu: NDArray[Any]) -> None:
        self.inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self.inputs[name] = ortvalue.numpy()

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: DTypeLike,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        _require_host(device_type)
        self.inputs[name] = _array_at(buffer_ptr, element_type, shape)

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self.outputs[name] = ortvalue

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: DTypeLike | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Without a buffer, the output comes in the host's memory whatever the device."""
        if buffer_ptr is None:
            self.outputs[name] = None
            return
        _require_host(device_type)
        if element_type is None or shape is None:
            raise ValueError("a buffer needs its `element_type` and its `shape`")
        self.outputs[name] = OrtValue(_array_at(buffer_ptr, element_type, shape))

    def take_results(self, arrays: Sequence[NDArray[Any]]) -> None:
        """`arrays` are in the order of `outputs`."""
        self.results = []
        for bound, array in zip(self.outputs.values(), arrays, strict=True):
            if bound:
                bound.update_inplace(array)
            self.results.append(bound or OrtValue(array))

    def get_outputs(self) -> list[OrtValue]:
        return list(self.results)

    def copy_outputs_to_cpu(self) -> list[NDArray[Any]]:
        return [value.numpy().copy() for value in self.results]

    def clear_binding_inputs(self) -> None:
        self.inputs.clear()

    def clear_binding_outputs(self) -> None:
        self.outputs.clear()
        self.results = []

    def synchronize_inputs(self) -> None:
        """Has no effect: a run has ended when it returns."""

    synchronize_outputs = synchronize_inputs
