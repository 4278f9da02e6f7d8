"""torchvision's detectors, with their NMS inside, and a CRNN, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from graphs import assert_agrees

pytestmark = pytest.mark.slow


def by_label_and_place(outputs):
    """SSDLite's 300 scores lie so close together that rounding may swap two neighbours."""
    boxes, scores, labels = outputs
    assert np.all(np.diff(scores) <= 0)
    order = np.lexsort((boxes @ [1, 2, 3, 5], labels))
    return boxes[order], scores[order], labels[order]


@pytest.mark.parametrize("name", ["ssdlite", "faster_rcnn", "mask_rcnn", "crnn"])
def test_an_export_agrees(tmp_path, name):
    from dynamic_networks import NETWORKS, export

    export(name, tmp_path / "exported.onnx")
    x = np.random.default_rng(0).random(NETWORKS[name][1], np.float32)
    model = onnx.load(tmp_path / "exported.onnx")
    arranged = by_label_and_place if name == "ssdlite" else list
    assert_agrees(tmp_path, model, x, tolerance=1e-3, arranged=arranged)
