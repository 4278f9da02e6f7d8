"""Loads a network from timm or torchvision, with the labels and preprocessing that go with it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
import timm
import timm.data
import torch
import torchvision

# torchvision turns on transform_input for these only when it loads their weights itself.
RESCALE_THEIR_INPUT = ("googlenet", "inception_v3")


@dataclass
class Classifier:
    network: torch.nn.Module
    labels: list[str]  # Empty where the zoo has none.
    preprocessing: dict[str, Any]  # As in the "infer" metadata entry: see docs/pictures.md.
    channels: int = 3

    def sample(self, batch: int) -> torch.Tensor:
        return torch.randn(batch, self.channels, *self.preprocessing["size"])


def timm_labels(network: torch.nn.Module) -> list[str]:
    if names := network.pretrained_cfg.get("label_names"):
        return list(names)
    if subset := timm.data.infer_imagenet_subset(network):
        return list(
            map(timm.data.ImageNetInfo(subset).index_to_description, range(network.num_classes))
        )
    return []


def from_timm(name: str, weights: Path | None, trained: bool) -> Classifier:
    network = timm.create_model(
        name,
        pretrained=trained,
        pretrained_cfg_overlay={"file": str(weights)} if weights else None,
        exportable=True,
    )
    config = timm.data.resolve_model_data_config(network)
    fit = {"center": "cover", "squash": "stretch"}.get(config["crop_mode"])
    if fit is None:
        raise ValueError(f"the crop mode '{config['crop_mode']}' is not supported")
    channels, *size = config["input_size"]
    preprocessing = {
        "size": size,
        "crop_fraction": config["crop_pct"],
        "fit": fit,
        "filter": config["interpolation"],
        "crop_rounding": "to_even",
        "channels": "rgb",
        "scale": 1 / 255,
        "mean": config["mean"],
        "deviation": config["std"],
    }
    return Classifier(network, timm_labels(network), preprocessing, channels)


def from_torchvision(name: str, weights: Path | None, trained: bool) -> Classifier:
    architecture, _, tag = name.partition(".")
    if architecture not in torchvision.models.list_models(torchvision.models):
        raise ValueError("torchvision has no such classifier")
    choices = torchvision.models.get_model_weights(architecture).__members__
    published = choices.get(tag or "DEFAULT")
    if published is None:
        raise ValueError(f"the weights must be one of {', '.join(choices)}")

    transforms = published.transforms()
    options: dict[str, Any] = {}
    if trained and not weights:
        options["weights"] = published
    elif architecture in RESCALE_THEIR_INPUT:
        options.update(transform_input=True, init_weights=False)
    elif architecture.startswith("vit_"):
        options["image_size"] = transforms.crop_size[0]
    network = torchvision.models.get_model(architecture, **options)
    if weights:
        network.load_state_dict(safetensors.torch.load_file(weights))

    preprocessing = {
        "size": 2 * transforms.crop_size,
        "resize": 2 * transforms.resize_size,
        "fit": "cover",
        "filter": transforms.interpolation.value,
        "crop_rounding": "to_even",
        "channels": "rgb",
        "scale": 1 / 255,
        "mean": transforms.mean,
        "deviation": transforms.std,
    }
    return Classifier(network, published.meta["categories"], preprocessing)


# Each takes a name, a file of weights in place of the published ones, and whether to load any.
ZOOS: dict[str, Callable[[str, Path | None, bool], Classifier]] = {
    "timm": from_timm,
    "torchvision": from_torchvision,
}
