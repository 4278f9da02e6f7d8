"""What the native module returns, raises and calls."""

import logging
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np


def log(is_notice: bool, message: str) -> None:
    logging.getLogger("infer").log(logging.WARNING if is_notice else logging.DEBUG, "%s", message)


class Error(Exception):
    """Every failure of the library. The message names the file, node or limit at fault."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        """Such as "bad_image"."""

    def __str__(self) -> str:
        return str(self.args[1])


@dataclass(frozen=True, slots=True)
class Prediction:
    index: int
    label: str
    score: float


@dataclass(frozen=True, slots=True)
class Detection:
    index: int
    label: str
    score: float
    box: tuple[int, int, int, int]
    """Left, top, width and height, in the pixels of the upright picture."""


@dataclass(frozen=True, slots=True)
class Answer:
    """What the model's task does not give is empty or None."""

    predictions: list[Prediction]
    detections: list[Detection]
    image: "np.ndarray[Any, np.dtype[np.uint8]] | None"
    """A mask of class indices or grey levels, or a picture."""
    embedding: "np.ndarray[Any, np.dtype[np.float32]] | None"


@dataclass(frozen=True, slots=True)
class Placement:
    device: str
    """Either "cpu" or "cuda:N"."""
    reason: str
    """Why a better device is not in use. Empty if nothing fell back."""


@dataclass(frozen=True, slots=True)
class TensorInfo:
    name: str
    dtype: "np.dtype[Any]"
    shape: tuple[int | None, ...] | None
    """None stands for what the model leaves free: a dimension, or even the rank."""
    dimension_names: tuple[str, ...] = field(default=(), compare=False)
    """One for each dimension, and empty where the model gives none."""
    is_half: bool = field(default=False, compare=False)
    """The model says float16, which infer computes as float32."""


@dataclass(frozen=True, slots=True)
class Description:
    """What a model's file says of itself."""

    producer: str
    domain: str
    version: int | None
    text: str
    graph_name: str
    graph_text: str
    has_zip_map: bool
    """The file ends in a ZipMap, whose scores infer gives as a tensor."""
