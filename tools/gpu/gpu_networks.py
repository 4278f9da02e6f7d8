"""The networks of the check, made on the spot, since the host may have no network of its own."""

import functools
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from torchvision import models, ops

CONVOLUTIONAL = ("MobileNetV2", "InceptionV3", "ResNet-50")
CLASSIFIERS = (*CONVOLUTIONAL, "ViT-S")


def small_vit() -> torch.nn.Module:
    torch.backends.mha.set_fastpath_enabled(False)  # The exporter lacks that path's operator.
    module = models.VisionTransformer(224, 16, 12, 6, 384, 1536)
    torch.nn.init.normal_(module.heads.head.weight, std=0.05)  # It starts as zeros.
    return module


class Detector(torch.nn.Module):  # type: ignore[misc]
    """SSDLite with NMS inside, which runs in stages.

    Rounding changes which boxes survive. So the outputs are the anchors' table, which is compared
    with the CPU's, then the first picture's corners and scores, and the indices that NMS keeps.
    """

    OVERLAP = 0.5

    def __init__(self) -> None:
        super().__init__()
        self.whole = models.detection.ssdlite320_mobilenet_v3_large(weights_backbone=None)

    def forward(self, pictures: torch.Tensor) -> tuple[torch.Tensor, ...]:
        heads = self.whole.head(list(self.whole.backbone(pictures).values()))
        table = torch.cat([heads["bbox_regression"], heads["cls_logits"]], dim=2)
        starts, sizes, scores = table[0, :, :2], table[0, :, 2:4].abs(), table[0, :, 5]
        corners = torch.cat([starts, starts + sizes], dim=1)
        return table, corners, scores, ops.nms(corners, scores, self.OVERLAP)


RECIPES: dict[str, tuple[Callable[[], torch.nn.Module], tuple[int, int, int]]] = {
    "MobileNetV2": (models.mobilenet_v2, (3, 224, 224)),
    "InceptionV3": (
        functools.partial(models.inception_v3, aux_logits=False, init_weights=False),
        (3, 299, 299),
    ),
    "ResNet-50": (models.resnet50, (3, 224, 224)),
    "ViT-S": (small_vit, (3, 224, 224)),
    "SSDLite": (Detector, (3, 320, 320)),
    "lone 7x7": (lambda: torch.nn.Conv2d(3, 32, 7), (3, 100, 100)),
    "lone 3x3": (lambda: torch.nn.Conv2d(64, 64, 3, padding=1), (64, 56, 56)),
}


class FromBytes(torch.nn.Module):  # type: ignore[misc]
    """Takes pictures as a decoder leaves them, and as infer's classifier sends them to a GPU."""

    def __init__(self, module: torch.nn.Module) -> None:
        super().__init__()
        self.module = module
        self.register_buffer("scale", torch.tensor([1 / 255, 1 / 250, 1 / 245]))
        self.register_buffer("shift", torch.tensor([0.01, 0.0, -0.01]))

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        levels = pictures.to(self.scale.dtype) * self.scale + self.shift
        return self.module(levels.permute(0, 3, 1, 2))


@dataclass(frozen=True)
class Network:
    module: torch.nn.Module
    picture: tuple[int, int, int]
    file: Path

    def pictures(self, batch: int) -> torch.Tensor:
        """Each has a range of its own, since pools make much the same of any noise."""
        noise = torch.rand(batch, *self.picture, generator=torch.Generator().manual_seed(batch))
        contrast = torch.linspace(1, 0.2, batch).reshape(-1, 1, 1, 1)
        pictures = noise * contrast + (1 - contrast) * (torch.arange(batch) % 2).reshape(
            -1, 1, 1, 1
        )
        if not isinstance(self.module, FromBytes):
            return pictures
        return (pictures * 255).to(torch.uint8).permute(0, 2, 3, 1).contiguous()


def settle(module: torch.nn.Module, pictures: torch.Tensor) -> None:
    """Makes random weights behave as trained ones do.

    Without true statistics in the batch norms the signal fades, and any output would pass. With
    them alone each layer magnifies rounding errors, which a shift away from ReLU's corner ends.
    """
    for layer in module.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            torch.nn.init.uniform_(layer.weight, 0.5, 1)
            torch.nn.init.uniform_(layer.bias, 0.5, 1.5)
    with torch.no_grad():
        module.train()(pictures)
    module.eval()


@functools.cache
def network(name: str, folder: Path, takes_bytes: bool = False) -> Network:
    torch.manual_seed(0)
    make, picture = RECIPES[name]
    made = Network(
        FromBytes(make()) if takes_bytes else make(),
        picture,
        folder / f"{name}{' of bytes' * takes_bytes}.onnx",
    )
    settle(made.module, made.pictures(4))
    if made.file.exists():  # An earlier stage has exported it.
        return made
    draft = folder / "draft.onnx"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # That this exporter, which needs only onnx, is old.
        torch.onnx.export(
            made.module,
            (made.pictures(1),),
            str(draft),
            input_names=["image"],
            dynamic_axes={"image": {0: "batch"}},
            opset_version=17,
            dynamo=False,
        )
    draft.rename(made.file)
    return made
