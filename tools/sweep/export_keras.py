"""Exports entries of the catalogue from Keras."""

import keras
import numpy as np
import onnx
import tensorflow as tf
import tf2onnx
from catalogue import Keras, Shape
from exporter import export_named


def export(source: Keras, shape: Shape) -> onnx.ModelProto:
    keras.utils.set_random_seed(0)
    random = np.random.default_rng(0)
    network = getattr(keras.applications, source.name)(weights=None, input_shape=shape[1:])
    for layer in network.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.gamma.assign(random.uniform(0.5, 1, layer.gamma.shape))
            layer.beta.assign(random.normal(0, 0.1, layer.beta.shape))
            layer.momentum = 0.0  # The next call then leaves its own statistics.
    network(random.uniform(-1, 1, (2, *shape[1:])).astype(np.float32), training=True)
    model: onnx.ModelProto = tf2onnx.convert.from_function(
        tf.function(lambda image: network(image, training=False)),
        [tf.TensorSpec((None, *shape[1:]), name="image")],
        opset=source.opset,
    )[0]
    return model


if __name__ == "__main__":
    export_named(export)
