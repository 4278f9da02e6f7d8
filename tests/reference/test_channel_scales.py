"""Activations with a scale for each channel, as NNCF gives them to a depthwise convolution."""

import numpy as np
import pytest
from other_quantisers import QdqBuilder
from quantised import assert_near, has_integer_kernels, steps
from small_networks import pictures

CHANNELS = 16
SCALES = np.linspace(0.004, 0.02, CHANNELS)
ZEROS = np.zeros(CHANNELS, np.uint8)


def network(top=6.0, zeros=ZEROS, pad=None, multiplier=1, group=CHANNELS, skips=False):
    b = QdqBuilder()
    x = b.int8_conv(b.rounded("x", (0.0117, np.int8(0))), 3, CHANNELS, side=3)
    x = y = b.rounded(b.node("Clip", x, 0.0, top), (SCALES, zeros), axis=1)
    if pad is not None:
        y = b.node("Pad", y, [0, 0, 0, 0, 0, 0, 1, 1], pad)
    y = b.int8_conv(y, CHANNELS, multiplier * CHANNELS, side=3, group=group)
    return b.model(b.rounded(b.node("Add", x, y) if skips else y, (0.0293, np.int8(0))))


@pytest.mark.parametrize(
    ("options", "products", "is_integer"),
    [
        ({}, 0, True),
        ({"multiplier": 2}, 0, True),
        ({"pad": 0.0}, 0, True),
        ({"top": 1.0}, 1, True),  # The Clip's bound lies within some of the grids.
        ({"zeros": np.full(CHANNELS, -100, np.int8)}, 0, True),
        ({"skips": True}, 1, True),
        ({"group": 2}, 1, False),
    ],
)
def test_the_layers_take_the_scales_where_they_can(options, products, is_integer, tmp_path):
    model = network(**options)
    assert_near(tmp_path, model, pictures(3))
    plan = steps(tmp_path, model, pictures(3))
    assert "plain" not in {step["kernel"] for step in plan}
    assert sum(step["operation"].count("Mul") for step in plan) == products
    types = {step["type"] for step in plan if "Conv " in step["operation"]}
    assert (types == {"int8"}) == (is_integer and has_integer_kernels())


@pytest.mark.parametrize("options", [{"zeros": np.arange(CHANNELS, dtype=np.uint8)}, {"pad": 1.0}])
def test_other_forms_stay_right(options, tmp_path):
    assert_near(tmp_path, network(**options), pictures(3))
