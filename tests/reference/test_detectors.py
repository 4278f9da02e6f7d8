"""torchvision's detectors, with their NMS inside, and a CRNN, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from graphs import assert_agrees

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", ["ssdlite", "faster_rcnn", "mask_rcnn", "crnn"])
def test_an_export_agrees(tmp_path, name):
    from dynamic_networks import NETWORKS, export

    export(name, tmp_path / "exported.onnx")
    x = np.random.default_rng(0).random(NETWORKS[name][1], np.float32)
    assert_agrees(tmp_path, onnx.load(tmp_path / "exported.onnx"), x, tolerance=1e-3)
