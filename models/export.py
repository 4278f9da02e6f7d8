#!/usr/bin/env python3
"""Exports a timm or torchvision classifier as ONNX, with its labels and preprocessing inside.

Needs torch, torchvision, timm and onnx; the dynamo exporter needs onnxscript too.
"""

import argparse
import io
import json
import warnings
from pathlib import Path

import onnx
import torch
from weightless import drop_weights, point_into
from zoos import ZOOS, Classifier

METADATA_VERSION = 1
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


def describe(model: onnx.ModelProto, classifier: Classifier, *, with_labels: bool) -> None:
    entry = {"version": METADATA_VERSION, "preprocessing": classifier.preprocessing}
    if with_labels and classifier.labels:
        entry["labels"] = classifier.labels
    model.metadata_props.add(key="infer", value=json.dumps(entry, separators=(",", ":")))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("zoo", choices=ZOOS)
    add("name", help="such as resnet50.a1_in1k (timm) or resnet50.IMAGENET1K_V2 (torchvision)")
    add("-o", "--output", type=Path, metavar="FILE", help="by default, NAME.onnx")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--random", action="store_true", help="seeded random weights; no download")
    source.add_argument("--weights", type=Path, metavar="FILE", help="a safetensors file to load")
    add(
        "--weightless",
        action="store_true",
        help="write no weights or labels: point into the --weights file, or with --random at none",
    )
    add("--batch", type=int, metavar="N", help="fix the batch size, which by default is free")
    add("--opset", type=int, metavar="N", default=18, help="by default, %(default)s")
    add("--exporter", choices=["legacy", "dynamo"], default="legacy", help="by default, legacy")
    arguments = parser.parse_args()
    if arguments.batch is not None and arguments.batch < 1:
        parser.error("--batch must be at least 1")
    if arguments.weights and not arguments.weights.is_file():
        parser.error(f"{arguments.weights}: no such file")
    if arguments.weightless and (
        arguments.exporter != "legacy" or not (arguments.weights or arguments.random)
    ):
        parser.error("--weightless needs the legacy exporter, and --weights or --random")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    output = arguments.output or Path(f"{Path(arguments.name).name}.onnx")
    torch.manual_seed(0)
    try:
        classifier = ZOOS[arguments.zoo](arguments.name, arguments.weights, not arguments.random)
        if arguments.random:
            settle_batch_norms(classifier.network, classifier.sample(batch=2))
        model = to_onnx(
            classifier.network,
            classifier.sample(arguments.batch or 1),
            free_axes=() if arguments.batch else (0,),
            opset=arguments.opset,
            dynamo=arguments.exporter == "dynamo",
            fold=not arguments.weightless,
        )
        describe(model, classifier, with_labels=not arguments.weightless)
        onnx.checker.check_model(model)
        if arguments.weightless and arguments.random:
            drop_weights(model)
        elif arguments.weightless:
            point_into(model, arguments.weights)
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_bytes(model.SerializeToString())
    except (OSError, RuntimeError, ValueError) as error:
        raise SystemExit(f"export.py: {arguments.name}: {error}") from error
    print(output)


if __name__ == "__main__":
    main()
