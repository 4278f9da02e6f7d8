from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from threading import Event
from typing import (
    Any,
    BinaryIO,
    Literal,
    NotRequired,
    TypeAlias,
    TypedDict,
    Unpack,
    type_check_only,
)

from numpy.typing import NDArray
from PIL.Image import Image

from infer._types import Answer, Description, Error, Placement, Prediction, TensorInfo

__version__: str

_Path: TypeAlias = str | PathLike[str]
_Contents: TypeAlias = bytes | bytearray | memoryview
_File: TypeAlias = _Path | _Contents | BinaryIO
_Picture: TypeAlias = _File | NDArray[Any] | Image
_Order: TypeAlias = Literal["rgb", "bgr"]
_Arrays: TypeAlias = NDArray[Any] | Sequence[NDArray[Any]] | dict[str, NDArray[Any]]

@type_check_only
class ModelOptions(TypedDict, total=False):
    pool: ThreadPool | None
    extra_outputs: Sequence[str] | None
    # options: model
    device: str | None
    threads: int | None
    kernels: Literal["auto", "eigen"] | None
    precision: Literal["auto", "fp32", "tf32", "fp16", "fast"] | None
    workspace_limit: int | None
    gpu_memory_limit: int | None
    gpu_timeout: float | None
    plan_cache_limit: int | None
    cache_dir: _Path | None
    cache_limit: int | None
    cuda_path: Sequence[_Path] | None
    max_model_size: int | None
    max_tensor_size: int | None
    max_nodes: int | None
    max_nesting: int | None
    max_loop_iterations: int | None
    max_folding_memory: int | None
    max_arena_memory: int | None
    embedding: str | None
    # /options

@type_check_only
class ClassifierOptions(TypedDict, total=False):
    # options: classifier
    top: int | None
    labels: _Path | None
    exact_decode: bool | None
    srgb: bool | None
    task: Literal["classes", "boxes", "mask", "picture", "embedding"] | None
    output_name: str | None
    scores: Literal["softmax", "sigmoid", "final"] | None
    min_score: float | None
    overlap: float | None
    max_pixels: int | None
    max_frames: int | None
    max_file_size: int | None
    max_duration: float | None
    max_views: int | None
    max_decode_time: float | None
    decoders: Literal["auto", "in_process", "confined"] | None
    preset: str | None
    size: int | tuple[int, int] | None
    resize: int | tuple[int, int] | None
    crop_fraction: float | None
    fit: Literal["cover", "stretch", "contain", "pad", "scale"] | None
    longest_side: int | None
    fill: float | Sequence[float] | None
    filter: str | None
    crop_rounding: Literal["to_even", "down"] | None
    channels: Literal["rgb", "bgr"] | None
    scale: float | None
    mean: float | Sequence[float] | None
    std: float | Sequence[float] | None
    # /options

@type_check_only
class ModeratorOptions(ClassifierOptions, total=False):
    # options: policy
    policy: _Path | None
    unsafe: Sequence[str] | None
    review: float | None
    block: float | None
    on_error: Literal["review", "block"] | None
    frames: int | None
    turns: bool | None
    block_list: _Path | None
    allow_list: _Path | None
    set: Sequence[str] | None
    # /options

@type_check_only
class _Frames(TypedDict):
    seen: int
    total: int
    worst: NotRequired[int]
    seconds: NotRequired[float]

@type_check_only
class _View(TypedDict):
    name: str
    box: list[int]

@type_check_only
class Result(TypedDict):
    file: str
    verdict: Literal["allow", "review", "block"]
    score: float | None
    rule: str | None
    frames: _Frames
    model_digest: str
    policy_digest: str
    sha256: NotRequired[str]
    format: NotRequired[str]
    width: NotRequired[int]
    height: NotRequired[int]
    model: NotRequired[str]
    match: NotRequired[dict[str, Any]]
    view: NotRequired[_View]
    views: NotRequired[int]
    rule_scores: NotRequired[dict[str, float]]
    predictions: NotRequired[list[dict[str, Any]]]
    detections: NotRequired[list[dict[str, Any]]]
    embedding: NotRequired[list[float]]
    device: NotRequired[str]
    fallback_reason: NotRequired[str]
    error: NotRequired[dict[str, str]]

class ThreadPool:
    def __init__(self, threads: int = 0) -> None: ...
    @property
    def threads(self) -> int: ...

class Model:
    @staticmethod
    def load(path: _Path, **options: Unpack[ModelOptions]) -> Model: ...
    @staticmethod
    def from_bytes(contents: _Contents, **options: Unpack[ModelOptions]) -> Model: ...
    @property
    def inputs(self) -> list[TensorInfo]: ...
    @property
    def outputs(self) -> list[TensorInfo]: ...
    @property
    def metadata(self) -> dict[str, str]: ...
    @property
    def description(self) -> Description: ...
    @property
    def digest(self) -> str: ...
    @property
    def threads(self) -> int: ...
    @property
    def placement(self) -> Placement: ...

class Session:
    def __init__(self, model: Model) -> None: ...
    def run(
        self, inputs: _Arrays, *, timeout: float | None = None, cancel: Event | None = None
    ) -> list[NDArray[Any]]: ...
    def run_into(
        self,
        inputs: _Arrays,
        outputs: _Arrays,
        *,
        timeout: float | None = None,
        cancel: Event | None = None,
    ) -> None: ...
    @property
    def placement(self) -> Placement: ...

@type_check_only
class _Predicting:
    def __init__(self, model: Model, **options: Unpack[ClassifierOptions]) -> None: ...
    def predict(self, picture: _Picture, *, order: _Order = "rgb") -> Answer: ...
    def predict_batch(
        self, pictures: Sequence[_Picture], *, order: _Order = "rgb"
    ) -> list[Answer | Error]: ...
    def prepare(self, picture: _Picture, *, order: _Order = "rgb") -> NDArray[Any]: ...
    @property
    def task(self) -> Literal["classes", "boxes", "mask", "picture", "embedding"]: ...
    @property
    def labels(self) -> list[str]: ...
    @property
    def placement(self) -> Placement: ...

class Predictor(_Predicting): ...

class Classifier(_Predicting):
    def classify(self, picture: _Picture, *, order: _Order = "rgb") -> list[Prediction]: ...
    def classify_batch(
        self, pictures: Sequence[_Picture], *, order: _Order = "rgb"
    ) -> list[list[Prediction] | Error]: ...

class Moderator:
    def __init__(
        self, model: Model | dict[str, Model], **options: Unpack[ModeratorOptions]
    ) -> None: ...
    def moderate(self, picture: _File) -> Result: ...
    def censor(self, picture: _File) -> NDArray[Any]: ...
    @property
    def policy(self) -> dict[str, Any]: ...
    @property
    def digest(self) -> str: ...
    @property
    def max_file_size(self) -> int: ...

def bulk_flags() -> list[tuple[str, type, str, str, str]]: ...
def stored_model(argument: _Path) -> tuple[Path, Path] | None: ...
def name_model(argument: _Path) -> tuple[str, str]: ...
