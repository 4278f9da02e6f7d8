"""The models of a job, as they travel from the driver to every actor."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import ray

from infer import Model
from infer._native import stored_model

if TYPE_CHECKING:
    from infer._native import ModelOptions


@dataclass(frozen=True)
class Parcel:
    """The driver's files of a model that was given by name.

    So every node has the same commit, and needs neither the hub nor its token.
    """

    files: "ray.ObjectRef[dict[Path, bytes]]"
    model: Path

    def load(self, loading: "ModelOptions", scratch: Path) -> Model:
        folder = Path(tempfile.mkdtemp(dir=scratch))
        for name, contents in ray.get(self.files).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(contents)
        return Model.load(folder / self.model, **loading)


def for_actors(model: str) -> str | Parcel:
    """A path stays a path."""
    if (stored := stored_model(model)) is None:
        return model
    folder, path = stored
    files = {f.relative_to(folder): f.read_bytes() for f in folder.rglob("*") if f.is_file()}
    return Parcel(ray.put(files), path.relative_to(folder))


def load(models: Mapping[str, str], loading: "ModelOptions") -> dict[str, Model]:
    return {name: Model.load(model, **loading) for name, model in models.items()}
