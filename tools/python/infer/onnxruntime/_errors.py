"""ONNX Runtime's exceptions, and which of them stands for each of infer's errors."""

from infer import Error


class Fail(Exception):
    """A failure that has no class of its own."""


class InvalidArgument(Exception):
    """An input, an output's name or an option does not fit the model."""


class NoSuchFile(Exception):
    """The model's file cannot be read."""


class InvalidProtobuf(Exception):
    """The file is not a whole, valid ONNX model."""


class NotImplemented(Exception):
    """The model or the call needs something that infer lacks."""


class EPFail(Exception):
    """The GPU was demanded, and cannot be used."""


class RuntimeException(Exception):
    """A run needs more memory than a limit or the system allows."""


class InvalidGraph(Exception):
    """For programs that catch it. infer raises InvalidProtobuf for any faulty model."""


_BY_CODE = {
    "bad_argument": InvalidArgument,
    "bad_input": InvalidArgument,
    "bad_model": InvalidProtobuf,
    "device_unavailable": EPFail,
    "io_error": NoSuchFile,
    "limit_exceeded": RuntimeException,
    "out_of_memory": RuntimeException,
    "unsupported_model": NotImplemented,
}


def translated(error: Error) -> Exception:
    return _BY_CODE.get(error.code, Fail)(str(error))


def lacking(feature: str) -> NotImplemented:
    return NotImplemented(f"infer.onnxruntime does not support {feature}")
