"""The three races: what each runtime is given, and how right it must be."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Precision:
    name: str
    caption: str
    models: tuple[str, ...]
    # How far infer's output and a peer's may be from the reference, over its largest value.
    tolerance: float
    peer_tolerance: float
    flags: tuple[str, ...] = ()  # infer's.
    is_pinned: bool = False  # Whether the peers are held to float32, or left at their defaults.
    is_quantised: bool = False


FP32 = Precision(
    "fp32",
    "fp32: every runtime held to float32",
    (
        "mobilenetv2",
        "inceptionv3",
        "resnet50",
        "resnet18",
        "efficientnet_b0",
        "mobilenetv3_large",
        "vit",
        "yolo",
    ),
    tolerance=1e-4,
    peer_tolerance=1e-3,  # Enough to catch a wrong conversion, or half precision.
    is_pinned=True,
)
FAST = Precision(
    "fast",
    "Defaults for a picture",
    ("mobilenetv2", "inceptionv3", "resnet50", "vit", "yolo"),
    tolerance=5e-3,
    peer_tolerance=0.04,
    flags=("--precision", "fast"),  # Gives tensors the CPU kernels that pictures get by default.
)
INT8 = Precision(
    "int8",
    "int8: the same quantised file",
    ("mobilenetv2", "inceptionv3", "resnet50"),
    tolerance=0.06,  # A tie that is rounded the other way spreads through the later layers.
    peer_tolerance=0.06,
    is_quantised=True,
)
PRECISIONS = {precision.name: precision for precision in (FAST, INT8, FP32)}
