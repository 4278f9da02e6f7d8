"""export.py, from fine-tunes of torchvision, timm and Keras to the same scores in infer."""

import subprocess
import sys

import numpy as np
import pytest
from description import read_labels
from heads import answer, refusal
from PIL import Image
from serving import ROOT

CAT = ROOT / "models/cat.jpg"
LABELS = ["ant", "bee", "cat"]


def export(folder, *words):
    command = [sys.executable, ROOT / "models/export.py", *words, "-o", folder / "out.onnx"]
    return subprocess.run(command, capture_output=True, text=True)


def exported(folder, *words):
    done = export(folder, *words)
    assert done.returncode == 0, done.stderr
    return folder / "out.onnx"


def scores(model, labels=LABELS):
    found = answer(model, CAT, "--exact-decode", "--precision", "fp32")["predictions"]
    by_label = {each["label"]: each["score"] for each in found}
    return pytest.approx([by_label[label] for label in labels], abs=1e-3)


def test_labels_come_from_a_folder_a_file_or_the_argument(tmp_path):
    for name in ["cat", ".cache", "ant", "bee"]:
        (tmp_path / name).mkdir()
    files = {
        "notepad.txt": "ant\r\nbee\r\ncat\r\n\r\n".encode("utf-8-sig"),
        "powershell.txt": "ant\nbee\ncat".encode("utf-16"),
        "list.json": b'["ant", "bee", "cat"]',
        "class_indices.json": b'{"cat": 2, "ant": 0, "bee": 1}',
        "id2label.json": b'{"2": "cat", "0": "ant", "1": "bee"}',
    }
    for name, contents in files.items():
        (tmp_path / name).write_bytes(contents)
    for argument in [tmp_path, *(tmp_path / name for name in files), "ant, bee,cat"]:
        assert read_labels(str(argument)) == LABELS
    (tmp_path / "gap.json").write_text('{"ant": 0, "cat": 2}')
    for name, cause in [("gap.json", "without gaps"), ("absent.txt", "no such file")]:
        with pytest.raises(ValueError, match=cause):
            read_labels(str(tmp_path / name))


def torch_scores(network, transform):
    import torch
    from tracing import settle_batch_norms

    sample = transform(Image.open(CAT))[None]
    torch.manual_seed(0)
    settle_batch_norms(network, torch.cat([sample, torch.randn(3, *sample.shape[1:])]))
    with torch.no_grad():
        return network.eval()(sample).softmax(1)[0].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["resnet18", "mobilenet_v2", "squeezenet1_1", "inception_v3"])
def test_a_torchvision_checkpoint_with_its_own_classes(tmp_path, name):
    torch, torchvision = pytest.importorskip("torch"), pytest.importorskip("torchvision")
    if name == "inception_v3":  # Its auxiliary head keeps the published classes.
        network = torchvision.models.inception_v3(transform_input=True, init_weights=False)
        network.fc = torch.nn.Linear(2048, 3)
    else:
        network = torchvision.models.get_model(name, num_classes=3)
    if name == "resnet18":
        network.fc = torch.nn.Sequential(torch.nn.Dropout(), network.fc)
    expected = torch_scores(
        network, torchvision.models.get_model_weights(name).DEFAULT.transforms()
    )
    weights = {f"module.{key}": value for key, value in network.state_dict().items()}
    classes = {label: index for index, label in enumerate(LABELS)}
    torch.save({"epoch": 3, "state_dict": weights, "class_to_idx": classes}, tmp_path / "best.pt")
    assert expected == scores(
        exported(tmp_path, "torchvision", name, "--weights", tmp_path / "best.pt")
    )


