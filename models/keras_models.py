"""Turns a Keras file or a SavedModel into ONNX, and works out which pixels it takes."""

import re
from pathlib import Path
from typing import Any

import keras
import numpy as np
import onnx
import tensorflow as tf
import tf2onnx
from description import PIXELS, Description
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

LAYERS = ("Conv2D", "DepthwiseConv2dNative", "MatMul")

# The pixels that keras.applications trained on, by the name of a layer that only that network has.
PUBLISHED_PIXELS = {
    "block_1_expand": "tf",  # MobileNetV2
    "conv_dw_1": "tf",  # MobileNet
    "mixed0": "tf",  # InceptionV3
    "mixed_5b": "tf",  # InceptionResNetV2
    "block2_sepconv1": "tf",  # Xception
    "stem_conv1": "tf",  # NASNet
    "conv2_block1_preact_bn": "tf",  # ResNetV2
    "conv2_block1_concat": "torch",  # DenseNet
    "conv2_block1_add": "caffe",  # ResNet
    "block5_conv3": "caffe",  # VGG
}


def load(path: Path) -> tuple[Any, list[int | None]]:
    """The network as a function of a batch, and the shape of one picture."""
    if path.is_dir() and (path / "saved_model.pb").is_file():
        loaded = tf.saved_model.load(str(path))
        if "serving_default" not in loaded.signatures:
            raise ValueError("the SavedModel has no signature 'serving_default'")
        inputs = loaded.signatures["serving_default"].structured_input_signature[1]

        def call(image: Any) -> Any:
            ((name, spec),) = inputs.items()
            return loaded.signatures["serving_default"](**{name: tf.cast(image, spec.dtype)})

        shapes = [spec.shape for spec in inputs.values()]
    else:
        try:
            network = keras.saving.load_model(path, compile=False)
        except TypeError as error:  # Keras's word for a layer that it cannot rebuild.
            raise ValueError(
                "Keras cannot rebuild a layer. In the program that defines it, call "
                f"model.export(FOLDER), and give that folder. {str(error).splitlines()[-1]}"
            ) from error

        def call(image: Any) -> Any:
            return network(image, training=False)

        shapes = [tensor.shape for tensor in network.inputs]
    if len(shapes) != 1 or len(shapes[0]) != 4 or shapes[0][3] not in (1, 3):
        raise ValueError(f"the model takes {shapes}, not one batch of pictures with channels last")
    return call, list(shapes[0][1:])


def freeze(call: Any, shape: list[int | None]) -> Any:
    """Makes constants of all that the network holds, the mean of a Normalization included."""

    def scores(image: Any) -> Any:
        outputs = tf.nest.flatten(call(image))
        if len(outputs) != 1:
            raise ValueError(f"the model has {len(outputs)} outputs; a classifier has one")
        return tf.cast(outputs[0], tf.float32)

    traced = tf.function(scores, autograph=False)
    return convert_variables_to_constants_v2(
        traced.get_concrete_function(tf.TensorSpec(shape, name="image"))
    )


def own_pixels(frozen: Any) -> str | None:
    """The pixels that the network's own first steps call for, found by running those steps."""
    layer = next((op for op in frozen.graph.get_operations() if op.type in LAYERS), None)
    if layer is None:
        return None
    first_steps = frozen.prune(frozen.inputs[0], layer.inputs[0])
    shape = [length or 1 for length in frozen.inputs[0].shape]
    # The medians pass over any padding.
    black, one = (float(np.median(first_steps(tf.fill(shape, level)))) for level in (0.0, 1.0))
    gain = one - black
    if gain > 1.5:
        return "0-1"
    return "0-255" if 0 < 255 * gain < 20 or black < -50 else None


def published_pixels(frozen: Any) -> str | None:
    # Keras adds a number to the name of a layer's scope.
    scopes = {part for op in frozen.graph.get_operations() for part in op.name.split("/")}
    scopes |= {re.sub(r"_\d+$", "", scope) for scope in scopes}
    return next((pixels for layer, pixels in PUBLISHED_PIXELS.items() if layer in scopes), None)


def from_keras(
    path: Path, *, batch: int | None, side: int | None, opset: int
) -> tuple[onnx.ModelProto, Description]:
    call, (height, width, channels) = load(path)
    if side and {height, width} - {side, None}:
        raise ValueError(f"the model fixes its size at {height}x{width}")
    size = [height or side, width or side]
    if None in size:
        raise ValueError("the model takes any size: give --size, as in its training")
    frozen = freeze(call, [batch, *size, channels])
    model, _ = tf2onnx.convert.from_graph_def(
        frozen.graph.as_graph_def(),
        input_names=[frozen.inputs[0].name],
        output_names=[frozen.outputs[0].name],
        tensors_to_rename={frozen.inputs[0].name: "image", frozen.outputs[0].name: "scores"},
        opset=opset,
    )
    known = own_pixels(frozen)
    pixels = known or published_pixels(frozen) or "0-1"
    # The geometry is that of image_dataset_from_directory.
    steps = {"size": size, "fit": "stretch", "filter": "linear"} | PIXELS[pixels]
    return model, Description(
        steps,
        guessed_pixels=None if known else pixels,
        are_scores_guessed=not any(
            node.op_type in ("Softmax", "Sigmoid") for node in model.graph.node[-3:]
        ),
    )
