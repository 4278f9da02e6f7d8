"""Exports detectors with NMS inside, and a CRNN, with seeded random weights, into a folder."""

import sys
import warnings
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn
from torchvision.models import detection

# Where torch is not installed, its classes have no types.
# mypy: disable-error-code="misc"


class Crnn(nn.Module):
    """The text recogniser of Shi, Bai and Yao: seven convolutions, and two LSTMs of 256."""

    def __init__(self) -> None:
        super().__init__()
        pools = {0: (2, 2), 1: (2, 2), 3: (2, 1), 5: (2, 1)}
        self.backbone = nn.Sequential()
        for i, (inputs, outputs) in enumerate(pairwise([1, 64, 128, 256, 256, 512, 512])):
            self.backbone.extend(
                [nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs)]
            )
            self.backbone.extend([nn.ReLU(), *([nn.MaxPool2d(pools[i])] if i in pools else [])])
        self.backbone.extend([nn.Conv2d(512, 512, 2), nn.ReLU()])
        self.recurrent = nn.LSTM(512, 256, num_layers=2, bidirectional=True)
        self.letters = nn.Linear(512, 37)

    def forward(self, x: Tensor) -> Tensor:
        return self.letters(self.recurrent(self.backbone(x).flatten(2).permute(2, 0, 1))[0])


def ssdlite() -> nn.Module:
    """As after training, the scores differ widely, and most anchors are background."""
    network = detection.ssdlite320_mobilenet_v3_large(weights_backbone=None)
    for _, classifier in network.head.classification_head.module_list:
        classifier.weight.data *= 50
        classifier.bias.data[::91] = 8
    return network


def mask_rcnn() -> nn.Module:
    backbone = detection.backbone_utils.resnet_fpn_backbone(
        backbone_name="resnet18", weights=None, norm_layer=nn.BatchNorm2d
    )
    limits = {"rpn_post_nms_top_n_test": 100, "box_detections_per_img": 10}
    return detection.MaskRCNN(backbone, num_classes=5, min_size=320, max_size=320, **limits)


PICTURE = (3, 320, 320)
NETWORKS: dict[str, tuple[Callable[[], nn.Module], tuple[int, ...]]] = {
    "ssdlite": (ssdlite, PICTURE),
    "faster_rcnn": (
        lambda: detection.fasterrcnn_mobilenet_v3_large_320_fpn(weights_backbone=None),
        PICTURE,
    ),
    "mask_rcnn": (mask_rcnn, PICTURE),
    "crnn": (Crnn, (1, 1, 32, 256)),
}


def export(name: str, path: Path) -> None:
    torch.manual_seed(0)
    make, shape = NETWORKS[name]
    network = make()
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1.0
    with torch.no_grad():  # Fits the batch norms to the weights.
        network.backbone(torch.randn(2, *shape[-3:]))
    example = torch.rand(shape)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network.eval(),
            ([example] if shape == PICTURE else example,),
            path,
            opset_version=17,
            dynamo=False,
        )


if __name__ == "__main__":
    for each in NETWORKS:
        if not (file := Path(sys.argv[1], f"{each}.onnx")).exists():
            export(each, file)
