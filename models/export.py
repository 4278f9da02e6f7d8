#!/usr/bin/env python3
"""Exports a timm, torchvision or Keras classifier as ONNX, with its labels and preprocessing.

Needs onnx, and either torch, torchvision and perhaps timm, or tensorflow and tf2onnx.
"""

import argparse
import os
import sys
from pathlib import Path

import onnx
from description import PIXELS, Description, read_labels
from weightless import drop_weights, point_into


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("zoo", choices=["timm", "torchvision", "keras"])
    add(
        "name",
        help="such as resnet50.a1_in1k (timm), resnet50 (torchvision), or the path of a .keras "
        "file, an .h5 file or a SavedModel",
    )
    add("-o", "--output", type=Path, metavar="FILE", help="by default, NAME.onnx")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--random", action="store_true", help="seeded random weights; no download")
    source.add_argument(
        "--weights", type=Path, metavar="FILE", help="a PyTorch checkpoint or a safetensors file"
    )
    add("--labels", help="the training folder, a text or JSON file, or names with commas between")
    add("--pixels", choices=PIXELS, help="the values that the network was trained on")
    add("--size", type=int, metavar="N", help="the side of the pictures that it was trained on")
    add("--scores", choices=["softmax", "sigmoid", "final"], help="what makes scores of its output")
    add(
        "--weightless",
        action="store_true",
        help="write no weights or labels: point into the --weights file, or with --random at none",
    )
    add("--batch", type=int, metavar="N", help="fix the batch size, which by default is free")
    add("--opset", type=int, metavar="N", default=18, help="by default, %(default)s")
    add("--exporter", choices=["legacy", "dynamo"], default="legacy", help="by default, legacy")
    arguments = parser.parse_args()
    for flag, number in {"--batch": arguments.batch, "--size": arguments.size}.items():
        if number is not None and number < 1:
            parser.error(f"{flag} must be at least 1")
    if arguments.weights and not arguments.weights.is_file():
        parser.error(f"{arguments.weights}: no such file")
    if arguments.weightless and (
        arguments.exporter != "legacy" or not (arguments.weights or arguments.random)
    ):
        parser.error("--weightless needs the legacy exporter, and --weights or --random")
    if arguments.zoo == "keras":
        if arguments.weights or arguments.random or arguments.exporter != "legacy":
            parser.error("--weights, --random and --exporter are for PyTorch's networks")
        if not Path(arguments.name).exists():
            parser.error(f"{arguments.name}: no such file or folder")
    return arguments


def export_torch(arguments: argparse.Namespace) -> tuple[onnx.ModelProto, Description]:
    import torch
    from checkpoints import Checkpoint
    from tracing import settle_batch_norms, to_onnx
    from zoos import ZOOS

    torch.manual_seed(0)
    checkpoint = Checkpoint(arguments.weights) if arguments.weights else None
    classifier = ZOOS[arguments.zoo](arguments.name, checkpoint, not arguments.random)
    if arguments.size:
        classifier.description.resize(arguments.size)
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
    return model, classifier.description


def export_keras(arguments: argparse.Namespace) -> tuple[onnx.ModelProto, Description]:
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    from keras_models import from_keras

    return from_keras(
        Path(arguments.name), batch=arguments.batch, side=arguments.size, opset=arguments.opset
    )


def check_labels(model: onnx.ModelProto, labels: list[str]) -> None:
    dimensions = model.graph.output[0].type.tensor_type.shape.dim
    classes = dimensions[-1].dim_value if dimensions else 0
    if labels and classes and len(labels) != classes and (len(labels), classes) != (2, 1):
        raise ValueError(f"{len(labels)} labels do not fit the model's {classes} classes")


def export(arguments: argparse.Namespace) -> onnx.ModelProto:
    labels = read_labels(arguments.labels) if arguments.labels else []
    model, description = (export_keras if arguments.zoo == "keras" else export_torch)(arguments)
    description.labels = [] if arguments.weightless else labels or description.labels
    description.scores = arguments.scores
    if arguments.pixels:
        description.preprocessing |= PIXELS[arguments.pixels]
        description.guessed_pixels = None
    check_labels(model, description.labels)
    description.write_into(model)
    onnx.checker.check_model(model)
    if arguments.weightless and arguments.random:
        drop_weights(model)
    elif arguments.weightless:
        point_into(model, arguments.weights)

    if description.guessed_pixels:
        print(
            f"export.py: the model does not show which pixels it takes, so --pixels "
            f"{description.guessed_pixels} is a guess. Moderating needs --pixels to be given.",
            file=sys.stderr,
        )
    if not description.labels and not arguments.weightless:
        print("export.py: without --labels, the classes are numbered", file=sys.stderr)
    return model


def main() -> None:
    arguments = parse_arguments()
    name = Path(arguments.name)
    stem = name.resolve().stem if arguments.zoo == "keras" else name.name
    output = arguments.output or Path(f"{stem}.onnx")
    try:
        sources = [name, arguments.weights, arguments.labels]
        if any(source and output.resolve() == Path(source).absolute() for source in sources):
            raise ValueError(f"{output} is an input")
        contents = export(arguments).SerializeToString()
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_bytes(contents)
    except ModuleNotFoundError as error:
        raise SystemExit(f"export.py: {arguments.zoo} needs the package {error.name}") from error
    except (OSError, RuntimeError, ValueError) as error:
        raise SystemExit(f"export.py: {arguments.name}: {error}") from error
    print(output)


if __name__ == "__main__":
    main()
