"""The well-known networks that neither torchvision nor timm has in a small size."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import timm.models
import torch
import torchvision
from torch import Tensor, nn

# Where torch is not installed, its classes have no types.
# mypy: disable-error-code="misc"


def lenet() -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(1, 6, 5), nn.Tanh(), nn.AvgPool2d(2)),
        *(nn.Conv2d(6, 16, 5), nn.Tanh(), nn.AvgPool2d(2)),
        *(nn.Flatten(), nn.Linear(400, 120), nn.Tanh()),
        *(nn.Linear(120, 84), nn.Tanh(), nn.Linear(84, 10)),
    )


def mnist() -> nn.Module:
    """The digit classifier of the old model zoo."""
    return nn.Sequential(
        *(nn.Conv2d(1, 8, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(8, 16, 5, padding=2), nn.ReLU(), nn.MaxPool2d(3)),
        *(nn.Flatten(), nn.Linear(256, 10)),
    )


class LocalResponse(nn.Module):
    """Exports as ONNX's LRN, as in the old model zoo. PyTorch's own layer is spelled out."""

    class Function(torch.autograd.Function):
        @staticmethod
        def forward(_context: Any, x: Tensor) -> Tensor:
            return nn.functional.local_response_norm(x, 5, alpha=0.1, beta=0.75, k=2.0)

        @staticmethod
        def symbolic(graph: Any, x: Any) -> Any:
            return graph.op("LRN", x, size_i=5, alpha_f=0.1, beta_f=0.75, bias_f=2.0)

    def forward(self, x: Tensor) -> Tensor:
        return self.Function.apply(x)


def alexnet() -> nn.Module:
    network = torchvision.models.alexnet()
    for after_relu in (5, 2):
        network.features.insert(after_relu, LocalResponse())
    return network


def convmixer() -> nn.Module:
    return timm.models.ConvMixer(dim=256, depth=8, kernel_size=9, patch_size=7)


def convolution_block(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()),
        *(nn.Conv2d(outputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()),
    )


class UNetLevel(nn.Module):
    def __init__(self, inputs: int, width: int, levels_below: int) -> None:
        super().__init__()
        self.down = convolution_block(inputs, width)
        self.below = nn.Sequential(
            nn.MaxPool2d(2),
            UNetLevel(width, 2 * width, levels_below - 1)
            if levels_below > 1
            else convolution_block(width, 2 * width),
            nn.ConvTranspose2d(2 * width, width, 2, stride=2),
        )
        self.up = convolution_block(2 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        skip = self.down(x)
        return self.up(torch.cat([skip, self.below(skip)], dim=1))


def unet() -> nn.Module:
    return nn.Sequential(UNetLevel(3, 16, levels_below=4), nn.Conv2d(16, 2, 1))


def espcn() -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(1, 64, 5, padding=2), nn.PReLU(64)),
        *(nn.Conv2d(64, 32, 3, padding=1), nn.PReLU(32)),
        *(nn.Conv2d(32, 9, 3, padding=1), nn.PixelShuffle(3)),
    )


def mirrored(inputs: int, outputs: int, kernel: int, stride: int = 1) -> list[nn.Module]:
    return [
        nn.ReflectionPad2d(kernel // 2),
        nn.Conv2d(inputs, outputs, kernel, stride),
        nn.InstanceNorm2d(outputs, affine=True),
        nn.ReLU(),
    ]


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


def style() -> nn.Module:
    """Johnson's transformation network."""
    return nn.Sequential(
        *mirrored(3, 32, 9),
        *mirrored(32, 64, 3, stride=2),
        *mirrored(64, 128, 3, stride=2),
        *(Residual(*mirrored(128, 128, 3), *mirrored(128, 128, 3)[:-1]) for _ in range(5)),
        *(nn.Upsample(scale_factor=2), *mirrored(128, 64, 3)),
        *(nn.Upsample(scale_factor=2), *mirrored(64, 32, 3)),
        *mirrored(32, 3, 9)[:2],
    )


def dcgan() -> nn.Module:
    layers = [nn.ConvTranspose2d(100, 512, 4, bias=False)]
    for inputs, outputs in pairwise((512, 256, 128, 64, 3)):
        layers += [nn.BatchNorm2d(inputs), nn.ReLU(), nn.ConvTranspose2d(inputs, outputs, 4, 2, 1)]
    return nn.Sequential(*layers, nn.Tanh())


def volume_layer(inputs: int, outputs: int, kernel: Any = 1, **options: Any) -> list[nn.Module]:
    return [nn.Conv3d(inputs, outputs, kernel, bias=False, **options), nn.BatchNorm3d(outputs)]


class Gate(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x * super().forward(x.mean((2, 3, 4), keepdim=True)).sigmoid()


class X3DBlock(nn.Module):
    """The first block of a stage halves the height and the width. Every other block has a gate."""

    def __init__(self, inputs: int, outputs: int, index: int) -> None:
        super().__init__()
        wide = outputs * 9 // 4
        narrow = 8 * -(-wide // 128)
        stride = (1, 2, 2) if index == 0 else 1
        gate = Gate(nn.Conv3d(wide, narrow, 1), nn.ReLU(), nn.Conv3d(narrow, wide, 1))
        self.branch = nn.Sequential(
            *(*volume_layer(inputs, wide), nn.ReLU()),
            *volume_layer(wide, wide, 3, stride=stride, padding=1, groups=wide),
            *(gate if index % 2 == 0 else nn.Identity(), nn.SiLU()),
            *volume_layer(wide, outputs),
        )
        shortcut = volume_layer(inputs, outputs, stride=stride) if index == 0 else []
        self.shortcut = nn.Sequential(*shortcut)

    def forward(self, x: Tensor) -> Tensor:
        return (self.branch(x) + self.shortcut(x)).relu()


def x3d() -> nn.Module:
    """A video classifier with the layers and widths of Feichtenhofer's X3D-XS."""
    stages = zip(pairwise((24, 24, 48, 96, 192)), (3, 5, 11, 7), strict=True)
    return nn.Sequential(
        nn.Conv3d(3, 24, (1, 3, 3), (1, 2, 2), (0, 1, 1), bias=False),
        *(*volume_layer(24, 24, (5, 1, 1), padding=(2, 0, 0), groups=24), nn.ReLU()),
        *(
            X3DBlock(inputs if index == 0 else outputs, outputs, index)
            for (inputs, outputs), blocks in stages
            for index in range(blocks)
        ),
        *(*volume_layer(192, 432), nn.ReLU(), nn.AdaptiveAvgPool3d(1)),
        *(nn.Conv3d(432, 2048, 1), nn.ReLU(), nn.Flatten(), nn.Linear(2048, 400)),
    )


ARCHITECTURES: dict[str, Callable[[], nn.Module]] = {
    build.__name__: build
    for build in (lenet, mnist, alexnet, convmixer, unet, espcn, style, dcgan, x3d)
}
