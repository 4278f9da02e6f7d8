"""Fine-tunes of each architecture, as timm and transformers save them, against PyTorch."""

import subprocess
import sys

import numpy as np
import pytest
from heads import answer, refusal
from PIL import Image
from serving import ROOT, run

pytestmark = pytest.mark.slow
CAT = ROOT / "models/cat.jpg"
LABELS = ["ant", "bee", "cat"]


def settled(network, size):
    """Seeded weights that are nowhere neutral, with batch norms that fit them."""
    import torch

    torch.manual_seed(0)
    with torch.no_grad():
        for parameter in network.parameters():
            fan_in = parameter[0].numel()
            parameter.normal_(0, fan_in**-0.5) if fan_in > 1 else parameter.uniform_(0.3, 0.9)
        for module in network.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.momentum = 1
        network.train()(torch.randn(4, 3, *size) * torch.arange(1, 5).view(4, 1, 1, 1))
    return network.eval()


def check(folder, pixels, forward):
    """The logits for the same tensor, and the scores for the same picture."""
    expected = forward(pixels).detach()
    np.save(folder / "x.npy", pixels.numpy())
    done = run("run", folder, folder / "x.npy", "--output-dir", folder / "out")
    assert done.returncode == 0, done.stderr
    np.testing.assert_allclose(np.load(folder / "out/output_0.npy"), expected, rtol=1e-3, atol=1e-3)
    scores = {p["label"]: p["score"] for p in answer(folder, CAT, "--exact-decode")["predictions"]}
    assert scores == pytest.approx(
        dict(zip(LABELS, expected.softmax(1)[0].tolist(), strict=True)), abs=1e-3
    )


def saved_by_timm(folder, name, **arguments):
    import timm

    network = timm.create_model(name, num_classes=len(LABELS), **arguments)
    if side := arguments.get("img_size"):
        network.pretrained_cfg["input_size"] = (3, side, side)
    recipe = timm.data.resolve_data_config(network.pretrained_cfg)
    settled(network, recipe["input_size"][1:])
    timm.models.save_for_hf(
        network, folder, {"label_names": LABELS}, arguments or None, safe_serialization=True
    )
    return timm.data.create_transform(**recipe)(Image.open(CAT))[None], network


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("resnet18", {}),
        ("resnet26", {}),
        ("resnext50_32x4d", {}),
        ("wide_resnet50_2", {}),
        ("mobilenetv2_050", {}),
        ("mobilenetv2_110d", {}),
        ("efficientnet_b0", {}),
        ("efficientnet_b2", {}),
        ("tf_efficientnet_b0", {}),
        ("inception_v3", {}),
        ("vit_tiny_patch16_384", {}),
        ("vit_small_patch32_224", {"img_size": 160, "depth": 2, "global_pool": "avg"}),
        ("deit_tiny_patch16_224", {}),
    ],
)
def test_timm(tmp_path, name, arguments):
    check(tmp_path, *saved_by_timm(tmp_path, name, **arguments))


@pytest.mark.parametrize(
    ("family", "processor", "settings"),
    [
        ("ResNet", "ConvNext", {"depths": [1, 2, 1, 1], "layer_type": "basic"}),
        ("ResNet", "ConvNext", {"depths": [1, 1, 1, 1], "downsample_in_bottleneck": True}),
        ("MobileNetV2", "MobileNetV2", {"depth_multiplier": 0.75}),
        (
            "EfficientNet",
            "EfficientNet",
            {"width_coefficient": 1.0, "depth_coefficient": 1.0, "hidden_dim": 1280},
        ),
        ("ViT", "ViT", {"hidden_size": 96, "num_hidden_layers": 2, "num_attention_heads": 4}),
    ],
)
def test_transformers(tmp_path, family, processor, settings):
    import transformers

    config = getattr(transformers, f"{family}Config")(id2label=dict(enumerate(LABELS)), **settings)
    prepare = getattr(transformers, f"{processor}ImageProcessorPil")()
    pixels = prepare(Image.open(CAT), return_tensors="pt")["pixel_values"]
    network = getattr(transformers, f"{family}ForImageClassification")(config)
    settled(network, pixels.shape[2:]).save_pretrained(tmp_path)
    prepare.save_pretrained(tmp_path)
    check(tmp_path, pixels, lambda x: network(x).logits)


def test_the_export_that_an_unknown_architecture_is_given_works(tmp_path):
    pixels, network = saved_by_timm(tmp_path, "mobilenetv3_small_050")
    advice = refusal(tmp_path, CAT).partition("&& python ")[2]
    subprocess.run(f"{sys.executable} {advice}", shell=True, cwd=tmp_path, check=True)
    (best, *_) = answer(tmp_path / "exported.onnx", CAT, "--exact-decode")["predictions"]
    score, index = network(pixels).softmax(1)[0].max(0)
    assert (best["label"], best["score"]) == (LABELS[index], pytest.approx(score.item(), abs=1e-3))
