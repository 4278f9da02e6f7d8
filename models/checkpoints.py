"""Reads the weights of a fine-tune, as training scripts save them."""

import pickle
import re
from pathlib import Path
from typing import Any

import torch
from description import labels_from

WEIGHTS_KEYS = ("state_dict", "model_state_dict", "model_state", "model", "net")
LABELS_KEYS = ("class_to_idx", "classes", "class_names", "labels", "idx_to_class")
# From DataParallel, torch.compile and Lightning modules.
WRAPPER = re.compile(r"(module|_orig_mod|model|net|backbone)\.")
# Inception's and GoogLeNet's extra heads, which only training uses.
AUXILIARY = ("AuxLogits.", "aux1.", "aux2.")


def load_file(path: Path) -> Any:
    if path.suffix == ".safetensors":
        import safetensors.torch

        return safetensors.torch.load_file(path)
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, EOFError, KeyError) as error:
        raise ValueError(
            f"{path} is no file of plain weights, and loading anything else could run its code. "
            "Save the network with torch.save(model.state_dict(), FILE)"
        ) from error


def head_of(network: torch.nn.Module) -> str:
    """The name of the layer that gives the classes."""
    layers = [
        name
        for name, module in network.named_modules()
        if isinstance(module, torch.nn.Linear | torch.nn.Conv2d) and not name.startswith(AUXILIARY)
    ]
    return str(layers[-1])


class Checkpoint:
    def __init__(self, path: Path) -> None:
        saved = load_file(path)
        if not isinstance(saved, dict):
            raise ValueError(f"{path} holds a {type(saved).__name__}, not weights by their names")
        weights = next((saved[k] for k in WEIGHTS_KEYS if isinstance(saved.get(k), dict)), saved)
        weights = {name: w for name, w in weights.items() if isinstance(w, torch.Tensor)}
        if not weights:
            raise ValueError(f"{path} has no weights under any of {', '.join(WEIGHTS_KEYS)}")
        while all(WRAPPER.match(name) for name in weights):
            weights = {name.partition(".")[2]: w for name, w in weights.items()}
        self.path = path
        self.weights: dict[str, torch.Tensor] = weights
        names = (saved[k] for k in LABELS_KEYS if isinstance(saved.get(k), dict | list | tuple))
        self.labels = labels_from(next(names, []))

    def classes_for(self, network: torch.nn.Module) -> int:
        return int(self._weights_for(network)[f"{head_of(network)}.weight"].shape[0])

    def load_into(self, network: torch.nn.Module) -> None:
        weights = self._weights_for(network)
        auxiliary = {k: w for k, w in network.state_dict().items() if k.startswith(AUXILIARY)}
        network.load_state_dict(
            {name: w for name, w in weights.items() if not name.startswith(AUXILIARY)} | auxiliary
        )

    def _weights_for(self, network: torch.nn.Module) -> dict[str, torch.Tensor]:
        """A new head often has another name, as in `fc = Sequential(Dropout(), Linear(...))`."""
        head = head_of(network)
        if f"{head}.weight" in self.weights:
            return self.weights
        known = network.state_dict()
        others = {
            name.rpartition(".")[0]
            for name in self.weights
            if name not in known and name.startswith(head.partition(".")[0] + ".")
        }
        if len(others) != 1:
            raise ValueError(
                f"{self.path} has no single layer in the place of '{head}'. A file of weights does "
                "not say what lies between several, so export such a network with torch.onnx.export"
            )
        (other,) = others
        return {
            re.sub(rf"^{re.escape(other)}\.", f"{head}.", n): w for n, w in self.weights.items()
        }
