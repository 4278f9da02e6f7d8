"""What an exported model says of itself: the `infer` metadata entry of docs/pictures.md."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import onnx

VERSION = 1


def _values(scale: float, mean: object, deviation: object, channels: str = "rgb") -> dict[str, Any]:
    return {"channels": channels, "scale": scale, "mean": mean, "deviation": deviation}


# The last three are named as the modes of Keras's preprocess_input.
PIXELS = {
    "0-1": _values(1 / 255, 0, 1),
    "0-255": _values(1, 0, 1),
    "tf": _values(1 / 255, 0.5, 0.5),
    "torch": _values(1 / 255, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
    "caffe": _values(1, [103.939, 116.779, 123.68], 1, "bgr"),
}


@dataclass
class Description:
    preprocessing: dict[str, Any]
    labels: list[str] = field(default_factory=list)
    scores: str | None = None
    guessed_pixels: str | None = None
    """The key of PIXELS that `preprocessing` follows, if nothing showed it to be right."""
    are_scores_guessed: bool = False

    def resize(self, side: int) -> None:
        """Keeps the margin of a crop."""
        steps = self.preprocessing
        if "resize" in steps:
            steps["resize"] = 2 * [steps["resize"][0] * side // steps["size"][0]]
        steps["size"] = [side, side]

    def write_into(self, model: onnx.ModelProto) -> None:
        optional = {
            "labels": self.labels,
            "scores": self.scores,
            "guessed": self.guessed_pixels is not None,
            "guessed_scores": self.are_scores_guessed and not self.scores,
        }
        entry = {"version": VERSION, "preprocessing": self.preprocessing}
        entry |= {key: value for key, value in optional.items() if value}
        model.metadata_props.add(key="infer", value=json.dumps(entry, separators=(",", ":")))


def labels_from(names: object) -> list[str]:
    """From a list, or a dictionary of names to indices or of indices to names."""
    if isinstance(names, list | tuple):
        return [str(name) for name in names]
    if not isinstance(names, dict):
        raise ValueError("the labels are neither a list nor a dictionary")
    if all(isinstance(index, int) for index in names.values()):
        names = {index: name for name, index in names.items()}
    by_index = {str(index): str(name) for index, name in names.items()}
    if by_index.keys() != set(map(str, range(len(names)))):
        raise ValueError("the labels are not numbered from 0 without gaps")
    return [by_index[str(index)] for index in range(len(names))]


def read_labels(argument: str) -> list[str]:
    """From a training folder, a JSON or text file, or names with commas between them."""
    path = Path(argument)
    try:
        is_folder, is_file = path.is_dir(), path.is_file()
    except OSError:  # Many names are too long for a path.
        is_folder = is_file = False
    if is_folder:  # In the order of ImageFolder and of image_dataset_from_directory.
        return sorted(f.name for f in path.iterdir() if f.is_dir() and not f.name.startswith("."))
    if not is_file:
        if "," not in argument:
            raise ValueError(f"{argument}: no such file or folder of labels")
        return [name.strip() for name in argument.split(",")]
    contents = path.read_bytes()
    text = contents.decode("utf-16" if contents[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    if path.suffix.lower() == ".json":
        return labels_from(json.loads(text))
    return [line.strip() for line in text.strip().splitlines()]