@pytest.mark.slow
@pytest.mark.parametrize("classes", [3, 1000])
def test_a_timm_checkpoint(tmp_path, classes):
    torch, timm = pytest.importorskip("torch"), pytest.importorskip("timm")
    network = timm.create_model("resnet10t", num_classes=classes)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    expected = torch_scores(network, transform)
    torch.save(network.state_dict(), tmp_path / "last.pth")
    model = exported(tmp_path, "timm", "resnet10t", "--weights", tmp_path / "last.pth")
    best = answer(model, CAT, "--exact-decode", "--precision", "fp32")["predictions"][0]
    assert (best["index"], best["score"]) == (
        np.argmax(expected),
        pytest.approx(max(expected), 1e-2),
    )
    assert best["label"].isdigit() == (classes == 3)


@pytest.mark.slow
def test_a_checkpoint_that_cannot_be_read_rightly_is_refused(tmp_path):
    torch, torchvision = pytest.importorskip("torch"), pytest.importorskip("torchvision")
    network, file = torchvision.models.squeezenet1_1(num_classes=3), tmp_path / "best.pt"

    def error(*flags):
        return export(tmp_path, "torchvision", "squeezenet1_1", "--weights", file, *flags).stderr

    torch.save(network.state_dict(), file)
    assert "2 labels do not fit the model's 3 classes" in error("--labels", "a,b")
    torch.save(network, file)
    assert "torch.save(model.state_dict(), FILE)" in error()
    assert not (tmp_path / "out.onnx").exists()


def lenet(keras, *first):
    layers = keras.layers
    stack = [layers.Conv2D(6, 5, activation="tanh"), layers.AveragePooling2D(2)]
    stack += [layers.Conv2D(16, 5, activation="tanh"), layers.AveragePooling2D(2), layers.Flatten()]
    stack += [layers.Dense(84, "tanh"), layers.Dense(3, "softmax")]
    return keras.Sequential([keras.Input((32, 32, 3)), *first, *stack])


def fine_tune(keras, application, side):
    base = application(weights=None, include_top=False, input_shape=(side, side, 3), pooling="avg")
    return keras.Sequential([keras.Input((side, side, 3)), base, keras.layers.Dense(3, "softmax")])


# Each has a network, the scale and the offset of its pixels, and whether the network shows those.
KERAS = {
    "lenet.keras": (lenet, 1 / 255, 0, False),
    "mobilenet.h5": (lambda k: fine_tune(k, k.applications.MobileNetV2, 96), 1 / 127.5, -1, False),
    "inception.keras": (
        lambda k: fine_tune(k, k.applications.InceptionV3, 107),
        1 / 127.5,
        -1,
        False,
    ),
    "rescaling.h5": (lambda k: lenet(k, k.layers.Rescaling(1 / 255)), 1, 0, True),
    "normalization": (
        lambda k: lenet(k, k.layers.Normalization(mean=[120, 115, 100], variance=[3600] * 3)),
        1,
        0,
        True,
    ),
    "unit.keras": (
        lambda k: lenet(k, k.layers.Normalization(mean=[0.5, 0.4, 0.4], variance=[0.05] * 3)),
        1 / 255,
        0,
        True,
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", KERAS)
def test_keras(tmp_path, name):
    tf, keras = pytest.importorskip("tensorflow"), pytest.importorskip("keras")
    build, scale, offset, is_shown = KERAS[name]
    keras.utils.set_random_seed(0)
    network = build(keras)
    pixels = tf.image.resize(np.asarray(Image.open(CAT))[None], network.input_shape[1:3])
    sample = pixels * scale + offset
    for layer in network._flatten_layers():  # With the initial statistics, the signal vanishes.
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
    network(tf.concat([sample, sample[:, ::-1], sample[..., ::-1], -sample], 0), training=True)
    path = tmp_path / name
    network.save(path) if path.suffix else network.export(path)
    model = exported(tmp_path, "keras", path, "--labels", ",".join(LABELS))
    assert np.asarray(network(sample))[0].tolist() == scores(model)
    if is_shown:
        assert answer("moderate", model, CAT, "--unsafe", "ant", "--block", "1")["verdict"]
    else:
        assert "no verdict on a guess" in refusal("moderate", model, CAT, "--unsafe", "ant")
