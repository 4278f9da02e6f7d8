"""Exports entries of the catalogue from PyTorch."""

import onnx
import timm
import torch
import torchvision
from architectures import ARCHITECTURES
from catalogue import Shape, Torch
from exporter import export_named
from torch import nn
from tracing import settle_batch_norms, to_onnx


def build(source: Torch) -> nn.Module:
    if source.zoo == "timm":
        return timm.create_model(source.name, exportable=True, **source.options)
    if source.zoo == "torchvision":
        return torchvision.models.get_model(source.name, **source.options)
    return ARCHITECTURES[source.name]()


def randomise(network: nn.Module) -> None:
    """Leaves nothing at 0 or near it, where it would hide a branch or a bias from the output."""
    for name, parameter in network.named_parameters():
        if name.endswith("bias"):
            nn.init.normal_(parameter, std=0.1)
        elif parameter.squeeze().ndim > 1:
            nn.init.kaiming_normal_(parameter, nonlinearity="linear")
        else:
            nn.init.uniform_(parameter, 0.5, 1.0)


def export(source: Torch, shape: Shape) -> onnx.ModelProto:
    torch.manual_seed(0)
    network = build(source)
    randomise(network)
    # The pictures differ in contrast, or a batch norm after a global pool would see no variance.
    contrasts = torch.tensor([0.6, 1.0, 1.4]).reshape(-1, *[1] * (len(shape) - 1))
    sample = contrasts * (2 * torch.rand(len(contrasts), *shape[1:]) - 1)
    settle_batch_norms(network, sample)
    return to_onnx(
        network, sample[:1], free_axes=source.free_axes, opset=source.opset, dynamo=source.dynamo
    )


if __name__ == "__main__":
    export_named(export)
