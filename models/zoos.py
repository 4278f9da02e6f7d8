"""Loads a network from timm or torchvision, with the labels and preprocessing that go with it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torchvision
from checkpoints import Checkpoint
from description import Description

# torchvision turns on transform_input for these only when it loads their weights itself.
RESCALE_THEIR_INPUT = ("googlenet", "inception_v3")


@dataclass
class Classifier:
    network: torch.nn.Module
    description: Description
    channels: int = 3

    def sample(self, batch: int) -> torch.Tensor:
        return torch.randn(batch, self.channels, *self.description.preprocessing["size"])


def described(
    checkpoint: Checkpoint | None, is_fine_tune: bool, labels: list[str], steps: dict[str, Any]
) -> Description:
    """The published labels hold only for the published classes."""
    own_labels = checkpoint.labels if checkpoint else []
    if is_fine_tune or own_labels:
        return Description(steps, own_labels, are_scores_guessed=True)
    return Description(steps, labels)


def timm_labels(network: torch.nn.Module) -> list[str]:
    import timm.data

    if names := network.pretrained_cfg.get("label_names"):
        return list(names)
    if subset := timm.data.infer_imagenet_subset(network):
        return list(
            map(timm.data.ImageNetInfo(subset).index_to_description, range(network.num_classes))
        )
    return []


def from_timm(name: str, checkpoint: Checkpoint | None, trained: bool) -> Classifier:
    import timm.data

    network = timm.create_model(name, pretrained=trained and not checkpoint, exportable=True)
    labels = timm_labels(network)
    classes = checkpoint.classes_for(network) if checkpoint else network.num_classes
    is_fine_tune = classes != network.num_classes
    if checkpoint and is_fine_tune:
        network.reset_classifier(classes)
        checkpoint.load_into(network)
    elif checkpoint:  # timm's own loader knows the older names of each architecture's weights.
        overlay = {"state_dict": checkpoint.weights}
        network = timm.create_model(name, True, pretrained_cfg_overlay=overlay, exportable=True)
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
    return Classifier(network, described(checkpoint, is_fine_tune, labels, preprocessing), channels)


def from_torchvision(name: str, checkpoint: Checkpoint | None, trained: bool) -> Classifier:
    architecture, _, tag = name.partition(".")
    if architecture not in torchvision.models.list_models(torchvision.models):
        raise ValueError("torchvision has no such classifier")
    choices = torchvision.models.get_model_weights(architecture).__members__
    published = choices.get(tag or "DEFAULT")
    if published is None:
        raise ValueError(f"the weights must be one of {', '.join(choices)}")

    transforms = published.transforms()
    options: dict[str, Any] = {}
    if trained and not checkpoint:
        options["weights"] = published
    elif architecture in RESCALE_THEIR_INPUT:
        options.update(transform_input=True, init_weights=False)
    elif architecture.startswith("vit_"):
        options["image_size"] = transforms.crop_size[0]
    network = torchvision.models.get_model(architecture, **options)
    labels = published.meta["categories"]
    classes = checkpoint.classes_for(network) if checkpoint else len(labels)
    if classes != len(labels):
        network = torchvision.models.get_model(architecture, num_classes=classes, **options)
    if checkpoint:
        checkpoint.load_into(network)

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
    return Classifier(network, described(checkpoint, classes != len(labels), labels, preprocessing))


# Each takes a name, weights in place of the published ones, and whether to load any.
ZOOS: dict[str, Callable[[str, Checkpoint | None, bool], Classifier]] = {
    "timm": from_timm,
    "torchvision": from_torchvision,
}
