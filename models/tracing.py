"""Turns a PyTorch network into ONNX."""

import io
import warnings

import onnx
import torch

AXIS_NAMES = ("batch", "channels", "height", "width")


def settle_batch_norms(network: torch.nn.Module, sample: torch.Tensor) -> None:
    """Gives a random network the statistics of its own activations.

    With the initial statistics, a deep network's signal vanishes or explodes, and its output
    no longer depends on the picture.
    """
    for module in network.eval().modules():
        if isinstance(module, torch.nn.BatchNorm2d | torch.nn.BatchNorm3d):
            torch.nn.init.uniform_(module.weight, 0.5, 1.0)  # Some residual branches start at 0.
            module.momentum = 1.0
            module.train()
    with torch.no_grad():
        network(sample)


def to_onnx(
    network: torch.nn.Module,
    sample: torch.Tensor,
    *,
    free_axes: tuple[int, ...],
    opset: int,
    dynamo: bool,
    fold: bool = True,
) -> onnx.ModelProto:
    """Without `fold`, the legacy exporter keeps each weight under its own name and unchanged."""
    network.eval()
    free = {axis: AXIS_NAMES[axis] for axis in free_axes}
    common = {"input_names": ["image"], "output_names": ["logits"], "opset_version": opset}
    model: onnx.ModelProto
    if dynamo:
        model = torch.onnx.export(
            network,
            (torch.cat([sample, sample]) if free else sample,),  # A batch of one would stay one.
            dynamo=True,
            dynamic_shapes=(free,) if free else None,
            verbose=False,
            **common,
        ).model_proto
        for node in model.graph.node:
            del node.metadata_props[:]  # Stack traces, with the exporting machine's paths.
        return model

    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            network,
            (sample,),
            buffer,
            dynamo=False,
            dynamic_axes={"image": free, "logits": {0: "batch"}} if free else None,
            do_constant_folding=fold,
            **common,
        )
    return onnx.load_from_string(buffer.getvalue())
